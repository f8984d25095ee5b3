//! Friendbot: free XLM for any account, by a real transaction.

use std::time::Duration;

use axum::{
    Json,
    extract::{Query, State},
    response::{IntoResponse, Response},
};
use serde::Deserialize;
use serde_json::json;
use stellar_xdr::{AccountId, TransactionEnvelope};
use stellarsight_stub_wire::stellar::{Asset, Keypair, transaction};

use crate::{Ledger, chain::Chain, history::TxHash, horizon::bad_request};

/// 10,000 XLM, as on testnet.
const GIFT_STROOPS: i64 = 100_000_000_000;
const POLL_PAUSE: Duration = Duration::from_millis(100);

#[derive(Deserialize)]
pub(crate) struct Wish {
    #[serde(default)]
    addr: String,
}

/// Like the real one, it answers once a ledger holds the transaction.
pub(crate) async fn fund(State(ledger): State<Ledger>, Query(wish): Query<Wish>) -> Response {
    let Ok(account) = wish.addr.parse() else {
        return bad_request("addr must be an account's G… address");
    };
    let Some(hash) = send_gift(&mut ledger.chain(), account) else {
        return bad_request("account already funded to starting balance");
    };
    while ledger.chain().is_queued(&hash) {
        tokio::time::sleep(POLL_PAUSE).await;
    }
    let chain = ledger.chain();
    let Some(record) = chain.history.find(&hash).filter(|record| record.succeeded) else {
        return bad_request("the account is being funded by another request; try again");
    };
    let hash = hex::encode(hash);
    Json(json!({
        "successful": true,
        "id": hash,
        "hash": hash,
        "ledger": record.ledger,
        "envelope_xdr": record.envelope,
        "result_xdr": record.result,
        "result_meta_xdr": record.meta,
    }))
    .into_response()
}

fn send_gift(chain: &mut Chain, to: AccountId) -> Option<TxHash> {
    // A giver for each recipient, so that many can be funded in one ledger.
    let giver = Keypair::named(&format!("friendbot for {to}"));
    let gift = match chain.entries().account(&to) {
        None => transaction::create_account(to, GIFT_STROOPS),
        Some(account) if account.balance >= GIFT_STROOPS => return None,
        Some(_) => transaction::payment(to, &Asset::Native, GIFT_STROOPS),
    };
    chain.set_lumens(giver.account_id(), 2 * GIFT_STROOPS);
    let sequence = chain.entries().account(&giver.account_id())?.seq_num.0 + 1;
    let tx = transaction::build(giver.account_id(), sequence, vec![gift]);
    let signed = transaction::sign(tx, &[&giver], &chain.network);
    Some(chain.submit(TransactionEnvelope::Tx(signed)).0)
}
