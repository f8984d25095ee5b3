//! What the ledger's entries say of a transfer's payer and payee.

use stellar_xdr::{
    AccountEntry, AccountEntryExt, AccountEntryExtensionV1Ext, AccountId, Asset, LedgerEntryData,
    LedgerKey, LedgerKeyAccount, LedgerKeyTrustLine, TrustLineAsset, TrustLineEntry,
    TrustLineEntryExt, TrustLineFlags,
};
use stellarsight_core::cause::AccountFault;

use crate::{Rpc, RpcError};

/// 0.5 XLM, on testnet and pubnet alike. An account keeps two, and one for each thing that it owns.
const BASE_RESERVE: i128 = 5_000_000;

pub(crate) struct Party {
    /// Whether it is an account that does not exist.
    pub(crate) is_missing: bool,
    pub(crate) key_fault: Option<AccountFault>,
    pub(crate) line: Line,
}

/// Its hold on one asset.
pub(crate) enum Line {
    /// No entry would tell: it is a contract or the issuer, or the token is no classic asset.
    Unknown,
    Missing,
    Frozen,
    Open {
        spendable: i128,
        room: i128,
    },
}

/// Why the account's own key cannot sign for it alone. Transfers and trustlines both need the
/// medium threshold.
pub fn key_fault(account: &AccountEntry) -> Option<AccountFault> {
    let [weight, _, threshold, _] = account.thresholds.0;
    (weight < threshold.max(1)).then_some(AccountFault::WeakKey { weight, threshold })
}

/// Both parties as of one ledger.
pub(crate) async fn read(
    rpc: Rpc<'_>,
    addresses: [&str; 2],
    asset: Option<&Asset>,
) -> Result<[Party; 2], RpcError> {
    let ids = addresses.map(|address| address.parse::<AccountId>().ok());
    let mut keys = Vec::new();
    for id in ids.iter().flatten() {
        keys.push(LedgerKey::Account(LedgerKeyAccount { account_id: id.clone() }));
        keys.extend(asset.and_then(|asset| trustline_key(id, asset)));
    }
    keys.sort();
    keys.dedup();
    let entries = rpc.entries(&keys).await?.entries;
    Ok(ids.map(|id| {
        let Some(id) = id else {
            return Party { is_missing: false, key_fault: None, line: Line::Unknown };
        };
        let (mut account, mut trustline) = (None, None);
        for (entry, _) in &entries {
            match entry {
                LedgerEntryData::Account(it) if it.account_id == id => account = Some(it),
                LedgerEntryData::Trustline(it) if it.account_id == id => trustline = Some(it),
                _ => {}
            }
        }
        let line = match asset {
            Some(Asset::Native) => account.map_or(Line::Missing, native_line),
            Some(asset) if trustline_key(&id, asset).is_some() => {
                trustline.map_or(Line::Missing, issued_line)
            }
            _ => Line::Unknown,
        };
        Party { is_missing: account.is_none(), key_fault: account.and_then(key_fault), line }
    }))
}

/// XLM needs no trustline, and nor does an asset's issuer.
fn trustline_key(holder: &AccountId, asset: &Asset) -> Option<LedgerKey> {
    let (issuer, asset) = match asset {
        Asset::Native => return None,
        Asset::CreditAlphanum4(id) => (&id.issuer, TrustLineAsset::CreditAlphanum4(id.clone())),
        Asset::CreditAlphanum12(id) => (&id.issuer, TrustLineAsset::CreditAlphanum12(id.clone())),
    };
    let key = LedgerKeyTrustLine { account_id: holder.clone(), asset };
    (issuer != holder).then_some(LedgerKey::Trustline(key))
}

fn issued_line(line: &TrustLineEntry) -> Line {
    if line.flags & TrustLineFlags::AuthorizedFlag as u32 == 0 {
        return Line::Frozen;
    }
    let (buying, selling) = match &line.ext {
        TrustLineEntryExt::V0 => (0, 0),
        TrustLineEntryExt::V1(ext) => (ext.liabilities.buying, ext.liabilities.selling),
    };
    let balance = i128::from(line.balance);
    Line::Open {
        spendable: balance - i128::from(selling),
        room: i128::from(line.limit) - balance - i128::from(buying),
    }
}

fn native_line(account: &AccountEntry) -> Line {
    let (mut reserves, mut buying, mut selling) = (2 + i128::from(account.num_sub_entries), 0, 0);
    if let AccountEntryExt::V1(ext) = &account.ext {
        (buying, selling) = (ext.liabilities.buying, ext.liabilities.selling);
        if let AccountEntryExtensionV1Ext::V2(ext) = &ext.ext {
            reserves += i128::from(ext.num_sponsoring) - i128::from(ext.num_sponsored);
        }
    }
    let balance = i128::from(account.balance);
    Line::Open {
        spendable: balance - i128::from(selling) - reserves * BASE_RESERVE,
        room: i128::from(i64::MAX) - balance - i128::from(buying),
    }
}
