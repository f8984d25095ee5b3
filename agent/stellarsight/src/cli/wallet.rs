//! `wallet`: from no key to an account that is ready to pay.

use std::io;

use serde_json::{Value, json};
use stellarsight_wallet::{
    AccountStatus, Amount, Balance, Funding, Holding, LocalKey, Network, Rejection, Signer, Wallet,
};
use stellarsight_x402::Asset;

use super::{
    Exit, args,
    page::{Page, accent, caution, each, good, plain, shown, strong},
    session::Session,
    terminal,
};
use crate::tools::rejected;

pub(super) async fn run(session: &Session, command: args::Wallet) -> io::Result<Exit> {
    let result = perform(session, command).await.unwrap_or_else(|rejection| rejected(&rejection));
    terminal::status("");
    session.show(&result, page, Exit::NeedsAttention)
}

async fn perform(session: &Session, command: args::Wallet) -> Result<Value, Rejection> {
    let wallet = session.agent.wallet();
    let done = match command {
        args::Wallet::New => return new_key(session),
        args::Wallet::Balance => json!({}),
        args::Wallet::Fund => {
            terminal::status("Asking Friendbot");
            json!({"done": match wallet.clone()?.fund().await? {
                Funding::Funded => "Friendbot created the account. It gives XLM only.",
                Funding::AlreadyFunded => "The account exists already.",
            }})
        }
        args::Wallet::Trust { asset } => {
            terminal::status("Waiting for the ledger");
            match wallet.clone()?.trust(&asset).await? {
                Some(hash) => json!({"done": "The trustline is added.", "txHash": hash}),
                None => json!({"done": "The account can hold this asset already."}),
            }
        }
    };
    status(wallet?, done).await
}

fn new_key(session: &Session) -> Result<Value, Rejection> {
    let env = session.env.as_ref().map_err(Clone::clone)?;
    let path = env.key_file()?;
    let key = LocalKey::create(&path)?;
    let network = stellarsight_wallet::settings::network(env).unwrap_or(Network::Testnet);
    let mut result = json!({
        "ok": true,
        "done": "A new key is written. Back the file up: there is no other copy.",
        "address": key.address(),
        "keyFile": path.display().to_string(),
        "next": how_to_create_account(network),
    });
    if env.get("PAYER_SECRET").is_some() {
        result["warnings"] = json!(["PAYER_SECRET is set, and wins over this file. Unset it."]);
    }
    Ok(result)
}

async fn status(wallet: &Wallet, done: Value) -> Result<Value, Rejection> {
    let (account, network) = (wallet.account().await?, wallet.policy().network);
    let balance = |Balance { asset, holding }: &Balance| {
        let (state, amount) = match holding {
            Holding::Balance(amount) => ("ready", Some(*amount)),
            Holding::NoTrustline => ("no trustline", None),
            Holding::NoAccount => ("no account", None),
            Holding::NotDeployed => ("not on this network", None),
        };
        let whole = amount.map(|amount| amount.to_whole(asset.decimals));
        json!({"code": asset.code, "asset": asset.contract, "state": state, "amount": amount, "whole": whole})
    };
    Ok(json!({
        "ok": true,
        "done": done["done"],
        "txHash": done["txHash"],
        "address": account.address,
        "network": network,
        "xlm": account.xlm.map(|stroops| stroops.to_whole(Asset::CLASSIC_DECIMALS)),
        "balances": account.balances.iter().map(balance).collect::<Value>(),
        "next": next_step(&account, network),
    }))
}

pub(super) fn is_funded(balance: &Balance) -> bool {
    matches!(balance.holding, Holding::Balance(amount) if amount > Amount::ZERO)
}

pub(super) fn can_hold(balance: &Balance) -> bool {
    matches!(balance.holding, Holding::Balance(_))
}

/// What stands between the account and its first payment, if anything does.
pub(super) fn next_step(account: &AccountStatus, network: Network) -> Option<String> {
    let balances = || account.balances.iter();
    if account.xlm.is_none() {
        return Some(how_to_create_account(network).into());
    }
    if balances().any(is_funded) {
        return None;
    }
    if let Some(Balance { asset, .. }) = balances().find(|balance| can_hold(balance)) {
        let is_testnet_usdc = Asset::well_known(Network::Testnet, "USDC").as_ref() == Some(asset);
        return Some(match is_testnet_usdc {
            true => {
                "get testnet USDC at https://faucet.circle.com, for Stellar and this address".into()
            }
            false => format!("send {} to this address", asset.code),
        });
    }
    Some(match balances().find(|balance| balance.holding == Holding::NoTrustline) {
        Some(balance) => format!("run `stellarsight wallet trust {}`", balance.asset.code),
        None => "set STELLARSIGHT_ASSETS to a token that is on this network".into(),
    })
}

fn how_to_create_account(network: Network) -> &'static str {
    match network {
        Network::Testnet => "run `stellarsight wallet fund`",
        Network::Pubnet => {
            "send 2 XLM to this address, for the account's and a trustline's reserve"
        }
    }
}

fn page(result: &Value) -> Page {
    let mut page = Page::default();
    if let Some(done) = result["done"].as_str() {
        page.line([good(done)]).blank();
    }
    page.field("tx", [plain(shown(&result["txHash"]))])
        .field("address", [strong(shown(&result["address"]))])
        .field("key file", [plain(shown(&result["keyFile"]))])
        .field("network", [plain(shown(&result["network"]))])
        .field("XLM", [plain(shown(&result["xlm"]))]);
    for balance in each(&result["balances"]).iter().filter(|balance| balance["code"] != "XLM") {
        let holding =
            balance["whole"].as_str().map_or_else(|| caution(shown(&balance["state"])), plain);
        page.field(&shown(&balance["code"]), [holding]);
    }
    if let Some(next) = result["next"].as_str() {
        page.blank().line([accent("next: "), plain(next)]);
    }
    page
}
