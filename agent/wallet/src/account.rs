//! The payer's account on the ledger: what it holds, and getting it ready to pay.

use std::time::Duration;

use bytes::Bytes;
use futures_util::future::try_join_all;
use serde::Serialize;
use stellarsight_http::{Limits, Reach};
use stellarsight_x402::{Amount, Asset, Code, Network, Rejection, text};
use tokio::time::Instant;
use url::Url;

use crate::{Holding, Wallet, stellar};

const READ_TIMEOUT: Duration = Duration::from_secs(10);
/// Several ledger closes.
const SUBMIT_TIMEOUT: Duration = Duration::from_secs(60);
const FRIENDBOT_BYTES_MAX: usize = 1024 * 1024;

/// The payer's account as the RPC shows it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AccountStatus {
    pub address: String,
    /// In stroops. `None` where the account does not exist yet.
    pub xlm: Option<Amount>,
    /// One for each allowed asset.
    pub balances: Vec<Balance>,
}

/// What the payer holds of one asset.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Balance {
    pub asset: Asset,
    pub holding: Holding,
}

/// What Friendbot did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Funding {
    Funded,
    AlreadyFunded,
}

impl Wallet {
    /// The RPC's latest ledger, once it has shown that it serves the configured network.
    pub async fn latest_ledger(&self) -> Result<u32, Rejection> {
        Ok(self.0.node.within(READ_TIMEOUT).head().await?.ledger)
    }

    pub async fn account(&self) -> Result<AccountStatus, Rejection> {
        let address = self.address()?;
        let rpc = self.0.node.within(READ_TIMEOUT);
        rpc.check_network().await?;
        let balances = self.policy().allowances.iter().map(|allowance| async move {
            let holding = stellar::holding(rpc, &allowance.asset.contract, address).await?;
            Ok::<_, Rejection>(Balance { asset: allowance.asset.clone(), holding })
        });
        let entry = async { Ok(stellar::account_entry(rpc, address).await?) };
        let (entry, balances) = tokio::try_join!(entry, try_join_all(balances))?;
        let xlm = entry.and_then(|entry| Amount::from_i128(entry.balance.into()));
        Ok(AccountStatus { address: address.into(), xlm, balances })
    }

    /// Has the test network's Friendbot create the account. Friendbot gives XLM only.
    pub async fn fund(&self) -> Result<Funding, Rejection> {
        let address = self.address()?;
        let rpc = self.0.node.within(SUBMIT_TIMEOUT);
        let advertised = rpc.network().await?.friendbot_url.and_then(|url| Url::parse(&url).ok());
        let Some(mut friendbot) = advertised.filter(|_| self.policy().network == Network::Testnet)
        else {
            return Err(Code::UnsupportedNetwork
                .because(format!("This network has no Friendbot. Send XLM to {address}.")));
        };
        if stellar::account_entry(rpc, address).await?.is_some() {
            return Ok(Funding::AlreadyFunded);
        }
        friendbot.query_pairs_mut().append_pair("addr", address);
        let failed = |why: String| Code::UpstreamError.because(format!("Friendbot failed: {why}."));
        let request = http::Request::get(friendbot.as_str()).body(Bytes::new());
        let request = request.map_err(|error| failed(error.to_string()))?;
        let deadline = Instant::now() + SUBMIT_TIMEOUT;
        let limits = Limits { reach: Reach::Anywhere, deadline, body_bytes: FRIENDBOT_BYTES_MAX };
        let answer = self.0.http.send_patiently(request, limits).await;
        let answer = answer.map_err(|error| failed(error.to_string()))?;
        if !answer.status().is_success() {
            let said = text::quote(&String::from_utf8_lossy(answer.body()));
            return Err(failed(format!("HTTP {}, {said}", answer.status().as_u16())));
        }
        // Friendbot answers from its own node, which ours may trail.
        rpc.poll(|| stellar::account_entry(rpc, address)).await?;
        Ok(Funding::Funded)
    }

    /// Adds a trustline for an allowed asset, named by code or contract, and returns the
    /// transaction's hash. `None` where the account can hold the asset already.
    pub async fn trust(&self, name: &str) -> Result<Option<String>, Rejection> {
        let payer = self.payer()?;
        let asset = self.policy().allowed_asset(name).ok_or_else(|| {
            Code::BadRequest
                .because(format!("{} is not in STELLARSIGHT_ASSETS.", text::quote(name)))
        })?;
        let rpc = self.0.node.within(SUBMIT_TIMEOUT);
        rpc.check_network().await?;
        let account = stellar::account_entry(rpc, &payer.address).await?;
        let account = account.ok_or_else(|| stellar::no_account(&payer.address))?;
        match stellar::holding(rpc, &asset.contract, &payer.address).await? {
            Holding::Balance(_) => Ok(None),
            Holding::NotDeployed => Err(Code::BadRequest
                .because(format!("The contract of {} is not on this network.", asset.code))),
            Holding::NoTrustline | Holding::NoAccount => {
                let valid_until = self.0.clock.now() + SUBMIT_TIMEOUT;
                stellar::trust(rpc, &*payer.signer, &account, asset, valid_until).await.map(Some)
            }
        }
    }
}
