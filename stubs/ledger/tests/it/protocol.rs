//! JSON-RPC framing, and the methods that only read.

use serde_json::{Value, json};
use stellar_xdr::{LedgerCloseMeta, LedgerHeader, LedgerHeaderHistoryEntry, LedgerKey};
use stellarsight_stub_wire::stellar::{Network, hash, to_base64};

use crate::support::{EPOCH, START, Town, xdr};

#[tokio::test(start_paused = true)]
async fn the_going_fee_is_the_least_one() {
    let stats = Town::new().call("getFeeStats", json!(null)).await;
    assert_eq!([&stats["inclusionFee"]["p90"], &stats["sorobanInclusionFee"]["mode"]], ["100"; 2]);
    assert_eq!(stats["latestLedger"], START);
}

#[tokio::test(start_paused = true)]
async fn the_network_describes_itself() {
    let town = Town::new();
    assert_eq!(
        town.call("getHealth", json!(null)).await,
        json!({
            "status": "healthy",
            "latestLedger": START,
            "latestLedgerCloseTime": EPOCH.to_string(),
            "oldestLedger": START - 120_959,
            "oldestLedgerCloseTime": (EPOCH - 5 * 120_959).to_string(),
            "ledgerRetentionWindow": 120_960,
        })
    );
    assert_eq!(
        town.call("getNetwork", json!(null)).await,
        json!({
            "passphrase": "Test SDF Network ; September 2015",
            "protocolVersion": 30,
            "friendbotUrl": "http://rpc.test/friendbot",
        })
    );
    let latest = town.call("getLatestLedger", json!(null)).await;
    let header: LedgerHeader = xdr(&latest["headerXdr"]);
    assert_eq!((header.ledger_seq, header.scp_value.close_time.0), (START, EPOCH));
    assert_eq!(latest["id"], hex::encode(hash(&header)));
    assert!(matches!(xdr(&latest["metadataXdr"]), LedgerCloseMeta::V2(_)));

    let pubnet = Town::with(|config| config.network = Network::pubnet());
    assert_eq!(pubnet.call("getNetwork", json!(null)).await.get("friendbotUrl"), None);
}

#[tokio::test(start_paused = true)]
async fn a_bad_request_gets_a_json_rpc_error() {
    let town = Town::new();
    for (body, code) in [
        ("{", -32700),
        ("[]", -32600),
        ("7", -32600),
        (r#"{"jsonrpc":"1.0","id":1,"method":"getHealth"}"#, -32600),
        (r#"{"jsonrpc":"2.0","id":1,"method":"getWell"}"#, -32601),
        (r#"{"jsonrpc":"2.0","id":1,"method":"getTransaction","params":["00"]}"#, -32602),
    ] {
        let (status, reply) = town.http("POST", "/", body).await;
        assert_eq!((status.as_u16(), &reply["error"]["code"]), (200, &json!(code)), "{body}");
    }
    assert_eq!(town.http("POST", "/", &" ".repeat(512 * 1024 + 1)).await.0, 413);
}

#[tokio::test(start_paused = true)]
async fn a_batch_is_answered_in_order_under_its_own_ids() {
    let call = |id: Value| json!({ "jsonrpc": "2.0", "id": id, "method": "getHealth" });
    let batch = json!([call(json!("a")), call(json!(2))]).to_string();
    let (_, replies) = Town::new().http("POST", "/", &batch).await;
    assert_eq!([&replies[0]["id"], &replies[1]["id"]], [&json!("a"), &json!(2)]);
    assert_eq!(replies[1]["result"]["status"], "healthy");
}

#[tokio::test(start_paused = true)]
async fn bad_parameters_are_named() {
    let town = Town::new();
    let ttl = to_base64(&LedgerKey::Ttl(Default::default()));
    for (method, params, message) in [
        ("getLedgerEntries", json!({ "keys": vec![""; 201] }), "key count (201) exceeds"),
        ("getLedgerEntries", json!({ "keys": ["AAAA"] }), "cannot unmarshal key value AAAA"),
        ("getLedgerEntries", json!({ "keys": [ttl] }), "ledger ttl entries cannot be queried"),
        ("getLedgerEntries", json!({ "keys": [], "xdrFormat": "json" }), "this RPC serves"),
        ("getTransaction", json!({ "hash": "abc" }), "unexpected hash length (3)"),
        ("sendTransaction", json!({ "transaction": "?" }), "invalid_xdr"),
    ] {
        let (code, said) = town.refusal(method, params).await;
        assert!(code == -32602 && said.starts_with(message), "{code} {said}");
    }
    let simulated = town.call("simulateTransaction", json!({ "transaction": "?" })).await;
    assert_eq!(simulated["error"], "Could not unmarshal transaction");
}

#[tokio::test(start_paused = true)]
async fn ledgers_come_in_pages_within_the_window() {
    let town = Town::with(|config| config.retention_ledgers = 60);
    let oldest = START - 59;
    let page = town.call("getLedgers", json!({ "startLedger": oldest })).await;
    assert_eq!(page["ledgers"].as_array().unwrap().len(), 50);
    assert_eq!(page["latestLedgerCloseTime"], EPOCH);
    assert_eq!(page["oldestLedgerCloseTime"], EPOCH - 5 * 59);

    let rest = town.call("getLedgers", json!({ "pagination": { "cursor": page["cursor"] } })).await;
    let last = &rest["ledgers"][9];
    let entry: LedgerHeaderHistoryEntry = xdr(&last["headerXdr"]);
    assert_eq!((entry.header.ledger_seq, &last["sequence"]), (START, &json!(START)));
    assert_eq!(last["ledgerCloseTime"], EPOCH.to_string());
    assert_eq!(last["hash"], town.call("getLatestLedger", json!(null)).await["id"]);

    let end = town.call("getLedgers", json!({ "pagination": { "cursor": rest["cursor"] } })).await;
    assert_eq!((&end["ledgers"], &end["cursor"]), (&json!([]), &rest["cursor"]));

    for refused in [
        json!({ "startLedger": oldest - 1 }),
        json!({ "startLedger": START + 1 }),
        json!({ "startLedger": START, "pagination": { "limit": 201 } }),
        json!({ "startLedger": START, "pagination": { "cursor": page["cursor"] } }),
    ] {
        assert_eq!(town.refusal("getLedgers", refused).await.0, -32600);
    }
}
