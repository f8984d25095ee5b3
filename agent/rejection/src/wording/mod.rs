//! The sentences for each cause.
//!
//! The causes are `non_exhaustive`, so the lint stands in for the compiler's check of each match.
#![deny(clippy::wildcard_enum_match_arm)]

mod ledger;
mod offers;
mod seller;
mod storage;

use std::fmt::Debug;

use stellarsight_core::{
    Cause, Standing,
    repeat::LOSS_HOLD,
    text::{self, quote},
};

use crate::{Audience, next_step::NextStep};

pub(crate) fn cause(cause: &Cause, audience: Audience) -> String {
    let argument = |name| audience.argument(name);
    match cause {
        Cause::Argument { name, problem } => format!("`{}` {problem}.", argument(name)),
        Cause::MissingPathParameter { name } => {
            format!("The path parameter {} is missing from `{}`.", quote(name), argument("params"))
        }
        Cause::BodyTooLarge { bytes_max } => {
            format!("The body (`{}`) is larger than {bytes_max} bytes.", argument("params"))
        }
        Cause::BodyOnGet => format!("A GET has no body; choose another `{}`.", argument("method")),
        Cause::Upload { path, fault } => storage::upload(path, fault),
        Cause::HeaderLeftBehind { name, url } => format!(
            "The seller redirects to another origin, which asks for payment, and the header {} \
             does not follow there. To send it, call {} itself.",
            quote(name),
            quote(url)
        ),
        Cause::KeyTaken { payment } => format!(
            "This `{}` belongs to another request, paid as {payment}. Use a new key.",
            argument("idempotencyKey")
        ),
        Cause::Cancelled => "The call was cancelled.".into(),
        Cause::Stopped => "The wallet was stopped.".into(),
        Cause::Timeout { after } => {
            format!("The call did not finish within its timeout of {} ms.", after.as_millis())
        }
        Cause::TooManyCalls { calls_max } => {
            format!("{calls_max} calls are running, which is the limit.")
        }
        Cause::Crowded { purchases_max } => format!(
            "The call's time ran out behind {purchases_max} other purchases, the most that run at once."
        ),

        Cause::NoListingMatches { query, network, max_price } => {
            let on = network.as_ref().map(|network| format!(" on {}", quote(network)));
            let at = max_price.map(|cap| format!(" at `{}` {cap} or less", argument("maxPrice")));
            let (on, at) = (on.unwrap_or_default(), at.unwrap_or_default());
            format!("No listing matches {}{on}{at}.", quote(query))
        }
        Cause::PastTheEnd { offset, total } => {
            format!("Nothing is listed at `{}` {offset}; the total is {total}.", argument("offset"))
        }

        Cause::Challenge(fault) => offers::challenge(fault),
        Cause::Offer(fault) => offers::offer(fault),
        Cause::NoOfferPayable { count, nearest } => offers::none_payable(*count, nearest, audience),
        Cause::AssetNotAllowed { contract } => {
            format!("The token {contract} is not in the operator's STELLARSIGHT_ASSETS.")
        }
        Cause::PayeeDenied { payee } => {
            format!("The payee {payee} is in the operator's STELLARSIGHT_DENY_PAYEES.")
        }
        Cause::PayeeNotAllowed { payee } => {
            format!("The payee {payee} is not in the operator's STELLARSIGHT_ALLOW_PAYEES.")
        }
        Cause::Unencrypted { origin } => format!(
            "On stellar:pubnet (STELLAR_NETWORK) only https sellers are paid, and {origin} is not one."
        ),
        Cause::NotPublic { origin } => format!(
            "{origin} is not a public address, and is not in the operator's \
             STELLARSIGHT_ALLOW_ORIGINS."
        ),
        Cause::Unresolved { origin } => format!(
            "{origin} does not resolve on this machine, so behind the proxy it could be an \
             internal host. The operator can add it to STELLARSIGHT_ALLOW_ORIGINS, or set \
             STELLARSIGHT_PROXY_GUARDS=true if the proxy refuses such hosts."
        ),
        Cause::AssetChanged { asset } => {
            format!("The asset changed: the listing has no price in {}.", asset.code)
        }
        Cause::PayeeChanged { listed, asked } => format!(
            "The payee changed: the listing names {listed}, and the seller now names {asked}."
        ),
        Cause::PriceChanged { asset, listed, asked } => format!(
            "The price changed: the listing says {}, and the seller now asks {}.",
            asset.format(*listed),
            asset.format(*asked)
        ),
        Cause::CapInOtherAsset { capped, asked } => {
            format!("The seller asks {asked}, and `{}` allows only {capped}.", argument("maxPrice"))
        }
        Cause::OverLimit(excess) => offers::over_limit(excess, audience),
        Cause::WrongDecimals { asset, actual } => format!(
            "{code} has {actual} decimals, not {}: in STELLARSIGHT_ASSETS write {code}:{}:{actual}.",
            asset.decimals,
            asset.contract,
            code = asset.code
        ),
        Cause::Unapproved { asset, price, why } => offers::unapproved(&asset.format(*price), *why),
        Cause::ReservedTooLong { expiration_ledger } => format!(
            "This purchase was reserved for longer than STELLARSIGHT_AUTH_LIFETIME_SECONDS now \
             allows. It is signed afresh after ledger {expiration_ledger}."
        ),
        Cause::Withdrawn => "The reservation ended before its signature could be sent.".into(),

        Cause::Rpc { problem } => format!("The RPC at STELLAR_RPC_URL cannot be used: {problem}."),
        Cause::RpcOnOtherNetwork { passphrase, expected } => format!(
            "The RPC at STELLAR_RPC_URL cannot be used: it serves the network {}, not {expected}.",
            quote(passphrase)
        ),
        Cause::Payer { address, fault } => ledger::payer(address, fault),
        Cause::Payee { address, fault } => ledger::payee(address, fault),
        Cause::NoToken { name } => format!("The contract of {name} is not on this network."),
        Cause::NonceUsed => "The ledger shows this authorization as used already.".into(),
        Cause::Expired { expiration_ledger } => {
            format!("The authorization expired at ledger {expiration_ledger}.")
        }
        Cause::SimulationFailed { error } => {
            format!("The transfer fails in simulation: {}.", quote(error))
        }
        Cause::SignerFailed { error } => format!("The signer failed: {}.", quote(error)),
        Cause::Unbuildable { error } => format!("The transaction cannot be built: {error}."),
        Cause::NotClassic { code } => format!("{code} is no classic asset with trustlines."),
        Cause::TransactionRefused { result } => format!(
            "The network refused the transaction: {result}. A trustline needs 0.5 XLM of reserve."
        ),
        Cause::TransactionFailed { hash, problem } => format!("The transaction {hash} {problem}."),

        Cause::Seller(fault) => seller::fault(fault, audience),
        Cause::Unserved { fault, said } => {
            format!("{} It says {}.", seller::fault(fault, audience), quote(said))
        }
        Cause::Download(failure) => format!(
            "The seller gave an address for the answer, and fetching it failed. {}",
            self::cause(failure, audience)
        ),
        Cause::TooLargeToHold { bytes, bytes_max } => format!(
            "The answer has {bytes} bytes, and `body` holds {bytes_max} at most. Read it from the \
             result's `answer`, or call `pay_and_stream`."
        ),
        Cause::Undelivered { fault, said } => seller::undelivered(fault, said.as_deref(), audience),
        Cause::PaymentRefused { said, diagnosis, new_terms } => {
            seller::refusal(said.as_deref(), diagnosis, new_terms.as_deref(), audience)
        }
        Cause::AnswerGone => {
            "This purchase was delivered before, and its answer is no longer stored.".into()
        }
        Cause::NotPresentable => {
            "An earlier call for this purchase got no answer, and its authorization cannot be \
             presented again."
                .into()
        }
        Cause::OtherChain => "This purchase was signed for on another chain than the one at \
             STELLAR_RPC_URL: the network was reset, or this is a second one with its passphrase."
            .into(),
        Cause::Journal { path, fault } => format!(
            "The journal {} (in STELLARSIGHT_HOME) cannot be used: {}.",
            text::path(path),
            storage::journal(fault)
        ),
        Cause::AnswerStoreFull { bytes_max, largest } => storage::full(*bytes_max, *largest),
        _ => unworded(cause),
    }
}

/// What became of the money, and what the same call would do where that bears on the next step.
pub(crate) fn standing(
    standing: Standing,
    is_keyed: bool,
    step: NextStep,
    audience: Audience,
) -> String {
    let minutes = LOSS_HOLD.as_secs() / 60;
    let key = audience.argument("idempotencyKey");
    let is_open = matches!(standing, Standing::Undecided | Standing::InFlight);
    let hold = match (step, is_keyed) {
        (NextStep::Correct, true) => {
            format!("A corrected request is a new purchase, with a new {key}.")
        }
        (NextStep::Correct, false) => "A corrected request is a new purchase.".into(),
        (NextStep::Repeat, _) if is_open => {
            "Repeat the same call to find out: it does not pay twice.".into()
        }
        _ if is_open => "If the same call comes again, it does not pay twice.".into(),
        (NextStep::BuyAnew, true) => {
            format!("The same call pays nothing more; to buy anew, pass a new {key}.")
        }
        (NextStep::BuyAnew, false) => {
            format!(
                "For {minutes} minutes the same call pays nothing more; to buy anew, pass a new {key}."
            )
        }
        (_, true) => "The same call pays nothing more.".into(),
        (_, false) => {
            format!("For {minutes} minutes the same call asks the seller again without paying.")
        }
    };
    match standing {
        Standing::NothingSigned => "Nothing was signed.".into(),
        Standing::Released => "No money moved.".into(),
        Standing::Settled => format!("The ledger shows that the payment went through. {hold}"),
        Standing::Undecided => {
            format!("The authorization is out, so money may have moved or may yet move. {hold}")
        }
        Standing::Untraceable => {
            format!("The RPC cannot show whether money moved, so it counts as spent. {hold}")
        }
        Standing::InFlight => {
            format!("Another call is working on this purchase, and may pay for it. {hold}")
        }
        Standing::Unasked => "This call sent no payment, but whether an earlier one did could \
                              not be looked up."
            .into(),
        _ => unworded(&standing),
    }
}

/// For a variant from a later release of the core crate than this one was written against.
fn unworded(cause: &impl Debug) -> String {
    format!("{cause:?}")
}
