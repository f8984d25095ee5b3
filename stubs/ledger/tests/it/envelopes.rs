//! What stellar-core would decide about the transaction around a payment.

use serde_json::json;
use stellar_xdr::{
    InnerTransactionResultResult, Preconditions, SorobanTransactionData, TimeBounds, Transaction,
    TransactionEnvelope, TransactionExt, TransactionResult, TransactionResultResult as Outcome,
};
use stellarsight_stub_wire::stellar::{Asset, Keypair, Network, rpc::Submission, transaction};

use crate::support::{EPOCH, PRICE, Town, XLM, failure_of, result_of, xdr};

fn declared(tx: &mut Transaction) -> &mut SorobanTransactionData {
    let TransactionExt::V1(declared) = &mut tx.ext else { panic!("no Soroban data") };
    declared
}

fn valid_between(min_time: u64, max_time: u64) -> Preconditions {
    Preconditions::Time(TimeBounds { min_time: min_time.into(), max_time: max_time.into() })
}

type Edit = fn(&mut Transaction);

#[tokio::test(start_paused = true)]
async fn a_bad_transaction_is_kept_out_and_costs_nothing() {
    let town = Town::new();
    let good = town.sponsored(&town.signed(town.authorization())).await;
    let faults: [(Edit, Outcome); 9] = [
        (|tx| tx.seq_num.0 += 1, Outcome::TxBadSeq),
        (|tx| tx.seq_num.0 -= 1, Outcome::TxBadSeq),
        (|tx| tx.fee -= 1, Outcome::TxInsufficientFee),
        (|tx| tx.ext = TransactionExt::V0, Outcome::TxMalformed),
        (|tx| declared(tx).resource_fee = 10, Outcome::TxSorobanInvalid),
        (|tx| tx.cond = valid_between(0, EPOCH - 1), Outcome::TxTooLate),
        (|tx| tx.cond = valid_between(EPOCH + 1, 0), Outcome::TxTooEarly),
        (|tx| tx.operations = Default::default(), Outcome::TxMissingOperation),
        (|tx| tx.source_account = Default::default(), Outcome::TxNoAccount),
    ];
    for (spoil, expected) in faults {
        let mut tx = good.clone();
        spoil(&mut tx);
        assert_eq!(
            town.send(&town.envelope(tx, &town.sponsor)).await,
            Submission::Refused(expected)
        );
    }
    assert_eq!(town.ledger.balance(&town.sponsor.address(), &Asset::Native), Some(1_000 * XLM));

    town.ledger.create_account(&town.sponsor.address(), XLM).unwrap();
    let broke = town.send(&town.envelope(good, &town.sponsor)).await;
    assert_eq!(broke, Submission::Refused(Outcome::TxInsufficientBalance));
}

#[tokio::test(start_paused = true)]
async fn an_envelope_needs_its_sources_signature_and_no_other() {
    let town = Town::new();
    let tx = town.sponsored(&town.signed(town.authorization())).await;
    for (signers, network, expected) in [
        (vec![], Network::testnet(), Outcome::TxBadAuth),
        (vec![&town.payer], Network::testnet(), Outcome::TxBadAuth),
        (vec![&town.sponsor], Network::pubnet(), Outcome::TxBadAuth),
        (vec![&town.sponsor, &town.payer], Network::testnet(), Outcome::TxBadAuthExtra),
    ] {
        let envelope = TransactionEnvelope::Tx(transaction::sign(tx.clone(), &signers, &network));
        assert_eq!(town.send(&envelope).await, Submission::Refused(expected));
    }
}

#[tokio::test(start_paused = true)]
async fn too_few_resources_fail_on_the_ledger_and_leave_the_nonce_unused() {
    let town = Town::new();
    let authorization = town.authorization();
    let faults: [(Edit, &str); 4] = [
        (|tx| declared(tx).resources.instructions = 1_000, "ResourceLimitExceeded"),
        (|tx| declared(tx).resources.disk_read_bytes = 1, "ResourceLimitExceeded"),
        (|tx| declared(tx).resources.write_bytes = 1, "ResourceLimitExceeded"),
        (|tx| declared(tx).resources.footprint.read_write = Default::default(), "Trapped"),
    ];
    for (spoil, expected) in faults {
        let mut tx = town.sponsored(&town.signed(authorization)).await;
        spoil(&mut tx);
        let found = town.submit(&town.envelope(tx, &town.sponsor)).await;
        assert_eq!(failure_of(&found), format!("InvokeHostFunction({expected})"));
    }
    assert_eq!(town.earned(), 0);
    assert_eq!(town.settle(authorization).await["status"], "SUCCESS");
}

#[tokio::test(start_paused = true)]
async fn a_fee_bump_is_paid_by_its_sponsor_and_found_by_either_hash() {
    let town = Town::new();
    let patron = Keypair::named("patron");
    town.ledger.create_account(&patron.address(), 10 * XLM).unwrap();
    let tx = town.sponsored(&town.signed(town.authorization())).await;
    let inner = transaction::sign(tx, &[&town.sponsor], &town.network);
    let bump = transaction::fee_bump(inner.clone(), &patron, &town.network);

    let forged = transaction::fee_bump(inner.clone(), &patron, &Network::pubnet());
    assert_eq!(town.send(&forged).await, Submission::Refused(Outcome::TxBadAuth));
    let found = town.submit(&bump).await;

    assert_eq!(found["feeBump"], json!(true));
    assert!(matches!(result_of(&found), Outcome::TxFeeBumpInnerSuccess(_)));
    let by_inner_hash = town.lookup(&TransactionEnvelope::Tx(inner)).await;
    assert_eq!(by_inner_hash["envelopeXdr"], found["envelopeXdr"]);
    let charged = i128::from(xdr::<TransactionResult>(&found["resultXdr"]).fee_charged);
    let lumens = |key: &Keypair| town.ledger.balance(&key.address(), &Asset::Native).unwrap();
    // The public testnet charged 23,073 for such a transaction.
    assert!((22_500..23_500).contains(&charged), "{charged}");
    assert_eq!([lumens(&patron), lumens(&town.sponsor)], [10 * XLM - charged, 1_000 * XLM]);
    assert_eq!(town.earned(), PRICE);

    let Submission::Refused(Outcome::TxFeeBumpInnerFailed(again)) = town.send(&bump).await else {
        panic!("a second submission was taken");
    };
    assert_eq!(again.result.result, InnerTransactionResultResult::TxBadSeq);
}
