//! The agent's own books, held against the ledger.

use stellarsight_wallet::{Money, PaymentRecord};

use crate::record::{History, Names, Transfer};
use crate::world::PAYER;

/// The default lifetime of an authorization, with room for a node that lags.
const LIFETIME_LEDGERS: u32 = 70;

/// The first way in which a journal differs from the ledger. A row may stay undecided only if it
/// could have landed before `oldest_ledger`, which the RPC no longer remembers.
pub fn journal_discrepancy(
    rows: &[PaymentRecord],
    history: &History,
    names: &Names,
    height: u32,
    oldest_ledger: u32,
) -> Option<String> {
    let all = history.transfers.iter().map(|(_, transfer)| transfer);
    let payments: Vec<&Transfer> =
        all.filter(|transfer| names.of(&transfer.from) == PAYER).collect();
    if let Some(transfer) =
        payments.iter().find(|transfer| rows.iter().all(|row| Some(row.nonce) != transfer.nonce))
    {
        return Some(format!("no row for {}", transfer.hash));
    }
    let sent = history.signatures();
    rows.iter().find_map(|row| {
        let transfer = payments.iter().find(|transfer| transfer.nonce == Some(row.nonce));
        let is_out = height < row.expiration_ledger
            && sent.iter().any(|(_, terms)| terms.nonce == row.nonce);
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
            (Money::Unknown, Some(_))
                if row.expiration_ledger >= oldest_ledger + LIFETIME_LEDGERS =>
            {
                "is undecided, but it landed"
            }
            (Money::Unknown, None)
                if !is_out && row.expiration_ledger >= oldest_ledger + LIFETIME_LEDGERS =>
            {
                "is undecided, but it cannot land"
            }
            _ => return None,
        };
        Some(format!("{} {fault}", row.payment_id))
    })
}
