//! The payer's account on the ledger: what it holds, and getting it ready to pay.

use std::time::{Duration, SystemTime};

use bytes::Bytes;
use futures_util::future::try_join_all;
use serde::Serialize;
use stellarsight_core::{Amount, Asset, Cause, Network, Policy, cause::AccountFault, text};
use stellarsight_http::{Http, Limits, Reach, urls};
use stellarsight_rejection::{Code, Rejection};
use stellarsight_stellar::{self as stellar, Holding, Node, Rpc, RpcError};
use tokio::time::Instant;
use url::{Host, Url};

use crate::payer::Payer;

/// Several ledger closes.
const SUBMIT_TIMEOUT: Duration = Duration::from_secs(60);
const PUBLIC_FRIENDBOT: &str = "https://friendbot.stellar.org";
/// Enough for a balancer to be likely to pick a replica that is up to date.
const HEIGHT_READINGS: usize = 4;
const FRIENDBOT_BYTES_MAX: usize = 1024 * 1024;

/// The payer's account as the RPC shows it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AccountStatus {
    pub address: String,
    /// In stroops. `None` where the account does not exist yet.
    pub xlm: Option<Amount>,
    /// Why the key cannot sign for the account alone, as with several signers.
    pub key_fault: Option<AccountFault>,
    /// One for each allowed asset.
    pub balances: Vec<Balance>,
}

/// What the payer holds of one asset.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Balance {
    pub asset: Asset,
    pub holding: Holding,
}

/// What Friendbot did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Funding {
    Funded,
    AlreadyFunded,
}

/// Bad news is read twice, since a replica that lags has yet to see a new account or trustline.
pub(crate) async fn status(
    rpc: Rpc<'_>,
    policy: &Policy,
    address: &str,
) -> Result<AccountStatus, Cause> {
    let status = read_status(rpc, policy, address).await?;
    let can_hold = |balance: &Balance| matches!(balance.holding, Holding::Balance(_));
    if status.balances.iter().any(can_hold) {
        return Ok(status);
    }
    seek_highest_ledger(rpc).await?;
    read_status(rpc, policy, address).await
}

/// A new process has seen no height yet. After this, replies from below the highest are not taken.
async fn seek_highest_ledger(rpc: Rpc<'_>) -> Result<(), RpcError> {
    for _ in 0..HEIGHT_READINGS {
        rpc.head().await?;
    }
    Ok(())
}

async fn read_status(rpc: Rpc<'_>, policy: &Policy, address: &str) -> Result<AccountStatus, Cause> {
    rpc.check_network().await?;
    let balances = policy.allowances.iter().map(|allowance| async move {
        let holding = stellar::holding(rpc, &allowance.asset.contract, address).await?;
        Ok::<_, RpcError>(Balance { asset: allowance.asset.clone(), holding })
    });
    let (entry, balances) =
        tokio::try_join!(biased; stellar::account_entry(rpc, address), try_join_all(balances))?;
    let key_fault = entry.as_ref().and_then(stellar::key_fault);
    let xlm = entry.and_then(|entry| Amount::from_i128(entry.balance.into()));
    Ok(AccountStatus { address: address.into(), xlm, key_fault, balances })
}

pub(crate) async fn fund(
    node: &Node,
    http: &Http,
    network: Network,
    address: &str,
) -> Result<Funding, Rejection> {
    let rpc = node.within(SUBMIT_TIMEOUT);
    let advertised = rpc.friendbot_url().await.map_err(Cause::from)?;
    let Some(friendbot) = friendbot(network, advertised.as_deref(), node.url()) else {
        return Err(Code::UnsupportedNetwork.because(match network {
            Network::Pubnet => format!("This network has no Friendbot. Send XLM to {address}."),
            Network::Testnet => format!(
                "The RPC on this machine names no Friendbot. If it follows the public testnet, \
                 open {PUBLIC_FRIENDBOT}/?addr={address}"
            ),
        }));
    };
    if stellar::account_entry(rpc, address).await.map_err(Cause::from)?.is_some() {
        return Ok(Funding::AlreadyFunded);
    }
    let asked = ask_friendbot(http, friendbot, address).await;
    asked.map_err(|why| Code::UpstreamError.because(format!("Friendbot failed: {why}.")))?;
    // Friendbot answers from its own node, which ours may trail.
    rpc.poll(|| stellar::account_entry(rpc, address)).await.map_err(Cause::from)?;
    Ok(Funding::Funded)
}

/// The node's own Friendbot, else the public one. A node on this machine may be a local network
/// with testnet's passphrase, where the public one could fund nothing.
fn friendbot(network: Network, advertised: Option<&str>, rpc_url: &Url) -> Option<Url> {
    let is_local = match rpc_url.host()? {
        Host::Domain(name) => name.trim_end_matches('.').rsplit('.').next() == Some("localhost"),
        Host::Ipv4(address) => address.is_loopback() || address.is_unspecified(),
        Host::Ipv6(address) => address.to_canonical().is_loopback() || address.is_unspecified(),
    };
    let public = Url::parse(PUBLIC_FRIENDBOT).ok().filter(|_| !is_local);
    advertised.and_then(urls::parse_web).or(public).filter(|_| network == Network::Testnet)
}

async fn ask_friendbot(http: &Http, mut friendbot: Url, address: &str) -> Result<(), String> {
    friendbot.query_pairs_mut().append_pair("addr", address);
    let request = http::Request::get(friendbot.as_str()).body(Bytes::new());
    let request = request.map_err(|error| error.to_string())?;
    let deadline = Instant::now() + SUBMIT_TIMEOUT;
    let limits = Limits { reach: Reach::Anywhere, deadline, body_bytes: FRIENDBOT_BYTES_MAX };
    let answer = http.send_with_retry(request, limits).await.map_err(|error| error.to_string())?;
    if answer.status().is_success() {
        return Ok(());
    }
    let said = text::quote(&String::from_utf8_lossy(answer.body()));
    Err(format!("HTTP {}, {said}", answer.status().as_u16()))
}

/// The trustline's transaction, or `None` where the account can hold the asset already.
pub(crate) async fn trust(
    node: &Node,
    payer: &Payer,
    asset: &Asset,
    now: SystemTime,
) -> Result<Option<String>, Rejection> {
    let (rpc, address) = (node.within(SUBMIT_TIMEOUT), &payer.address);
    seek_highest_ledger(rpc).await.map_err(Cause::from)?;
    let account = stellar::account_entry(rpc, address).await.map_err(Cause::from)?;
    let missing = || Cause::Payer { address: address.clone(), fault: AccountFault::Missing };
    let account = account.ok_or_else(missing)?;
    match stellar::holding(rpc, &asset.contract, address).await.map_err(Cause::from)? {
        Holding::Balance(_) => Ok(None),
        Holding::NotDeployed => Err(Code::BadRequest
            .because(format!("The contract of {} is not on this network.", asset.code))),
        _ => {
            if let Some(fault) = stellar::key_fault(&account) {
                return Err(Cause::Payer { address: address.clone(), fault }.into());
            }
            let valid_until = now + SUBMIT_TIMEOUT;
            Ok(Some(stellar::trust(rpc, &*payer.signer, &account, asset, valid_until).await?))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_public_friendbot_stands_in_on_testnet_unless_the_node_is_local() {
        let (own, public) = (Some("https://own.example/"), Some("https://friendbot.stellar.org/"));
        for (network, advertised, rpc_url, expected) in [
            (Network::Testnet, own, "https://rpc.example", own),
            (Network::Testnet, own, "http://localhost:8000", own),
            (Network::Testnet, None, "https://rpc.example", public),
            (Network::Testnet, Some(""), "https://rpc.example", public),
            (Network::Testnet, None, "http://localhost:8000", None),
            (Network::Testnet, None, "http://127.0.0.2", None),
            (Network::Testnet, None, "http://[::1]", None),
            (Network::Pubnet, own, "https://rpc.example", None),
            (Network::Pubnet, None, "https://rpc.example", None),
        ] {
            let chosen = friendbot(network, advertised, &rpc_url.parse().unwrap());
            assert_eq!(chosen.as_ref().map(Url::as_str), expected, "{advertised:?} {rpc_url}");
        }
    }
}
