//! The spending policy, read from variables.

use std::time::Duration;

use stellar_strkey::Strkey;
use stellarsight_core::{Allowance, Amount, Asset, Network, Policy, text::quote};
use stellarsight_rejection::{Code, Rejection};

use super::{
    DECIMALS_MAX, Env, LIFETIME_SECONDS, LIMIT_MAX, items,
    name::{
        ALLOW_PAYEES, APPROVE_ABOVE, ASSET_CODE, ASSET_SAC, ASSETS, DENY_PAYEES, LIFETIME,
        PER_CALL, PER_DAY,
    },
    required_on_pubnet,
};

/// One amount, or none, for each of a list of assets.
type Limits = Vec<Option<Amount>>;

pub(super) fn policy(env: &Env, network: Network) -> Result<Policy, Rejection> {
    let mut policy = read_policy(env, network)?;
    let assets = assets(env, network)?;
    for limits in &env.tightening {
        let mut stricter = Env { values: limits.clone(), ..Env::default() };
        for name in [ASSET_SAC, ASSET_CODE] {
            stricter.values.extend(env.values.get(name).map(|it| (name.into(), it.clone())));
        }
        tighten(&mut policy, &stricter, &assets)?;
    }
    Ok(policy)
}

fn read_policy(env: &Env, network: Network) -> Result<Policy, Rejection> {
    let assets = assets(env, network)?;
    let limits = |name| env.parse(name, |list| limits(list, &assets, network));
    let (per_call, per_day, approve_above) =
        (limits(PER_CALL)?, limits(PER_DAY)?, limits(APPROVE_ABOVE)?);

    let allowance = |(index, asset): (usize, &Asset)| {
        let of = |limits: &Option<Limits>| *limits.as_ref()?.get(index)?;
        let defaults = (network == Network::Testnet).then(|| Allowance::testnet(asset.clone()));
        let missing = |name| required_on_pubnet(&format!("{name} for {}", asset.code));
        let (call, day) = defaults.map(|default| (default.per_call, default.per_day)).unzip();
        let mut allowance = Allowance::new(
            asset.clone(),
            of(&per_call).or(call).ok_or_else(|| missing(PER_CALL))?,
            of(&per_day).or(day).ok_or_else(|| missing(PER_DAY))?,
        );
        allowance.approve_above = of(&approve_above);
        Ok(allowance)
    };
    let allowances: Result<Vec<_>, Rejection> = assets.iter().enumerate().map(allowance).collect();
    let mut policy = Policy::new(network, allowances?);
    policy.allowed_payees = env.parse(ALLOW_PAYEES, payees)?;
    policy.denied_payees = env.parse(DENY_PAYEES, payees)?.unwrap_or_default();
    policy.authorization_lifetime = lifetime(env)?.unwrap_or(policy.authorization_lifetime);
    Ok(policy)
}

/// Leaves what both the policy and `stricter` allow. `assets` are those that the policy began with.
fn tighten(policy: &mut Policy, stricter: &Env, assets: &[Asset]) -> Result<(), Rejection> {
    let network = policy.network;
    let mut assets = assets.to_vec();
    if stricter.get(ASSETS).is_some() {
        let listed = self::assets(stricter, network)?;
        policy.allowances.retain(|own| listed.iter().any(|it| it.contract == own.asset.contract));
        assets.extend(listed);
    }
    type Lower = fn(&mut Allowance, Amount);
    let lowerings: [(&str, Lower); 3] = [
        (PER_CALL, |own, max| own.per_call = own.per_call.min(max)),
        (PER_DAY, |own, max| own.per_day = own.per_day.min(max)),
        (APPROVE_ABOVE, |own, max| {
            own.approve_above = Some(own.approve_above.unwrap_or(max).min(max))
        }),
    ];
    for (name, lower) in lowerings {
        let limits = stricter.parse(name, |list| limits(list, &assets, network))?;
        for (asset, max) in assets.iter().zip(limits.unwrap_or_default()) {
            let own = policy.allowances.iter_mut().find(|own| own.asset.contract == asset.contract);
            if let (Some(own), Some(max)) = (own, max) {
                lower(own, max);
            }
        }
    }
    if let Some(mut allowed) = stricter.parse(ALLOW_PAYEES, payees)? {
        allowed.retain(|payee| policy.allowed_payees.as_ref().is_none_or(|it| it.contains(payee)));
        policy.allowed_payees = Some(allowed);
    }
    policy.denied_payees.extend(stricter.parse(DENY_PAYEES, payees)?.unwrap_or_default());
    let longest = lifetime(stricter)?.unwrap_or(Duration::MAX);
    policy.authorization_lifetime = policy.authorization_lifetime.min(longest);
    Ok(())
}

fn lifetime(env: &Env) -> Result<Option<Duration>, Rejection> {
    env.parse(LIFETIME, |seconds| {
        let seconds = seconds.parse().ok().filter(|seconds| LIFETIME_SECONDS.contains(seconds));
        seconds.map(Duration::from_secs).ok_or("expected a number from 10 to 3600".into())
    })
}

fn assets(env: &Env, network: Network) -> Result<Vec<Asset>, Rejection> {
    let own_code = env.parse(ASSET_CODE, code)?.unwrap_or("SXT".into());
    let own = env.parse(ASSET_SAC, |address| {
        let address = contract(address)?;
        Ok(Asset::well_known(network, address)
            .unwrap_or_else(|| Asset::classic(&own_code, address)))
    })?;
    let listed = env.parse(ASSETS, |list| {
        let named = |entry| own.clone().filter(|own| own.is_named(entry));
        items(list).map(|entry| named(entry).map_or_else(|| asset(entry, network), Ok)).collect()
    })?;
    let candidates: Vec<Asset> = listed.unwrap_or_else(|| {
        let defaults =
            ["USDC", "SXT"].into_iter().filter_map(|code| Asset::well_known(network, code));
        defaults.chain(own.filter(|_| network == Network::Testnet)).collect()
    });
    let mut assets: Vec<Asset> = Vec::new();
    for asset in candidates {
        if !assets.iter().any(|earlier| earlier.contract == asset.contract) {
            assets.push(asset);
        }
    }
    if assets.is_empty() {
        return Err(Code::ConfigMissing.because(format!("{ASSETS} names no asset.")));
    }
    Ok(assets)
}

/// `USDC`, `C…`, `CODE:C…` or `CODE:C…:decimals`.
fn asset(entry: &str, network: Network) -> Result<Asset, String> {
    let parts: Vec<_> = entry.split(':').collect();
    let (label, address, decimals) = match parts[..] {
        [name] => match Asset::well_known(network, name) {
            Some(asset) => return Ok(asset),
            None => (contract(name)?[..8].to_owned(), name, None),
        },
        [label, address] => (code(label)?, contract(address)?, None),
        [label, address, decimals] => (code(label)?, contract(address)?, Some(decimals)),
        _ => return Err(format!("{} is not CODE:CONTRACT:DECIMALS", quote(entry))),
    };
    let decimals = match decimals {
        Some(decimals) => decimals.parse().ok().filter(|decimals| *decimals <= DECIMALS_MAX),
        None => Some(Asset::CLASSIC_DECIMALS),
    };
    let decimals =
        decimals.ok_or(format!("the decimals of {label} are not a number from 0 to 18"))?;
    Ok(Asset::new(&label, address, decimals))
}

fn code(text: &str) -> Result<String, String> {
    let is_code = (1..=12).contains(&text.len()) && text.bytes().all(|b| b.is_ascii_alphanumeric());
    is_code.then(|| text.into()).ok_or(format!("{} is not 1 to 12 letters or digits", quote(text)))
}

pub(super) fn contract(text: &str) -> Result<&str, String> {
    match Strkey::from_string(text) {
        Ok(Strkey::Contract(_)) => Ok(text),
        _ => Err(format!("{} is no contract address (C…) or known asset", quote(text))),
    }
}

fn payees(list: &str) -> Result<Vec<String>, String> {
    items(list).map(payee).collect()
}

pub(super) fn payee(text: &str) -> Result<String, String> {
    match Strkey::from_string(text) {
        Ok(Strkey::PublicKeyEd25519(_) | Strkey::Contract(_)) => Ok(text.into()),
        _ => Err(format!("{} is not a G… or C… address", quote(text))),
    }
}

/// `0.05` for every asset, or `0.05 USDC, 2 SXT`: one limit, or none, for each of `assets`.
///
/// The two forms never mix, so that a decimal comma cannot turn `0,05 USDC` into 5 USDC.
fn limits(list: &str, assets: &[Asset], network: Network) -> Result<Limits, String> {
    if items(list).next().is_none() {
        return Err("it holds no amount".into());
    }
    let mut limits = vec![None; assets.len()];
    for entry in list.split(',') {
        let (number, name) = match entry.split_whitespace().collect::<Vec<_>>()[..] {
            [] => continue,
            [number] if entry == list => (number, None),
            [number, name] => (number, Some(name)),
            _ => return Err(format!("{} is neither `0.05` nor `0.05 USDC, 2 SXT`", quote(list))),
        };
        if let Some(name) = name
            && !assets.iter().any(|asset| asset.is_named(name))
            && Asset::well_known(network, name).is_none()
        {
            return Err(format!("{} is not one of {ASSETS}", quote(name)));
        }
        for (asset, limit) in assets.iter().zip(&mut limits) {
            if name.is_some_and(|name| !asset.is_named(name)) {
                continue;
            }
            let amount = Amount::from_whole(number, asset.decimals).map_err(|why| {
                format!("{} is no amount of {}: {why}", quote(number), asset.code)
            })?;
            if amount > LIMIT_MAX {
                return Err(format!("a limit can be {} at most", asset.format(LIMIT_MAX)));
            }
            if limit.replace(amount).is_some() {
                return Err(format!("it names {} twice", asset.code));
            }
        }
    }
    Ok(limits)
}
