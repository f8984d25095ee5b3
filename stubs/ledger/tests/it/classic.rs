//! From nothing to a paid asset, by transactions alone.

use stellar_xdr::Operation;
use stellarsight_stub_ledger::{Closing, Trustline};
use stellarsight_stub_wire::stellar::{
    Asset, Authorization, Keypair,
    transaction::{change_trust, create_account, deploy_asset, operation, payment},
};

use crate::support::{FUNDS, PRICE, START, Town, XLM, failure_of};

#[tokio::test(start_paused = true)]
async fn anyone_can_fund_an_issuer_issue_an_asset_and_deploy_its_contract() {
    let town = Town::with(|config| config.closing = Closing::EveryFiveSeconds);
    let (issuer, seller) = (Keypair::named("issuer"), Keypair::named("seller"));
    let asset = Asset::issued("LONGERCODE", &issuer.address()).unwrap();
    let trusts = |holder: &Keypair| Operation {
        source_account: Some(holder.account_id().into()),
        ..change_trust(&asset, i64::MAX)
    };

    let (status, gift) =
        town.http("GET", &format!("/friendbot?addr={}", issuer.address()), "").await;
    assert_eq!((status.as_u16(), gift["ledger"].as_u64()), (200, Some(u64::from(START) + 1)));
    let issue =
        vec![trusts(&town.payer), trusts(&seller), payment(town.payer.account_id(), &asset, 500)];
    town.rpc.execute(&town.network, &issuer, &[&town.payer, &seller], issue).await.unwrap();
    let deploy = operation(stellar_xdr::OperationBody::InvokeHostFunction(deploy_asset(&asset)));
    town.rpc.execute(&town.network, &issuer, &[], vec![deploy]).await.unwrap();
    let contract = town.network.contract_address(&asset);
    town.settle(Authorization { asset: &contract, ..town.authorization() }).await;
    town.ledger.advance(1);

    assert_eq!(town.ledger.balance(&town.seller, &asset), Some(PRICE));
    let moved =
        town.ledger.transfers().into_iter().skip(1).map(|it| (it.from, it.amount, it.nonce));
    assert_eq!(
        Vec::from_iter(moved),
        [(issuer.address(), 500, None), (town.payer.address(), PRICE, Some(1))]
    );
}

#[tokio::test(start_paused = true)]
async fn friendbot_tops_up_once_and_refuses_a_bad_address() {
    let town = Town::new();
    let path = format!("/friendbot?addr={}", town.seller);
    assert_eq!(town.http("POST", &path, "").await.0, 200);
    assert_eq!(town.ledger.balance(&town.seller, &Asset::Native), Some(11_000 * XLM));
    let (status, problem) = town.http("GET", &path, "").await;
    assert_eq!(status, 400);
    assert_eq!(problem["detail"], "account already funded to starting balance");
    assert_eq!(town.http("GET", "/friendbot?addr=nobody", "").await.0, 400);
}

#[tokio::test(start_paused = true)]
async fn a_failed_operation_names_its_cause_and_undoes_the_others() {
    let town = Town::new();
    let [seller, sponsor, stranger] = ["seller", "sponsor", "stranger"].map(Keypair::named);
    let unissued = Asset::issued("NONE", &stranger.address()).unwrap();
    let pay = |to: &Keypair, asset: &Asset, amount| payment(to.account_id(), asset, amount);
    for (failing, cause) in [
        (pay(&seller, &town.usdc, FUNDS as i64), "Payment(Underfunded)"),
        (pay(&seller, &Asset::Native, 999 * XLM as i64), "Payment(Underfunded)"),
        (pay(&sponsor, &town.usdc, 1), "Payment(NoTrust)"),
        (pay(&stranger, &town.usdc, 1), "Payment(NoDestination)"),
        (pay(&seller, &town.usdc, 0), "Payment(Malformed)"),
        (change_trust(&unissued, 1), "ChangeTrust(NoIssuer)"),
        (change_trust(&town.usdc, 0), "ChangeTrust(InvalidLimit)"),
        (change_trust(&Asset::Native, 1), "ChangeTrust(Malformed)"),
        (create_account(seller.account_id(), XLM as i64), "CreateAccount(AlreadyExist)"),
        (create_account(stranger.account_id(), 1), "CreateAccount(LowReserve)"),
        (operation(stellar_xdr::OperationBody::Inflation), "OpNotSupported"),
    ] {
        let tx = town.next_of(&town.payer, vec![pay(&seller, &town.usdc, 1), failing]).await;
        assert_eq!(failure_of(&town.submit(&town.envelope(tx, &town.payer)).await), cause);
    }
    assert_eq!((town.earned(), town.ledger.transfers()), (0, vec![]));
}

#[tokio::test(start_paused = true)]
async fn a_trustline_takes_a_reserve_and_gives_it_back() {
    let town = Town::new();
    let (payer, sxt) = (&town.payer, Asset::sxt());
    town.trust(&payer.address(), Trustline::holding(0));
    town.ledger.create_account(&payer.address(), 17 * XLM / 10).unwrap();

    let tx = town.next_of(payer, vec![change_trust(&sxt, 1)]).await;
    assert_eq!(
        failure_of(&town.submit(&town.envelope(tx, payer)).await),
        "ChangeTrust(LowReserve)"
    );
    let swap = vec![change_trust(&town.usdc, 0), change_trust(&sxt, 1)];
    town.rpc.execute(&town.network, payer, &[], swap).await.unwrap();
    let holdings = [&town.usdc, &sxt].map(|asset| town.ledger.balance(&payer.address(), asset));
    assert_eq!(holdings, [None, Some(0)]);
}
