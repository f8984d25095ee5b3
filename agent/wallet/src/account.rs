//! The payer's account on the ledger: what it holds, and getting it ready to pay.

use std::time::{Duration, SystemTime};

use bytes::Bytes;
use futures_util::future::try_join_all;
use serde::Serialize;
use stellarsight_core::{Amount, Asset, Cause, Network, Policy, cause::AccountFault, text};
use stellarsight_http::{Http, Limits, Reach};
use stellarsight_rejection::{Code, Rejection};
use stellarsight_stellar::{self as stellar, Holding, Node, Rpc, RpcError};
use tokio::time::Instant;
use url::Url;

use crate::payer::Payer;

/// Several ledger closes.
const SUBMIT_TIMEOUT: Duration = Duration::from_secs(60);
const FRIENDBOT_BYTES_MAX: usize = 1024 * 1024;

/// The payer's account as the RPC shows it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AccountStatus {
    pub address: String,
    /// In stroops. `None` where the account does not exist yet.
    pub xlm: Option<Amount>,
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

pub(crate) async fn status(
    rpc: Rpc<'_>,
    policy: &Policy,
    address: &str,
) -> Result<AccountStatus, Cause> {
    rpc.check_network().await?;
    let balances = policy.allowances.iter().map(|allowance| async move {
        let holding = stellar::holding(rpc, &allowance.asset.contract, address).await?;
        Ok::<_, RpcError>(Balance { asset: allowance.asset.clone(), holding })
    });
    let (entry, balances) =
        tokio::try_join!(biased; stellar::account_entry(rpc, address), try_join_all(balances))?;
    let xlm = entry.and_then(|entry| Amount::from_i128(entry.balance.into()));
    Ok(AccountStatus { address: address.into(), xlm, balances })
}

pub(crate) async fn fund(
    node: &Node,
    http: &Http,
    network: Network,
    address: &str,
) -> Result<Funding, Rejection> {
    let rpc = node.within(SUBMIT_TIMEOUT);
    let advertised = rpc.friendbot_url().await.map_err(Cause::from)?;
    let advertised = advertised.and_then(|url| Url::parse(&url).ok());
    let Some(friendbot) = advertised.filter(|_| network == Network::Testnet) else {
        return Err(Code::UnsupportedNetwork
            .because(format!("This network has no Friendbot. Send XLM to {address}.")));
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
    rpc.check_network().await.map_err(Cause::from)?;
    let account = stellar::account_entry(rpc, address).await.map_err(Cause::from)?;
    let missing = || Cause::Payer { address: address.clone(), fault: AccountFault::Missing };
    let account = account.ok_or_else(missing)?;
    match stellar::holding(rpc, &asset.contract, address).await.map_err(Cause::from)? {
        Holding::Balance(_) => Ok(None),
        Holding::NotDeployed => Err(Code::BadRequest
            .because(format!("The contract of {} is not on this network.", asset.code))),
        _ => {
            let valid_until = now + SUBMIT_TIMEOUT;
            Ok(Some(stellar::trust(rpc, &*payer.signer, &account, asset, valid_until).await?))
        }
    }
}
