//! A world's accounts and assets, by the names that a scenario gives them.

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;
use stellar_xdr::{MuxedAccount, MuxedAccountMed25519};
use stellarsight_stub_wire::stellar::Asset;

use super::{PAYEE, PAYER, World};
use crate::{
    record::Names,
    scenario::{Holding, Holdings, Money, Setup},
};

const PAYER_HOLDS: &str = "1 USDC";
/// The id inside `{muxed.NAME}`.
const MUXED_ID: u64 = 7;

#[derive(Default)]
pub(super) struct Cast {
    /// Addresses by name, on the ledger or not.
    addresses: IndexMap<String, String>,
    /// The accounts on the ledger.
    accounts: IndexMap<String, Account>,
    assets: IndexMap<String, (Asset, String)>,
}

#[derive(Default)]
struct Account {
    trustlines: IndexSet<String>,
    /// The scenario has said what it holds, so it gains no trustline by being named in an offer.
    is_stated: bool,
}

impl World {
    pub(super) async fn open_accounts(&self, setup: &Setup) -> Result<(), String> {
        self.asset("USDC").await?;
        if setup.holdings().all(|(name, _)| name != PAYER) {
            self.set_holdings(PAYER, &PAYER_HOLDS.parse()?).await?;
        }
        self.let_receive(PAYEE, "USDC").await
    }

    /// The address of an account, whether or not it exists.
    pub fn address(&self, name: &str) -> String {
        let addresses = &mut self.cast.lock().addresses;
        addresses.entry(name.to_owned()).or_insert_with(|| self.chain.key(name).address()).clone()
    }

    /// An asset and its contract, issued now if it is new.
    pub async fn asset(&self, name: &str) -> Result<(Asset, String), String> {
        if let Some(known) = self.cast.lock().assets.get(name) {
            return Ok(known.clone());
        }
        let asset = self.chain.asset(name).await?;
        let entry = (asset.clone(), self.chain.network().contract_address(&asset));
        self.cast.lock().assets.insert(name.to_owned(), entry.clone());
        Ok(entry)
    }

    /// In atomic units; `None` without a trustline.
    pub async fn balance(&self, account: &str, asset: &str) -> Result<Option<i128>, String> {
        self.chain.balance(&self.address(account), &self.asset(asset).await?.0).await
    }

    /// Creates the account if it is new. It then has no trustline.
    pub async fn open_account(&self, name: &str) -> Result<(), String> {
        self.address(name);
        if !self.cast.lock().accounts.contains_key(name) {
            self.chain.open_account(name).await?;
            self.cast.lock().accounts.insert(name.to_owned(), Account::default());
        }
        Ok(())
    }

    /// Gives an account these trustlines, and no others.
    pub(super) async fn set_holdings(&self, name: &str, holdings: &Holdings) -> Result<(), String> {
        self.open_account(name).await?;
        let trustlines: IndexSet<_> =
            holdings.0.iter().map(|holding| holding.money.asset.clone()).collect();
        let stated = Account { trustlines: trustlines.clone(), is_stated: true };
        let before = self.cast.lock().accounts.insert(name.to_owned(), stated).unwrap_or_default();
        for asset in trustlines.union(&before.trustlines) {
            let holding = holdings.0.iter().find(|holding| holding.money.asset == *asset);
            self.chain.hold(name, &self.asset(asset).await?.0, holding).await?;
        }
        Ok(())
    }

    /// Gives a payee an empty trustline, unless the scenario has said what it holds.
    pub(super) async fn let_receive(&self, name: &str, asset: &str) -> Result<(), String> {
        self.open_account(name).await?;
        let is_new = {
            let account = &mut self.cast.lock().accounts[name];
            !account.is_stated && asset != "XLM" && account.trustlines.insert(asset.to_owned())
        };
        if is_new {
            let empty = Holding {
                money: Money { atomic: 0, asset: asset.to_owned() },
                frozen: false,
                full: false,
            };
            self.chain.hold(name, &self.asset(asset).await?.0, Some(&empty)).await?;
        }
        Ok(())
    }

    /// The value of a placeholder that names a part of the world.
    pub fn lookup(&self, placeholder: &str) -> Result<Value, String> {
        let value = match placeholder.split_once('.').unwrap_or((placeholder, "")) {
            ("home", "") => Some(self.home.path().display().to_string()),
            ("network", "") => Some(self.chain.network().id.clone()),
            (server, "") => self.url(server),
            ("account", name) => Some(self.address(name)),
            ("secret", name) => Some(self.chain.key(name).secret()),
            ("asset", name) => {
                self.cast.lock().assets.get(name).map(|(_, contract)| contract.clone())
            }
            ("muxed", name) => match self.address(name).parse() {
                Ok(MuxedAccount::Ed25519(ed25519)) => {
                    Some(MuxedAccountMed25519 { id: MUXED_ID, ed25519 }.to_string())
                }
                _ => None,
            },
            _ => None,
        };
        value.map(Value::from).ok_or_else(|| {
            format!("`{{{placeholder}}}` names nothing in this world; double the braces to keep them as text")
        })
    }

    /// Everything that has a name by now.
    pub fn names(&self) -> Names {
        let servers: Vec<_> = self.urls.lock().keys().cloned().collect();
        let place =
            |name: String| Some((name.clone(), self.lookup(&name).ok()?.as_str()?.to_owned()));
        let places = servers.into_iter().chain(["home".to_owned()]).filter_map(place).collect();
        let cast = self.cast.lock();
        // Every testnet wallet knows the published SXT, whether or not the story uses it.
        let sxt = ("SXT".to_owned(), self.chain.network().contract_address(&Asset::sxt()));
        let used = cast.assets.iter().map(|(name, (_, contract))| (name.clone(), contract.clone()));
        Names {
            accounts: cast.addresses.clone(),
            assets: [sxt].into_iter().chain(used).collect(),
            places,
            secret: self.chain.key(PAYER).secret(),
        }
    }
}
