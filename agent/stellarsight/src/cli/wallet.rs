//! `wallet`: from no key to an account that is ready to pay.

use std::io;

use serde::Serialize;
use stellarsight_wallet::{
    AccountStatus, Amount, Asset, Balance, Funding, Holding, LocalKey, Network, Rejection, Signer,
};

use super::{
    Exit, args,
    page::{Page, accent, caution, good, or_blank, plain, strong},
    session::{Session, View},
    terminal,
};

/// The result of `wallet new`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct NewKey {
    ok: bool,
    done: &'static str,
    address: String,
    key_file: String,
    next: &'static str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
}

/// The result of the other commands: what was done, and the account after it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Status {
    ok: bool,
    done: Option<&'static str>,
    tx_hash: Option<String>,
    address: String,
    network: Network,
    xlm: Option<String>,
    balances: Vec<Held>,
    next: Option<String>,
}

#[derive(Serialize)]
struct Held {
    code: String,
    asset: String,
    state: &'static str,
    amount: Option<Amount>,
    whole: Option<String>,
}

pub(super) async fn run(session: &Session, command: args::Wallet) -> io::Result<Exit> {
    if let args::Wallet::New = command {
        return session.print(new_key(session), Exit::NeedsAttention);
    }
    let status = perform(session, command).await;
    terminal::status("");
    session.print(status, Exit::NeedsAttention)
}

async fn perform(session: &Session, command: args::Wallet) -> Result<Status, Rejection> {
    let wallet = session.agent.wallet()?;
    let (done, tx_hash) = match command {
        args::Wallet::New | args::Wallet::Balance => (None, None),
        args::Wallet::Fund => {
            terminal::status("Asking Friendbot");
            match wallet.fund().await? {
                Funding::Funded => {
                    (Some("Friendbot created the account. It gives XLM only."), None)
                }
                _ => (Some("The account exists already."), None),
            }
        }
        args::Wallet::Trust { asset } => {
            terminal::status("Waiting for the ledger");
            match wallet.trust(&asset).await? {
                Some(hash) => (Some("The trustline is added."), Some(hash)),
                None => (Some("The account can hold this asset already."), None),
            }
        }
    };
    let (account, network) = (wallet.account().await?, wallet.policy().network);
    Ok(Status {
        ok: true,
        done,
        tx_hash,
        network,
        xlm: account.xlm.map(|stroops| stroops.to_whole(Asset::CLASSIC_DECIMALS)),
        balances: account.balances.iter().map(Held::of).collect(),
        next: next_step(&account, network),
        address: account.address,
    })
}

fn new_key(session: &Session) -> Result<NewKey, Rejection> {
    let env = session.env.as_ref().map_err(Clone::clone)?;
    let path = env.key_file()?;
    let key = LocalKey::create(&path)?;
    let network = stellarsight_wallet::settings::network(env).unwrap_or(Network::Testnet);
    let overridden = "PAYER_SECRET is set, and wins over this file. Unset it.";
    Ok(NewKey {
        ok: true,
        done: "A new key is written. Back the file up: there is no other copy.",
        address: key.address(),
        key_file: path.display().to_string(),
        next: how_to_create_account(network),
        warnings: env.get("PAYER_SECRET").map(|_| overridden.into()).into_iter().collect(),
    })
}

impl Held {
    fn of(Balance { asset, holding, .. }: &Balance) -> Self {
        let (state, amount) = match holding {
            Holding::Balance(amount) => ("ready", Some(*amount)),
            Holding::NoTrustline => ("no trustline", None),
            Holding::NoAccount => ("no account", None),
            _ => ("not on this network", None),
        };
        let whole = amount.map(|amount| amount.to_whole(asset.decimals));
        Self { code: asset.code.clone(), asset: asset.contract.clone(), state, amount, whole }
    }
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
    if account.key_fault.is_some() {
        return Some("use another account: this one's own key cannot sign for it alone".into());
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

impl View for NewKey {
    fn page(&self) -> Page {
        let mut page = Page::default();
        page.line([good(self.done)])
            .blank()
            .field("address", [strong(&self.address)])
            .field("key file", [plain(&self.key_file)])
            .blank()
            .line([accent("next: "), plain(self.next)]);
        page
    }

    fn warnings(&self) -> &[String] {
        &self.warnings
    }
}

impl View for Status {
    fn page(&self) -> Page {
        let mut page = Page::default();
        if let Some(done) = self.done {
            page.line([good(done)]).blank();
        }
        page.field("tx", [plain(or_blank(self.tx_hash.as_ref()))])
            .field("address", [strong(&self.address)])
            .field("network", [plain(self.network)])
            .field("XLM", [plain(or_blank(self.xlm.as_ref()))]);
        for held in self.balances.iter().filter(|held| held.code != "XLM") {
            page.field(
                &held.code,
                [held.whole.as_ref().map_or_else(|| caution(held.state), plain)],
            );
        }
        if let Some(next) = &self.next {
            page.blank().line([accent("next: "), plain(next)]);
        }
        page
    }
}
