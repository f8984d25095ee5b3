//! Reaching an outside network: its RPC and its Friendbot.

use std::{sync::Arc, time::Duration};

use axum::body::Body;
use bytes::Bytes;
use http::Request;
use serde::Deserialize;
use serde_json::Value;
use stellar_xdr::AccountId;
use stellarsight_http::{Http, Limits, Reach};
use stellarsight_stub_wire::{
    Client, fetch,
    stellar::{Network, rpc::Rpc},
};
use tokio::time::{Instant, sleep};
use url::{Host, Url};

use super::node::{Asker, Node};

const PUBLIC_FRIENDBOT: &str = "https://friendbot.stellar.org";
pub(super) const PUBNET_REFUSAL: &str =
    "that is pubnet, where money is real; the live tier runs on test networks only";

/// Friendbot answers only once its transaction is in a ledger.
const ANSWER_TIME_MAX: Duration = Duration::from_secs(60);
const ANSWER_BYTES_MAX: usize = 16 << 20;
/// The public Friendbot is often busy, so it is asked a few times, with rests between.
const FUNDING_PAUSES: [Duration; 3] =
    [Duration::from_secs(2), Duration::from_secs(5), Duration::from_secs(10)];
/// An RPC may hear of a new account some ledgers after Friendbot has.
const NEWS_TIME_MAX: Duration = Duration::from_secs(30);
pub(super) const POLL_PAUSE: Duration = Duration::from_millis(500);

/// A stub's way out over real sockets.
pub fn sockets() -> Client {
    let http = Http::sockets();
    Client::new(tower::service_fn(move |request| {
        let (http, deadline) = (http.clone(), Instant::now() + ANSWER_TIME_MAX);
        let limits = Limits { reach: Reach::Anywhere, deadline, body_bytes: ANSWER_BYTES_MAX };
        async move { Ok(http.send(request, limits).await?.map(Body::from)) }
    }))
}

/// A test network that has answered.
#[derive(Clone)]
pub(super) struct Remote {
    pub(super) node: Arc<Node>,
    client: Client,
    pub(super) rpc: Rpc,
    friendbot: Url,
}

impl Remote {
    /// Refuses pubnet, and any network for which the agent cannot sign.
    pub(super) async fn reach(url: &Url) -> Result<Self, String> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Described {
            passphrase: String,
            friendbot_url: Option<String>,
        }
        let node = Arc::new(Node::new(url)?);
        let rpc = node.rpc(Asker::Stub);
        // A provider's key may be in the path, so messages name the origin alone.
        let blame =
            |cause: &str| format!("cannot use {}: {cause}", url.origin().ascii_serialization());
        let Described { passphrase, friendbot_url } =
            rpc.call("getNetwork", Value::Null).await.map_err(|cause| blame(&cause.to_string()))?;
        let testnet = Network::testnet().passphrase;
        if passphrase == Network::pubnet().passphrase {
            return Err(blame(PUBNET_REFUSAL));
        } else if passphrase != testnet {
            return Err(blame(&format!(
                "its passphrase is {passphrase:?}, and x402 has no name for that network; \
                 start it with NETWORK_PASSPHRASE={testnet:?}"
            )));
        }
        let friendbot = locate_friendbot(&friendbot_url.unwrap_or_default(), url);
        let friendbot = friendbot.ok_or_else(|| blame("its getNetwork names no Friendbot"))?;
        Ok(Self { node, client: sockets(), rpc, friendbot })
    }

    /// Has Friendbot create an account, and returns once the RPC knows of it.
    pub(super) async fn fund(&self, account: AccountId) -> Result<(), String> {
        let mut url = self.friendbot.clone();
        url.query_pairs_mut().append_pair("addr", &account.to_string());
        let mut pauses = FUNDING_PAUSES.into_iter();
        while let Err(cause) = self.ask_friendbot(&url).await {
            let pause = pauses.next();
            sleep(pause.ok_or_else(|| format!("Friendbot did not fund {account}: {cause}"))?).await;
        }
        let deadline = Instant::now() + NEWS_TIME_MAX;
        while let Err(cause) = self.rpc.next_sequence(account.clone()).await {
            if Instant::now() > deadline {
                return Err(format!("Friendbot answered, but {cause}"));
            }
            sleep(POLL_PAUSE).await;
        }
        self.node.note_set_up();
        Ok(())
    }

    async fn ask_friendbot(&self, url: &Url) -> Result<(), tower::BoxError> {
        let answer = fetch(&self.client, Request::get(url.as_str()).body(Bytes::new())?).await?;
        // An earlier attempt may have succeeded after all.
        let was_funded = String::from_utf8_lossy(answer.body()).contains("already funded");
        match answer.status() {
            status if status.is_success() || was_funded => Ok(()),
            status => Err(format!("HTTP {status}").into()),
        }
    }
}

/// A container advertises its Friendbot on its own loopback, which is not ours: from outside it is
/// on the RPC's host and port. A provider that names none follows the public testnet.
fn locate_friendbot(advertised: &str, rpc: &Url) -> Option<Url> {
    match Url::parse(advertised) {
        Ok(advertised) if is_loopback(&advertised) => rpc.join(advertised.path()).ok(),
        Ok(advertised) => Some(advertised),
        Err(_) => Url::parse(PUBLIC_FRIENDBOT).ok().filter(|_| !is_loopback(rpc)),
    }
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_containers_friendbot_is_beside_its_rpc() {
        let rpc = Url::parse("http://docker.example:32768/rpc").unwrap();
        let located = |advertised| locate_friendbot(advertised, &rpc).map(String::from);
        let beside = "http://docker.example:32768/friendbot";
        assert_eq!(located("http://localhost:8000/friendbot").unwrap(), beside);
        assert_eq!(located("https://friendbot.example/").unwrap(), "https://friendbot.example/");
    }

    #[test]
    fn the_public_friendbot_stands_in_unless_the_rpc_is_local() {
        let located = |rpc: &str| locate_friendbot("", &rpc.parse().unwrap()).map(String::from);
        assert_eq!(located("https://rpc.example").unwrap(), "https://friendbot.stellar.org/");
        assert_eq!([located("http://127.0.0.1:8000"), located("http://localhost")], [None, None]);
    }
}
