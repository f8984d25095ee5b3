//! Why a call was refused, with its figures and without its words.
//!
//! Text that comes from a seller or a node is cleaned and bounded before it is put here.

use std::{path::PathBuf, time::Duration};

use crate::{Amount, Asset, Excess, Network, Offer, PaymentId};

/// Why a call was refused.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cause {
    /// The argument `name` is unusable. `problem` completes a sentence that begins with the name.
    Argument {
        name: &'static str,
        problem: String,
    },
    /// A path segment of the URL has no value.
    MissingPathParameter {
        name: String,
    },
    BodyTooLarge {
        bytes_max: usize,
    },
    BodyOnGet,
    /// A file that the call names is not sent. `path` is as the caller wrote it.
    Upload {
        path: PathBuf,
        fault: UploadFault,
    },
    /// A redirect left the header behind, and the other origin asks for payment.
    HeaderLeftBehind {
        name: String,
        url: String,
    },
    /// The idempotency key named another request in this payment.
    KeyTaken {
        payment: PaymentId,
    },
    Cancelled,
    /// The wallet was aborted.
    Stopped,
    Timeout {
        after: Duration,
    },
    /// This many calls are running, and no more are taken.
    TooManyCalls {
        calls_max: usize,
    },
    /// The call's time ran out while this many others were running.
    Crowded {
        purchases_max: usize,
    },

    NoListingMatches {
        query: String,
        network: Option<String>,
        max_price: Option<Amount>,
    },
    /// The catalogue ends before this offset.
    PastTheEnd {
        offset: usize,
        total: usize,
    },

    Challenge(ChallengeFault),
    Offer(OfferFault),
    /// No offer of a challenge may be paid. The nearest come first, each with its number.
    NoOfferPayable {
        count: usize,
        nearest: Vec<(usize, Cause)>,
    },

    AssetNotAllowed {
        contract: String,
    },
    PayeeDenied {
        payee: String,
    },
    PayeeNotAllowed {
        payee: String,
    },
    /// On pubnet only https sellers are paid.
    Unencrypted {
        origin: String,
    },
    NotPublic {
        origin: String,
    },
    /// Only the proxy could resolve the host, so it may be an internal one.
    Unresolved {
        origin: String,
    },
    /// The live offer is in an asset that the listing does not name.
    AssetChanged {
        asset: Asset,
    },
    PayeeChanged {
        listed: String,
        asked: String,
    },
    PriceChanged {
        asset: Asset,
        listed: Amount,
        asked: Amount,
    },
    /// The call's cap is in the asset `capped`, and says nothing of the price `asked`.
    CapInOtherAsset {
        capped: String,
        asked: String,
    },
    OverLimit(Box<Excess>),
    /// The settings give the asset other decimals than its contract does.
    WrongDecimals {
        asset: Asset,
        actual: u32,
    },
    Unapproved {
        asset: Asset,
        price: Amount,
        why: Unapproved,
    },
    /// An earlier call reserved this purchase for longer than the policy now allows.
    ReservedTooLong {
        expiration_ledger: u32,
    },
    /// The reservation was ended from elsewhere while this call was signing it.
    Withdrawn,

    Rpc {
        problem: String,
    },
    RpcOnOtherNetwork {
        passphrase: String,
        expected: Network,
    },
    Payer {
        address: String,
        fault: AccountFault,
    },
    Payee {
        address: String,
        fault: AccountFault,
    },
    /// The token's contract does not exist on this network.
    NoToken {
        name: String,
    },
    NonceUsed,
    Expired {
        expiration_ledger: u32,
    },
    SimulationFailed {
        error: String,
    },
    SignerFailed {
        error: String,
    },
    Unbuildable {
        error: String,
    },
    /// A trustline was asked for a token that has none.
    NotClassic {
        code: String,
    },
    /// The network refused a transaction of the wallet's own.
    TransactionRefused {
        result: String,
    },
    /// A transaction of the wallet's own did not succeed. `problem` follows its hash in a sentence.
    TransactionFailed {
        hash: String,
        problem: String,
    },

    Seller(SellerFault),
    /// The seller refused the unpaid request, and said why.
    Unserved {
        fault: SellerFault,
        said: String,
    },
    /// The seller answered the payment with a download's address, which failed.
    Download(Box<Cause>),
    /// The answer is whole, and larger than a result holds in memory.
    TooLargeToHold {
        bytes: u64,
        bytes_max: u64,
    },
    /// The seller failed after it had the payment.
    Undelivered {
        fault: SellerFault,
        said: Option<String>,
    },
    /// The seller answered the payment by asking for one again.
    PaymentRefused {
        said: Option<String>,
        diagnosis: Diagnosis,
        new_terms: Option<Box<NewTerms>>,
    },
    /// The seller delivered for an earlier call, and the journal no longer has that answer.
    AnswerGone,
    /// An earlier call's payment brought nothing, and cannot be presented again.
    NotPresentable,
    /// An earlier call's payment was signed for another chain with this network's passphrase.
    OtherChain,

    Journal {
        path: PathBuf,
        fault: JournalFault,
    },
    /// Answers that nobody has read fill the store. The largest is this payment's.
    AnswerStoreFull {
        bytes_max: u64,
        largest: Option<PaymentId>,
    },
}

/// Why a file is not sent.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum UploadFault {
    /// A model named it, and it is in none of the operator's folders for uploads.
    OutsideFolders {
        has_folders: bool,
    },
    /// It is the wallet's own, or an env file.
    Secret,
    TooLarge {
        bytes_max: u64,
    },
    Unreadable {
        error: String,
    },
}

/// Why a 402 holds no challenge.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ChallengeFault {
    Absent {
        has_header: bool,
    },
    TooLarge {
        bytes_max: usize,
    },
    Version {
        found: String,
    },
    NoOffers,
    TooManyOffers {
        count: usize,
        max: usize,
    },
    /// An MCP server asked for payment during its handshake.
    BeforeAnyCall,
}

/// Why one entry of a challenge is no offer to this wallet.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum OfferFault {
    OtherNetwork { offered: String, ours: Network },
    OtherScheme { offered: String },
    FeeNotSponsored,
    UnknownFlow { flow: String },
    UnknownTransferMethod { method: String },
    NeedsSignIn,
    MuxedPayee,
    Malformed { field: &'static str, found: String, expected: &'static str },
    WrongChecksum,
}

/// Why a price that needs a person's approval did not get it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unapproved {
    NobodyToAsk,
    Declined,
    Unanswered { after: Duration },
}

/// Why an account cannot send or take a token. `asset` is its code, else its contract.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AccountFault {
    Missing,
    NoTrustline { asset: String },
    Unauthorized { asset: String },
    LowBalance { asset: String, decimals: Option<u8>, price: Amount },
    AtLimit { asset: String },
    // The account's own key cannot sign for it alone.
    WeakKey { weight: u8, threshold: u8 },
}

/// Why a request to a seller brought neither goods nor a challenge.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SellerFault {
    Unreachable {
        origin: String,
        error: String,
    },
    Timeout {
        origin: String,
    },
    HeadersTooLarge {
        origin: String,
        bytes_max: usize,
    },
    AnswerTooLarge {
        origin: String,
        bytes_max: usize,
    },
    /// The body stopped coming, or never ended.
    Stalled {
        origin: String,
        after: Duration,
    },
    Status {
        status: u16,
        retry_after: Option<Duration>,
        allow: Option<String>,
    },
    TooManyRedirects {
        max: usize,
    },
    NoHandshake,
    NoToolResult {
        error: String,
    },
    ToolFailed,
}

/// What the ledger makes of a payment that the seller refused.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Diagnosis {
    /// The ledger could not be asked, so there is only the seller's word.
    Unasked,
    /// The ledger would still take it. The seller may call its settlement pending.
    Sound { is_pending: bool },
    /// The ledger would refuse it too, for this cause.
    Unsound(Box<Cause>),
    /// It landed before the seller saw it this time.
    UsedBefore,
    /// Nothing on the ledger explains it, or not yet.
    Unexplained,
}

/// What a seller asks in place of the offer that was signed, each with its asset if that is known.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NewTerms {
    pub signed: (Offer, Option<Asset>),
    pub asked: (Offer, Option<Asset>),
}

/// Why the journal cannot be used.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum JournalFault {
    Damaged {
        detail: String,
    },
    NewerFormat {
        format: i64,
    },
    DiskFull,
    /// Another process holds its lock.
    Locked,
    /// It did not answer before the caller's deadline.
    Slow,
    /// It is no longer the journal that this payment was reserved in.
    Replaced,
    Other {
        error: String,
    },
}

impl From<ChallengeFault> for Cause {
    fn from(fault: ChallengeFault) -> Self {
        Self::Challenge(fault)
    }
}

impl From<OfferFault> for Cause {
    fn from(fault: OfferFault) -> Self {
        Self::Offer(fault)
    }
}

impl From<SellerFault> for Cause {
    fn from(fault: SellerFault) -> Self {
        Self::Seller(fault)
    }
}

impl From<Box<Excess>> for Cause {
    fn from(excess: Box<Excess>) -> Self {
        Self::OverLimit(excess)
    }
}

impl Cause {
    pub fn argument(name: &'static str, problem: impl Into<String>) -> Self {
        Self::Argument { name, problem: problem.into() }
    }

    /// The one cause that decides: of several refused offers, the nearest's.
    pub fn leading(&self) -> &Self {
        match self {
            Self::NoOfferPayable { nearest, .. } => nearest.first().map_or(self, |(_, it)| it),
            _ => self,
        }
    }

    /// The limit that the price passed, if that is the cause.
    pub fn excess(&self) -> Option<&Excess> {
        match self.leading() {
            Self::OverLimit(excess) => Some(excess),
            _ => None,
        }
    }
}
