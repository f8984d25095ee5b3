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
//! A request can have headers and files, and an answer of any size can be read as it arrives:
//!
//! ```no_run
//! use stellarsight_wallet::{Method, Origin, Part, PayRequest, Upload, Wallet};
//!
//! # async fn example(wallet: Wallet) -> Result<(), Box<dyn std::error::Error>> {
//! let audio = wallet.open_file("talk.mp3", Origin::Person).await?;
//! let request = PayRequest::new(Method::POST, "https://speech.example/v1/transcribe")
//!     .header("x-language".parse()?, "pt".parse()?)
//!     .upload(Upload::form([Part::file("audio", "talk.mp3", audio)]));
//! let mut download = wallet.pay_and_stream(request);
//! while let Some(chunk) = download.chunk().await? {
//!     print!("{}", String::from_utf8_lossy(&chunk));
//! }
//! let result = download.finish().await;
//! # Ok(()) }
//! ```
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
mod answer;
mod body;
mod budget;
mod entropy;
mod history;
mod key;
mod media;
mod pay;
mod payer;
mod receipt;
mod reconcile;
mod request;
mod result;
mod rpc_status;
mod seller;
pub mod settings;
mod upload;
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
pub use stellarsight_http::{self as transport, Clock, Guard, Http, Proxies};
pub use stellarsight_journal::{JOURNAL_FILE, PaymentFilter, Threading};
pub use stellarsight_rejection::{Audience, Code, Rejection, classify_settle_failure};
pub use stellarsight_stellar::{Holding, Signer, SignerError};
pub use tokio_util::sync::CancellationToken;
pub use url::Url;

pub use self::{
    account::{AccountStatus, Balance, Funding},
    answer::{Answer, Charset, Download, Follower, Tap, TextDecoder},
    body::Body,
    budget::{AssetBudget, Budget},
    entropy::Entropy,
    history::PaymentRecord,
    key::LocalKey,
    pay::{DELIVERY_TIME_MAX, Handover},
    receipt::Receipt,
    request::{Approval, Approver, Event, OnEvent, Origin, PayRequest},
    result::{BODY_BYTES_MAX, PayResult, Terms, Timings},
    rpc_status::RpcStatus,
    seller::PAID_ANSWER_TIMEOUT,
    settings::{Env, Settings},
    upload::{Part, Source, UPLOAD_BYTES_MAX, Upload},
    wallet::{Wallet, WalletBuilder},
};
