//! Arranging and reading the ledger in process, with no transaction and no key.

use soroban_env_host::e2e_invoke::RecordingInvocationAuthMode;
use stellar_xdr::{
    AccountId, ContractDataDurability, ContractId, LedgerEntryData, LedgerKey,
    LedgerKeyContractData, ScAddress, ScVal, ScVec, TrustLineEntry,
};
use stellarsight_stub_wire::stellar::{Asset, Malformed, list, parse, symbol, transaction};

use crate::{
    Ledger, Transfer,
    audit::amount_in,
    chain::Chain,
    entries::{Stored, new_account, new_trustline, trustline_key},
    simulate::Trial,
};

/// What an issuer's account starts with: 10 XLM.
const ISSUER_STROOPS: i64 = 100_000_000;

/// A set-up that no ledger could hold.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum SetupError {
    #[error(transparent)]
    Malformed(#[from] Malformed),
    #[error("the account {0} does not exist; create it first")]
    NoAccount(String),
    #[error("{0} is outside the range of a balance, 0 to 2^63 - 1 atomic units")]
    OutOfRange(i128),
    #[error("the balance of {balance} is over the trustline's limit of {limit}")]
    OverLimit { balance: i128, limit: i128 },
    #[error("XLM needs no trustline; give the account its balance when you create it")]
    NativeTrustline,
    #[error("the host refused to deploy {asset}: {cause}")]
    Undeployable { asset: String, cause: String },
}

/// An account's holding of an issued asset, in atomic units.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Trustline {
    pub balance: i128,
    pub limit: i128,
    pub authorized: bool,
}

impl Trustline {
    /// An authorized trustline with the highest limit.
    pub fn holding(balance: i128) -> Self {
        Self { balance, limit: i64::MAX.into(), authorized: true }
    }
}

fn account_id(address: &str) -> Result<AccountId, Malformed> {
    parse(address, "a G… address")
}

fn classic_amount(amount: i128) -> Result<i64, SetupError> {
    i64::try_from(amount).ok().filter(|amount| *amount >= 0).ok_or(SetupError::OutOfRange(amount))
}

impl Ledger {
    /// Creates an account that holds `stroops` of XLM, or sets the XLM of one that exists.
    pub fn create_account(&self, address: &str, stroops: i128) -> Result<(), SetupError> {
        self.chain().set_lumens(account_id(address)?, classic_amount(stroops)?);
        Ok(())
    }

    /// Sets the weight of an account's own key, and the weight that a contract call needs of it.
    pub fn set_key_weight(&self, address: &str, weight: u8, needed: u8) -> Result<(), SetupError> {
        let (id, mut chain) = (account_id(address)?, self.chain());
        let (ledger, thresholds) = (chain.latest, [weight, needed, needed, needed]);
        let edited =
            chain.entries_mut().edit_account(&id, ledger, |it| it.thresholds.0 = thresholds);
        edited.map(drop).ok_or_else(|| SetupError::NoAccount(id.to_string()))
    }

    /// Makes sure that an asset's issuer and contract exist, and gives the contract's address.
    pub fn add_asset(&self, asset: &Asset) -> Result<String, SetupError> {
        Ok(self.chain().deploy(asset)?.to_string())
    }

    /// Creates or replaces a trustline.
    pub fn set_trustline(
        &self,
        address: &str,
        asset: &Asset,
        Trustline { balance, limit, authorized }: Trustline,
    ) -> Result<(), SetupError> {
        let holder = account_id(address)?;
        asset.issuer().ok_or(SetupError::NativeTrustline)?;
        let empty = new_trustline(holder.clone(), asset, classic_amount(limit)?);
        let flags = if authorized { empty.flags } else { 0 };
        let line = TrustLineEntry { balance: classic_amount(balance)?, flags, ..empty };
        if balance > limit {
            return Err(SetupError::OverLimit { balance, limit });
        }
        self.chain().replace_trustline(&holder, asset, Some(line))
    }

    /// Removes a trustline, with whatever it holds.
    pub fn remove_trustline(&self, address: &str, asset: &Asset) -> Result<(), SetupError> {
        self.chain().replace_trustline(&account_id(address)?, asset, None)
    }

    /// What an account or a contract holds. `None` without the account, trustline or balance.
    pub fn balance(&self, address: &str, asset: &Asset) -> Option<i128> {
        let chain = self.chain();
        let entries = chain.entries();
        match (address.parse().ok()?, asset) {
            (ScAddress::Account(id), Asset::Native) => Some(entries.account(&id)?.balance.into()),
            (ScAddress::Account(id), _) => Some(entries.trustline(&id, asset)?.balance.into()),
            (holder, _) => {
                let name = ScVec(list([symbol("Balance").into(), ScVal::Address(holder)]));
                let key = contract_key(chain.network.contract(asset), name.into());
                match entries.live(&key, chain.latest)?.entry.data {
                    LedgerEntryData::ContractData(balance) => amount_in(&balance.val),
                    _ => None,
                }
            }
        }
    }

    /// Every transfer that a transaction has made, oldest first, whatever the RPC has forgotten.
    pub fn transfers(&self) -> Vec<Transfer> {
        self.transfers_from(0)
    }

    /// [`Ledger::transfers`] without the first `seen`.
    pub fn transfers_from(&self, seen: usize) -> Vec<Transfer> {
        self.chain().transfers.as_ref().and_then(|all| all.get(seen..)).unwrap_or_default().to_vec()
    }
}

fn contract_key(contract: ContractId, key: ScVal) -> LedgerKey {
    LedgerKey::ContractData(LedgerKeyContractData {
        contract: ScAddress::Contract(contract),
        key,
        durability: ContractDataDurability::Persistent,
    })
}

impl Chain {
    pub(crate) fn set_lumens(&mut self, id: AccountId, stroops: i64) {
        let ledger = self.latest;
        let entries = self.entries_mut();
        if entries.edit_account(&id, ledger, |account| account.balance = stroops).is_none() {
            entries.put(new_account(id, stroops, ledger), ledger);
        }
    }

    fn replace_trustline(
        &mut self,
        holder: &AccountId,
        asset: &Asset,
        line: Option<TrustLineEntry>,
    ) -> Result<(), SetupError> {
        let ledger = self.latest;
        let entries = self.entries_mut();
        let (had, has) = (entries.trustline(holder, asset).is_some(), line.is_some());
        entries
            .edit_account(holder, ledger, |account| {
                account.num_sub_entries = account.num_sub_entries + u32::from(has) - u32::from(had);
            })
            .ok_or_else(|| SetupError::NoAccount(holder.to_string()))?;
        match line {
            Some(line) => entries.put(LedgerEntryData::Trustline(line), ledger),
            None => entries.write(trustline_key(holder, asset), None),
        };
        Ok(())
    }

    /// Has the host build the asset's contract, and keeps what it wrote.
    pub(crate) fn deploy(&mut self, asset: &Asset) -> Result<ContractId, SetupError> {
        let (contract, ledger) = (self.network.contract(asset), self.latest);
        if let Some(issuer) = asset.issuer().filter(|id| self.entries().account(id).is_none()) {
            self.set_lumens(issuer.clone(), ISSUER_STROOPS);
        }
        let instance = contract_key(contract.clone(), ScVal::LedgerKeyContractInstance);
        if self.entries().live(&instance, ledger).is_some() {
            return Ok(contract);
        }
        let refused = |cause| SetupError::Undeployable { asset: asset.to_string(), cause };
        let trial = Trial {
            function: transaction::deploy_asset(asset).host_function,
            auth: RecordingInvocationAuthMode::Enforcing(Vec::new()),
            source: AccountId::default(),
            instruction_leeway: 0,
            seed: [0; 32],
        };
        let deployed = self.simulate(trial).map_err(refused)?;
        deployed.invoke_result.map_err(|error| refused(format!("{:?}", error.error)))?;
        for mut entry in deployed.modified_entries.into_iter().filter_map(|diff| diff.state_after) {
            entry.last_modified_ledger_seq = ledger;
            let key = entry.to_key();
            self.entries_mut().write(key, Some(Stored { entry, live_until: Some(ledger) }));
        }
        Ok(contract)
    }
}
