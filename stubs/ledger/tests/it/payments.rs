//! What the host decides about an authorized transfer.

use serde_json::json;
use stellar_xdr::{
    ContractId, LedgerEntryChange, LedgerEntryData, ScVal, SorobanAuthorizationEntry,
    SorobanCredentials, TransactionEnvelope, TransactionMeta,
};
use stellarsight_stub_ledger::{SetupError, Transfer, Trustline};
use stellarsight_stub_wire::stellar::{
    Asset, Authorization, Credentials, Keypair, Network, to_base64,
};

use crate::support::{FUNDS, PRICE, START, Town, failure_of, xdr};

async fn simulation_error(town: &Town, authorization: Authorization<'_>) -> String {
    let answer = town.simulate(&town.signed(authorization)).await;
    answer["error"].as_str().expect("a failed simulation").to_owned()
}

#[tokio::test(start_paused = true)]
async fn the_published_assets_are_at_their_real_contract_ids() {
    let (testnet, pubnet) = (Town::new(), Town::with(|config| config.network = Network::pubnet()));
    for (town, asset, id) in [
        (&testnet, &testnet.usdc, "CBIELTK6YBZJU5UP2WWQEUCYKLPU6AUNZ2BQ4WWFEIE3USCIHMXQDAMA"),
        (&testnet, &Asset::sxt(), "CAYCPWN5YZEHKPGZOXGU3O7R2Q5H7LT7SZ45YIO26VMFM47VBUHOGPO2"),
        (&testnet, &Asset::Native, "CDLZFC3SYJYDZT7K67VZ75HPJVIEUVNIXF47ZG2FB2RMQQVU2HHGCYSC"),
        (&pubnet, &pubnet.usdc, "CCW67TSZV3SSS2HXMBQ5JFGCKJNXKZM7UQUWUZPUTHXSTZLEO7SJMI75"),
    ] {
        if *asset != Asset::Native {
            town.ledger.set_trustline(&town.seller, asset, Trustline::holding(0)).unwrap();
            town.ledger
                .set_trustline(&town.payer.address(), asset, Trustline::holding(PRICE))
                .unwrap();
        }
        let before = town.ledger.balance(&town.seller, asset).unwrap();
        town.settle(Authorization { asset: id, ..town.authorization() }).await;
        assert_eq!(town.ledger.balance(&town.seller, asset), Some(before + PRICE), "{asset}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_payment_leaves_its_nonce_in_the_meta_the_state_and_the_audit_log() {
    let town = Town::new();
    let found = town.settle(Authorization { nonce: 77, ..town.authorization() }).await;

    assert_eq!((&found["status"], &found["ledger"]), (&json!("SUCCESS"), &json!(START)));
    assert_eq!(town.ledger.balance(&town.payer.address(), &town.usdc), Some(FUNDS - PRICE));
    let TransactionMeta::V4(meta) = xdr(&found["resultMetaXdr"]) else { panic!("not V4") };
    let changes = meta.operations[0].changes.iter().map(|change| match change {
        LedgerEntryChange::Created(entry) => match &entry.data {
            LedgerEntryData::ContractData(data) => format!("created {:?}", data.key),
            other => format!("created {}", other.name()),
        },
        other => other.name().to_owned(),
    });
    let nonce = "created LedgerKeyNonce(ScNonceKey { nonce: 77 })";
    assert_eq!(
        Vec::from_iter(changes),
        ["State", "Updated", "State", "Updated", nonce, "created Ttl"]
    );
    assert_eq!(town.nonce_entries(77).await[0]["lastModifiedLedgerSeq"], START);
    let transfers = town.ledger.transfers();
    let expected = Transfer {
        from: town.payer.address(),
        to: town.seller.clone(),
        asset: town.contract.clone(),
        amount: PRICE,
        nonce: Some(77),
        hash: found["txHash"].as_str().unwrap().to_owned(),
        ledger: START,
        time: std::time::UNIX_EPOCH + std::time::Duration::from_secs(crate::support::EPOCH),
    };
    assert_eq!(transfers, [expected]);
    assert_eq!(town.ledger.transfers_from(1), []);
}

#[tokio::test(start_paused = true)]
async fn a_transfer_costs_less_than_the_official_facilitators_ceiling() {
    let town = Town::new();
    for _ in 0..2 {
        let answer = town.simulate(&town.signed(town.authorization())).await;
        let fee: i64 = answer["minResourceFee"].as_str().unwrap().parse().unwrap();
        assert!((10_000..50_000).contains(&fee), "{fee}");
        town.ledger.advance(10_000_000);
    }
}

#[tokio::test(start_paused = true)]
async fn a_replay_fails_in_simulation_and_on_the_ledger() {
    let town = Town::new();
    let authorization = town.authorization();
    let mut again = town.sponsored(&town.signed(authorization)).await;
    again.seq_num.0 += 1;
    town.settle(authorization).await;

    let error = simulation_error(&town, authorization).await;
    assert!(error.starts_with("HostError: Error(Auth, ExistingValue)"), "{error}");
    assert!(error.contains("nonce already exists for address"), "{error}");
    let found = town.submit(&town.envelope(again, &town.sponsor)).await;
    assert_eq!(failure_of(&found), "InvokeHostFunction(Trapped)");
    assert!(found["diagnosticEventsXdr"].is_array());
    assert_eq!(town.earned(), PRICE);
}

#[tokio::test(start_paused = true)]
async fn each_lack_of_funds_or_trust_has_the_hosts_own_error() {
    let frozen = Trustline { authorized: false, ..Trustline::holding(FUNDS) };
    let full = Trustline { limit: 5, ..Trustline::holding(5) };
    let (payer, seller) = (Keypair::named("payer").address(), Keypair::named("seller").address());
    for (holder, line, expected) in [
        (&payer, Some(Trustline::holding(PRICE - 1)), "#10"),
        (&seller, Some(full), "#10"),
        (&payer, Some(frozen), "#11"),
        (&payer, None, "#13"),
        (&seller, None, "#13"),
    ] {
        let town = Town::new();
        match line {
            Some(line) => town.trust(holder, line),
            None => town.ledger.remove_trustline(holder, &town.usdc).unwrap(),
        }
        let error = simulation_error(&town, town.authorization()).await;
        assert!(error.starts_with(&format!("HostError: Error(Contract, {expected})")), "{error}");
        let names_holder = format!("\"trustline entry is missing for account\", {holder}");
        assert_eq!(error.contains(&names_holder), line.is_none(), "{error}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_signature_for_another_network_is_refused() {
    let town = Town::new();
    let foreign =
        town.authorization().transaction(&town.payer, &Network::pubnet(), Credentials::Address);
    let answer = town.simulate(&foreign.unwrap()).await;
    assert!(answer["error"].as_str().unwrap().contains("failed account authentication"));
}

#[tokio::test(start_paused = true)]
async fn address_v2_credentials_settle() {
    let town = Town::new();
    let tx = town.authorization().transaction(&town.payer, &town.network, Credentials::AddressV2);
    town.submit(&town.envelope(town.sponsored(&tx.unwrap()).await, &town.sponsor)).await;
    assert_eq!(town.earned(), PRICE);
}

#[tokio::test(start_paused = true)]
async fn recording_draws_a_fresh_nonce_and_the_credentials_asked_for() {
    let town = Town::new();
    let mut unsigned = town.signed(town.authorization());
    for operation in unsigned.operations.iter_mut() {
        if let stellar_xdr::OperationBody::InvokeHostFunction(call) = &mut operation.body {
            call.auth = Default::default();
        }
    }
    let transaction = to_base64(&TransactionEnvelope::from(unsigned));
    let record = async |upgraded: bool| {
        let params = json!({ "transaction": transaction, "useUpgradedAuth": upgraded });
        let answer = town.call("simulateTransaction", params).await;
        xdr::<SorobanAuthorizationEntry>(&answer["results"][0]["auth"][0]).credentials
    };
    match [record(false).await, record(false).await, record(true).await] {
        [
            SorobanCredentials::Address(first),
            SorobanCredentials::Address(second),
            SorobanCredentials::AddressV2(_),
        ] => {
            assert_ne!(first.nonce, second.nonce);
            assert_eq!(first.signature, ScVal::Void);
        }
        other => panic!("{other:?}"),
    }
}

#[tokio::test(start_paused = true)]
async fn a_repeated_simulation_sees_what_changed_in_between() {
    let town = Town::new();
    let tx = town.signed(town.authorization());
    assert_eq!(town.simulate(&tx).await["error"], json!(null));
    town.trust(&town.payer.address(), Trustline::holding(0));
    assert!(town.simulate(&tx).await["error"].is_string());
}

#[tokio::test(start_paused = true)]
async fn contracts_and_issuers_can_be_paid() {
    let town = Town::new();
    let (contract, issuer) =
        (ContractId([7; 32].into()).to_string(), town.usdc.issuer().unwrap().to_string());
    for to in [&contract, &issuer] {
        town.settle(Authorization { to, ..town.authorization() }).await;
    }
    assert_eq!(town.ledger.balance(&contract, &town.usdc), Some(PRICE));
    assert_eq!(
        Vec::from_iter(town.ledger.transfers().into_iter().map(|t| t.to)),
        [contract, issuer]
    );
}

#[tokio::test(start_paused = true)]
async fn an_impossible_set_up_is_named() {
    let town = Town::new();
    let (stranger, set) = (Keypair::named("stranger").address(), Trustline::holding);
    let refusal = |holder: &str, asset, line| town.ledger.set_trustline(holder, asset, line).err();
    assert_eq!(refusal(&stranger, &town.usdc, set(1)), Some(SetupError::NoAccount(stranger)));
    assert_eq!(refusal(&town.seller, &town.usdc, set(-1)), Some(SetupError::OutOfRange(-1)));
    assert_eq!(refusal(&town.seller, &Asset::Native, set(1)), Some(SetupError::NativeTrustline));
    assert_eq!(
        refusal(&town.seller, &town.usdc, Trustline { limit: 1, ..set(2) }),
        Some(SetupError::OverLimit { balance: 2, limit: 1 })
    );
    let malformed = refusal("GABC", &town.usdc, set(1)).unwrap();
    assert_eq!(malformed.to_string(), "\"GABC\" is not a G… address");
}
