//! The agent's own books, held against the ledger.

use stellarsight_wallet::{Money, PaymentRecord};

use super::evidence::Evidence;
use crate::{
    record::{History, Names},
    world::PAYER,
};

/// The default lifetime of an authorization, with room for a node that lags.
const LIFETIME_LEDGERS: u32 = 70;

/// The first way in which a journal differs from the ledger. A row may stay undecided only if the
/// agents' RPC cannot tell: it serves another chain, or it could have landed before `oldest_ledger`.
pub fn journal_discrepancy(
    rows: &[PaymentRecord],
    history: &History,
    names: &Names,
    height: u32,
    oldest_ledger: u32,
) -> Option<String> {
    let now = history.latest;
    let evidence = Evidence::gather(history, names);
    let signature_of = |nonce| evidence.signatures.iter().find(|it| Some(it.terms.nonce) == nonce);
    let is_forgotten =
        |nonce| signature_of(nonce).is_some_and(|it| !evidence.is_remembered(it, now, now));
    let all = history.transfers.iter().map(|(_, transfer)| transfer);
    let payments: Vec<_> = all.filter(|transfer| names.of(&transfer.from) == PAYER).collect();
    for transfer in &payments {
        let has_row = rows.iter().any(|row| Some(row.nonce) == transfer.nonce);
        if !has_row && !is_forgotten(transfer.nonce) {
            return Some(format!("no row for {}", transfer.hash));
        }
    }

    let has_one_chain = history.steps.iter().all(|played| played.step.network.is_none());
    // A backup may hold a reservation of which it never saw the sending.
    rows.iter().filter(|row| !is_forgotten(Some(row.nonce))).find_map(|row| {
        let transfer = payments.iter().find(|transfer| transfer.nonce == Some(row.nonce));
        let signature = signature_of(Some(row.nonce));
        let is_out = signature.is_some_and(|signature| match signature.signed.chain == now.chain {
            true => height < row.expiration_ledger,
            false => signature.can_land(now),
        });
        let is_decidable = row.expiration_ledger >= oldest_ledger + LIFETIME_LEDGERS
            && signature.map_or(has_one_chain, |signature| signature.signed.chain == now.chain);
        let fault = match (row.money, transfer) {
            (Money::Moved, None) => "has moved, but the ledger has no such transfer",
            (Money::Moved, Some(transfer))
                if row.tx_hash.as_ref().is_some_and(|hash| *hash != transfer.hash) =>
            {
                "names another transaction"
            }
            (Money::Moved, Some(transfer))
                if row.amount.to_string() != transfer.amount.to_string() =>
            {
                "has another amount"
            }
            (Money::None, Some(_)) => "is released, but it landed",
            (Money::None, None) if is_out => "is released, but it can still land",
            (Money::Unknown, Some(_)) if is_decidable => "is undecided, but it landed",
            (Money::Unknown, None) if is_decidable && !is_out => "is undecided, but it cannot land",
            _ => return None,
        };
        Some(format!("{} {fault}", row.payment_id))
    })
}
