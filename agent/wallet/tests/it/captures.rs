//! Our readers against what the public testnet really answered.

use serde_json::{Value, json};
use stellar_xdr::{
    HostFunction, Limits, OperationBody, ReadXdr, ScAddress, SorobanCredentials,
    TransactionEnvelope, TransactionMeta, WriteXdr,
};
use stellarsight_core::{Amount, Authorization, Credentials, Network, Scheme};
use stellarsight_stellar::{Transfer, nonces_consumed};
use wiremock::{Mock, MockServer, ResponseTemplate, matchers::body_partial_json};

use crate::home::Home;

/// The payer of the fee-bumped capture, and the nonce that it used.
const PAYER: &str = "GA5ENMD2YIO5EPPB44OUH2ICEQBZCLW5SXNIFZHIP6763KYPW5MR6POE";
const NONCE: i64 = 9_144_072_573_711_089_875;

fn capture(name: &str) -> Option<Value> {
    let path = format!("{}/../../../shared/data/testnet/{name}.json", env!("CARGO_MANIFEST_DIR"));
    let text = std::fs::read_to_string(path);
    let text =
        text.inspect_err(|_| eprintln!("skipped: ../shared/data/testnet/{name}.json is absent"));
    Some(text.ok()?.parse().unwrap())
}

fn meta(capture: &Value) -> TransactionMeta {
    serde_json::from_str(&capture["result"]["resultMetaJson"].to_string()).unwrap()
}

#[test]
fn a_real_payment_has_the_known_preimage_hash() {
    let Some(capture) = capture("settled-payload") else { return };
    let payment = &capture["paymentPayload"];
    let text = |pointer| payment.pointer(pointer).unwrap().as_str().unwrap();
    let envelope =
        TransactionEnvelope::from_xdr_base64(text("/payload/transaction"), Limits::none());
    let Ok(TransactionEnvelope::Tx(envelope)) = envelope else { panic!("not a plain envelope") };
    let OperationBody::InvokeHostFunction(call) = &envelope.tx.operations[0].body else { panic!() };
    let SorobanCredentials::Address(signed) = &call.auth[0].credentials else { panic!() };
    let ScAddress::Account(payer) = signed.address.clone() else { panic!() };
    assert!(matches!(call.host_function, HostFunction::InvokeContract(_)));

    let ours = Authorization {
        network: Network::Testnet,
        credentials: Credentials::Address,
        scheme: Scheme::Exact,
        payer: payer.to_string(),
        pay_to: text("/accepted/payTo").parse().unwrap(),
        asset: text("/accepted/asset").parse().unwrap(),
        amount: Amount::new(100_000),
        nonce: signed.nonce,
        expiration_ledger: signed.signature_expiration_ledger,
    };
    assert_eq!(
        hex::encode(Transfer::of(&ours).unwrap().preimage_hash().unwrap()),
        "e3883fa9faf1db470204ed0452c87e2799853f8bad2ef4d5ac2900719aae1dc6"
    );
}

#[test]
fn real_transactions_give_up_their_nonces() {
    let other = "GCVKPS5XPNDBYYJGAZULZSXGESLWNZXBZWCXV4FNBWEQ35QODGTYQGCR";
    for (name, payer, nonces) in [
        ("plain", other, &[5_520_853_876_219_676_258][..]),
        ("plain", PAYER, &[]),
        ("fee-bump", PAYER, &[NONCE]),
        ("contract-payer", PAYER, &[]),
    ] {
        let Some(capture) = capture(&format!("get-transaction-{name}")) else { return };
        assert_eq!(nonces_consumed(&meta(&capture), &payer.parse().unwrap()), nonces, "{name}");
    }
}

/// The nonce has lapsed, so the wallet must go through a real page of events to the real meta.
#[tokio::test]
async fn a_lapsed_payment_is_traced_through_real_answers() {
    let (Some(events), Some(mut ours), Some(mut other)) = (
        capture("get-events"),
        capture("get-transaction-fee-bump"),
        capture("get-transaction-plain"),
    ) else {
        return;
    };
    // The captures were requested as JSON; the wallet asks for base64.
    for answer in [&mut ours, &mut other] {
        answer["result"]["resultMetaXdr"] =
            meta(answer).to_xdr_base64(Limits::none()).unwrap().into();
    }
    let hash = ours["result"]["txHash"].clone();
    let rpc = MockServer::start().await;
    for (call, answer) in [
        (
            json!({"method": "getNetwork"}),
            json!({"result": {"passphrase": Network::Testnet.passphrase()}}),
        ),
        (
            json!({"method": "getLedgerEntries"}),
            json!({"result": {"entries": null, "latestLedger": 4_125_114}}),
        ),
        (json!({"method": "getHealth"}), events.clone()),
        (
            json!({"method": "getLedgers"}),
            json!({"result": {"ledgers": [{"sequence": 4_124_900, "ledgerCloseTime": "2"}]}}),
        ),
        (json!({"method": "getEvents"}), events),
        (json!({"method": "getTransaction", "params": {"hash": hash}}), ours),
        (json!({"method": "getTransaction"}), other),
    ] {
        let answer = ResponseTemplate::new(200).set_body_json(answer);
        Mock::given(body_partial_json(call)).respond_with(answer).mount(&rpc).await;
    }

    let home = Home::in_format_1(&format!(
        "UPDATE purse SET payer = '{PAYER}';
         UPDATE payment SET nonce = {NONCE}, first_ledger = 4124900, last_ledger = 4124910 WHERE tracing"
    ));
    let wallet = home.wallet(&rpc.uri(), PAYER);
    wallet.reconcile().await.unwrap();
    let newest = wallet.payments(&Default::default()).await.unwrap().remove(0);
    assert_eq!(json!([newest.money, newest.tx_hash]), json!(["moved", hash]));
}
