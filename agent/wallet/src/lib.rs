//! A Stellar x402 wallet that keeps to its budgets, never pays twice and believes only the ledger.
//!
//! ```no_run
//! use stellarsight_wallet::{Amount, PayRequest, Wallet};
//!
//! # async fn example() -> Result<(), stellarsight_wallet::Rejection> {
//! let wallet = Wallet::from_env()?;
//! let request = PayRequest::get("http://localhost:4023/v1/fx/usd-brl").max_price(Amount::new(200_000));
//! let result = wallet.pay_and_fetch(request).await;
//! match &result.rejection {
//!     None => println!("{} in {:?}", result.body.to_json(), result.tx_hash),
//!     Some(rejection) => eprintln!("{rejection} (money: {})", result.money),
//! }
//! # Ok(()) }
//! ```
//!
//! [`Wallet::pay_and_fetch`] always returns a [`PayResult`], which says separately whether the
//! resource was delivered and whether [`Money`] moved. A key that lives elsewhere, such as in a
//! KMS, implements [`Signer`].

mod account;
mod budget;
#[cfg(test)]
mod fixture;
mod history;
mod journal;
mod pay;
mod reconcile;
mod request;
mod result;
mod seller;
pub mod settings;
mod show;
mod signer;
mod stellar;
mod wallet;

pub use stellarsight_http::{Clock, Http};
pub use stellarsight_x402::{
    Amount, Code, Listed, Network, Rejection, ToolCall, classify_settle_failure,
};
pub use tokio_util::sync::CancellationToken;

pub use self::{
    account::{AccountStatus, Balance, Funding},
    budget::{AssetBudget, Budget},
    history::{PaymentFilter, PaymentRecord},
    journal::{ANSWER_AGE_MAX, ANSWER_STORE_BYTES_MAX, JOURNAL_FILE},
    pay::Handover,
    request::{Approval, Approver, Event, OnEvent, Origin, PayRequest},
    result::{Body, Money, PayResult, PaymentId, Terms, Timings},
    seller::ANSWER_BYTES_MAX,
    settings::{Env, Settings},
    signer::{LocalKey, Signer, SignerError},
    stellar::{Authorization, Credentials, Holding, nonces_consumed},
    wallet::{Entropy, Wallet, WalletBuilder},
};
