//! An outside network as the ledger under a world.

use std::{collections::HashSet, sync::Arc};

use axum::body::Body;
use bytes::Bytes;
use futures_util::future::{FutureExt, try_join_all};
use http::{Request, Response};
use parking_lot::Mutex;
use stellar_xdr::{LedgerEntryData, LedgerKey, LedgerKeyTrustLine, Operation, OperationBody};
use stellarsight_stub_ledger::Transfer;
use stellarsight_stub_wire::{
    Client,
    stellar::{Asset, Keypair, Network, parse, transaction},
};
use tokio::time::{Instant, sleep};
use tower::BoxError;
use url::Url;

use super::{
    node::{self, Asker, Node},
    remote::{POLL_PAUSE, Remote},
    witness::Witness,
};
use crate::{
    scenario::Holding,
    world::{Asked, Chain, Keys, LEDGER_INTERVAL, PAYEE, PAYER, sponsor_name},
};

/// The account that issues the run's tokens and pays for its set-up.
pub const ISSUER: &str = "issuer";
/// The token that stands for both USDC and SXT, neither of which a stranger can mint.
const OWN_TOKEN: &str = "SXT";
/// A public node can fail for longer than one call waits.
const LOOK_ATTEMPTS_MAX: u32 = 10;

/// What a [`LiveChain`] is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// One story, whose auditor must know all that its parties learn from the RPC.
    Auditing,
    /// Many clients, for as long as the user likes.
    Serving,
}

/// Throwaway accounts and tokens on a test network.
pub struct LiveChain {
    remote: Remote,
    network: Network,
    purpose: Purpose,
    keys: Keys,
    witness: Arc<Witness>,
    funded: Mutex<HashSet<String>>,
    deployed: Mutex<HashSet<String>>,
}

impl LiveChain {
    /// Funds the accounts of every world, and issues the run's token.
    pub async fn connect(rpc_url: &Url, purpose: Purpose) -> Result<Self, String> {
        let remote = Remote::reach(rpc_url).await?;
        let witness = Witness::new(remote.node.rpc(Asker::Auditor)).await.map_err(text)?;
        let chain = Self {
            remote,
            network: Network::testnet(),
            purpose,
            keys: Keys::throwaway()?,
            witness: Arc::new(witness),
            funded: Mutex::default(),
            deployed: Mutex::default(),
        };
        // All at once, because each takes a ledger.
        let sponsors = (0..chain.sponsors()).map(sponsor_name);
        let cast: Vec<_> =
            [ISSUER, PAYER, PAYEE].map(String::from).into_iter().chain(sponsors).collect();
        try_join_all(cast.iter().map(|name| chain.open_account(name))).await?;
        chain.asset(OWN_TOKEN).await?;
        Ok(chain)
    }

    /// The outside RPC with its busy replies and its replicas, which an agent must cope with.
    pub(super) fn agents_rpc(&self) -> Client {
        self.rpc_for(Asker::Agent)
    }

    fn rpc_for(&self, asker: Asker) -> Client {
        let node = self.remote.node.clone();
        let witness = (self.purpose == Purpose::Auditing).then(|| self.witness.clone());
        Client::new(tower::service_fn(move |request: Request<Bytes>| {
            relay(node.clone(), asker, witness.clone(), request.into_body())
        }))
    }

    async fn execute(
        &self,
        cosigners: &[&Keypair],
        operations: Vec<Operation>,
    ) -> Result<(), String> {
        let issuer = self.key(ISSUER);
        let executing = self.remote.rpc.execute(&self.network, &issuer, cosigners, operations);
        let done = self.witness.overlook(executing).await;
        self.remote.node.note_set_up();
        done.map_err(|cause| format!("the set-up failed: {cause}"))
    }

    /// The issuer mints what is missing, or takes back what is too much.
    async fn set_balance(
        &self,
        name: &str,
        asset: &Asset,
        wanted: Option<i128>,
    ) -> Result<(), String> {
        let (holder, issuer) = (self.key(name), self.key(ISSUER).account_id());
        let held = self.balance(&holder.address(), asset).await?;
        if held == wanted {
            return Ok(());
        }
        let missing = i64::try_from(wanted.unwrap_or(0) - held.unwrap_or(0)).map_err(text)?;
        let source_account = Some(holder.account_id().into());
        let own = |operation| Operation { source_account: source_account.clone(), ..operation };
        let mut operations = vec![own(transaction::change_trust(asset, i64::MAX))];
        match missing {
            1.. => operations.push(transaction::payment(holder.account_id(), asset, missing)),
            ..0 => operations.push(own(transaction::payment(issuer, asset, -missing))),
            0 => {}
        }
        if wanted.is_none() {
            operations.push(own(transaction::change_trust(asset, 0)));
        }
        self.execute(&[&holder], operations).await
    }
}

fn text(cause: impl ToString) -> String {
    cause.to_string()
}

/// Passes a call to the outside RPC. The witness catches up before the caller hears the answer, so
/// that the record never shows a party knowing of a ledger or a transfer before it happened.
async fn relay(
    node: Arc<Node>,
    asker: Asker,
    witness: Option<Arc<Witness>>,
    call: Bytes,
) -> Result<Response<Body>, BoxError> {
    let (response, reply) = node.ask(asker, call).await?;
    if let Some(witness) = witness {
        // A ledger that settles at once moves money without growing.
        let is_pending = reply["result"]["status"] == "PENDING";
        if node::height(&reply) > Some(witness.height().into()) || is_pending {
            drop(witness.look().await);
        }
    }
    Ok(response)
}

impl Chain for LiveChain {
    fn network(&self) -> &Network {
        &self.network
    }

    fn rpc(&self) -> Client {
        self.rpc_for(Asker::Stub)
    }

    fn key(&self, name: &str) -> Keypair {
        self.keys.of(name)
    }

    fn sponsors(&self) -> usize {
        match self.purpose {
            Purpose::Auditing => 1,
            Purpose::Serving => 4,
        }
    }

    fn asset<'a>(&'a self, name: &'a str) -> Asked<'a, Asset> {
        async move {
            let code = match name {
                "USDC" => OWN_TOKEN,
                "XLM" => return Err("a live story pays in a token of its own, not in XLM".into()),
                code => code,
            };
            let asset = Asset::issued(code, &self.key(ISSUER).address()).map_err(text)?;
            if self.deployed.lock().insert(code.to_owned()) {
                let deploy = OperationBody::InvokeHostFunction(transaction::deploy_asset(&asset));
                self.execute(&[], vec![transaction::operation(deploy)]).await?;
                self.witness.watch(self.network.contract_address(&asset));
            }
            Ok(asset)
        }
        .boxed()
    }

    fn open_account<'a>(&'a self, name: &'a str) -> Asked<'a, ()> {
        async move {
            let is_new = self.funded.lock().insert(name.to_owned());
            if is_new { self.remote.fund(self.key(name).account_id()).await } else { Ok(()) }
        }
        .boxed()
    }

    fn hold<'a>(
        &'a self,
        name: &'a str,
        asset: &'a Asset,
        holding: Option<&'a Holding>,
    ) -> Asked<'a, ()> {
        async move {
            if holding.is_some_and(|holding| holding.frozen) {
                return Err("a live story cannot freeze a trustline".into());
            }
            self.set_balance(name, asset, holding.map(|holding| holding.money.atomic)).await
        }
        .boxed()
    }

    fn balance<'a>(&'a self, address: &'a str, asset: &'a Asset) -> Asked<'a, Option<i128>> {
        async move {
            let account_id = parse(address, "a G… address").map_err(text)?;
            let key = LedgerKey::Trustline(LedgerKeyTrustLine { account_id, asset: asset.into() });
            Ok(match self.remote.rpc.entry(&key).await.map_err(text)? {
                Some(LedgerEntryData::Trustline(line)) => Some(line.balance.into()),
                _ => None,
            })
        }
        .boxed()
    }

    fn advance(&self, ledgers: u32) -> Asked<'_, ()> {
        async move {
            let target = self.height().saturating_add(ledgers);
            // Three times the usual pace, and some, before the network counts as stalled.
            let deadline = Instant::now() + LEDGER_INTERVAL * 3 * ledgers.saturating_add(2);
            while self.height() < target {
                if Instant::now() > deadline {
                    return Err(format!("the network has stalled at ledger {}", self.height()));
                }
                sleep(POLL_PAUSE).await;
                self.refresh().await?;
            }
            Ok(())
        }
        .boxed()
    }

    fn refresh(&self) -> Asked<'_, ()> {
        async move {
            for _ in 1..LOOK_ATTEMPTS_MAX {
                match self.witness.look().await {
                    Ok(()) => return Ok(()),
                    Err(_) => sleep(POLL_PAUSE).await,
                }
            }
            self.witness.look().await.map_err(text)
        }
        .boxed()
    }

    fn height(&self) -> u32 {
        self.witness.height()
    }

    fn transfers_from(&self, index: usize) -> Vec<Transfer> {
        self.witness.transfers_from(index)
    }
}
