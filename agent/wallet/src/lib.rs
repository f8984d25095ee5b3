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
//! resource was delivered and whether [`Money`] moved.
//!
//! Settings can also be written in code. A key that lives elsewhere, such as in a KMS, implements
//! [`Signer`].
//!
//! ```no_run
//! use stellarsight_wallet::{Allowance, Amount, Asset, LocalKey, Network, Policy, Settings, Wallet};
//!
//! # fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let usdc = Asset::well_known(Network::Testnet, "USDC").ok_or("no such asset")?;
//! let (per_call, per_day) = (Amount::from_whole("0.05", 7)?, Amount::from_whole("2", 7)?);
//! let policy = Policy::new(Network::Testnet, [Allowance::new(usdc, per_call, per_day)]);
//! let settings = Settings::new(policy, "https://rpc.example".parse()?, "/var/lib/wallet");
//! let wallet = Wallet::builder(settings).signer(LocalKey::from_file("payer.key".as_ref())?).build();
//! # Ok(()) }
//! ```
//!
//! A [`Rejection`] carries its figures, so a program need not read its words:
//!
//! ```
//! # fn example(rejection: stellarsight_wallet::Rejection) {
//! if let Some(excess) = rejection.exceeded() {
//!     println!("{:?} has {} left", excess.limit, excess.asset.format(excess.left));
//! }
//! if rejection.is_retryable() { /* the same call may succeed later */ }
//! # }
//! ```

mod account;
mod body;
mod budget;
mod entropy;
mod history;
mod key;
mod pay;
mod payer;
mod receipt;
mod reconcile;
mod request;
mod result;
mod seller;
pub mod settings;
mod wallet;

pub use bytes::Bytes;
pub use futures_util::future::BoxFuture;
pub use http::{self, Method};
pub use secrecy::SecretString;
pub use serde_json;
pub use stellarsight_core::{
    Allowance, Amount, AmountError, Asset, Cause, Credentials, Excess, LimitKind, Listed, Money,
    Network, Offer, PaymentId, Policy, Scheme, ToolCall, cause,
    payment::{ANSWER_AGE_MAX, Channel},
};
pub use stellarsight_http::{self as transport, Clock, Guard, Http};
pub use stellarsight_journal::{ANSWER_STORE_BYTES_MAX, JOURNAL_FILE, PaymentFilter, Threading};
pub use stellarsight_rejection::{Audience, Code, Rejection, classify_settle_failure};
pub use stellarsight_stellar::{Holding, Signer, SignerError};
pub use tokio_util::sync::CancellationToken;
pub use url::Url;

pub use self::{
    account::{AccountStatus, Balance, Funding},
    body::Body,
    budget::{AssetBudget, Budget},
    entropy::Entropy,
    history::PaymentRecord,
    key::LocalKey,
    pay::{DELIVERY_TIME_MAX, Handover},
    receipt::Receipt,
    request::{Approval, Approver, Event, OnEvent, Origin, PayRequest},
    result::{PayResult, Terms, Timings},
    seller::{ANSWER_BYTES_MAX, PAID_ANSWER_TIMEOUT},
    settings::{Env, Settings},
    wallet::{Wallet, WalletBuilder},
};
