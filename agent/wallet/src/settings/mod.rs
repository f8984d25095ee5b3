//! The operator's settings, written in code or read from variables.

mod env;
mod env_file;
mod live;
mod name;
mod rpc;
mod rules;
mod sources;
mod text_file;
mod traffic;

use std::{
    ops::RangeInclusive,
    path::{Path, PathBuf},
};

use secrecy::{ExposeSecret, SecretString};
use stellarsight_core::{Amount, Credentials, Network, Policy};
use stellarsight_http::{Guard, Proxies, urls};
use stellarsight_rejection::{Code, Rejection};
use url::Url;

pub use self::{env::Env, rpc::rpc_headers};
pub(crate) use self::{live::LivePolicy, text_file::read_text};
use crate::LocalKey;

/// The key file's name in the wallet's home.
pub(crate) const KEY_FILE: &str = "payer.key";

const RPC_URL_DEFAULT: &str = "https://soroban-testnet.stellar.org";
const SELLER_URL_DEFAULT: &str = "http://localhost:4023";

/// The journal adds amounts as 64-bit integers, like the ledger's own classic balances.
const LIMIT_MAX: Amount = Amount::new(1_000_000_000_000_000_000);
const LIFETIME_SECONDS: RangeInclusive<u64> = 10..=3600;
const DECIMALS_MAX: u8 = 18;
const RPC_NOT_PRIVATE: &str =
    "on stellar:pubnet it must be https, unless the node is on this machine";

/// Everything that the operator decides. The key is not read until it is needed.
#[derive(Clone)]
#[non_exhaustive]
pub struct Settings {
    /// Where it came from env files and is left as it is, a wallet follows their edits.
    pub policy: Policy,
    /// The one party that the wallet trusts. A `user:key@` in it is sent as basic authentication.
    pub rpc_url: Url,
    /// Sent with each request to the RPC and nowhere else, such as a provider's key.
    pub rpc_headers: http::HeaderMap,
    /// The folder of the journal.
    pub home: PathBuf,
    /// Where a URL that a model or a listing chose may lead.
    pub guard: Guard,
    pub proxies: Proxies,
    /// The folders from which a model may send files.
    pub upload_folders: Vec<PathBuf>,
    /// Of one answer, after decompression. What comes past it is not read.
    pub answer_bytes_max: u64,
    /// Of all stored answers together. Once unread ones fill it, nothing more is bought.
    pub answer_store_bytes_max: u64,
    pub credentials: Credentials,
    /// The key itself. It wins over `key_file`.
    pub secret: Option<SecretString>,
    pub key_file: PathBuf,
    env: Option<Env>,
}

impl Settings {
    /// Settings in code. No variable and no env file is read.
    ///
    /// The key is `payer.key` in `home`, unless the wallet is given a [`Signer`](crate::Signer).
    /// Only public sellers are reached, until `guard` allows another origin.
    pub fn new(policy: Policy, rpc_url: Url, home: impl Into<PathBuf>) -> Self {
        let home = home.into();
        Self {
            policy,
            rpc_url,
            rpc_headers: http::HeaderMap::new(),
            key_file: home.join(KEY_FILE),
            home,
            guard: Guard::default(),
            proxies: Proxies::default(),
            upload_folders: Vec::new(),
            answer_bytes_max: traffic::ANSWER_BYTES_DEFAULT,
            answer_store_bytes_max: traffic::ANSWERS_STORED_DEFAULT * traffic::ANSWER_BYTES_DEFAULT,
            credentials: Credentials::default(),
            secret: None,
            env: None,
        }
    }

    /// A setting that is missing or invalid is reported by name.
    pub fn from_env(env: &Env) -> Result<Self, Rejection> {
        env.check_names()?;
        let network = network(env)?;
        let credentials = env.parse(name::CREDENTIALS, |kind| {
            kind.parse().map_err(|_| "expected `address` or `address-v2`".into())
        })?;
        let (answer_bytes_max, answer_store_bytes_max) = traffic::answer_limits(env)?;
        Ok(Self {
            rpc_url: rpc_url(env, network)?,
            rpc_headers: rpc_headers(env)?,
            policy: rules::policy(env, network)?,
            home: env.home()?,
            guard: guard(env)?,
            proxies: traffic::proxies(env)?,
            upload_folders: traffic::upload_folders(env)?,
            answer_bytes_max,
            answer_store_bytes_max,
            credentials: credentials.unwrap_or_default(),
            secret: env.get(name::SECRET).map(Into::into),
            key_file: env.key_file()?,
            env: Some(env.clone()),
        })
    }

    /// Holds settings from code to the rules that [`from_env`](Self::from_env) reads variables by.
    /// A wallet whose settings fail this refuses to pay.
    pub fn check(&self) -> Result<(), Rejection> {
        let invalid = |field: &str, why: &str| {
            Code::ConfigMissing.because(format!("The settings' `{field}` is invalid: {why}."))
        };
        let Self { policy, rpc_url, .. } = self;
        if !urls::is_web(rpc_url) {
            return Err(invalid("rpc_url", "it must begin with http:// or https://"));
        }
        if !is_private_enough(rpc_url, policy.network) {
            return Err(invalid("rpc_url", RPC_NOT_PRIVATE));
        }
        if !LIFETIME_SECONDS.contains(&policy.authorization_lifetime.as_secs()) {
            return Err(invalid("authorization_lifetime", "it must be from 10 to 3600 seconds"));
        }
        for allowance in &policy.allowances {
            let asset = &allowance.asset;
            rules::contract(&asset.contract).map_err(|why| invalid("allowances", &why))?;
            if asset.decimals > DECIMALS_MAX
                || allowance.per_call.max(allowance.per_day) > LIMIT_MAX
            {
                return Err(invalid(
                    "allowances",
                    "a limit passes 10^18 units, or decimals pass 18",
                ));
            }
            if policy.allowance(&asset.contract) != Some(allowance) {
                return Err(invalid("allowances", &format!("it names {} twice", asset.code)));
            }
        }
        for payee in policy.allowed_payees.iter().flatten().chain(&policy.denied_payees) {
            rules::payee(payee).map_err(|why| invalid("policy", &why))?;
        }
        Ok(())
    }

    pub(crate) fn env_file(&self) -> Option<&Path> {
        self.env.as_ref()?.file()
    }

    pub(crate) fn is_from_stray_file(&self) -> bool {
        self.env.as_ref().is_some_and(|env| env.is_stray)
    }

    pub(crate) fn load_key(&self) -> Result<LocalKey, Rejection> {
        if let Some(secret) = &self.secret {
            return LocalKey::from_secret(secret.expose_secret()).ok_or_else(|| {
                Code::ConfigMissing.because(
                    "PAYER_SECRET is not a valid seed: 56 characters that begin with S and end in \
                     a checksum.",
                )
            });
        }
        if self.key_file.exists() {
            return LocalKey::from_file(&self.key_file);
        }
        let mut missing = Code::ConfigMissing.because(
            "There is no key: PAYER_SECRET is unset and the key file (PAYER_SECRET_FILE) does not \
             exist. Set one of them, or run `stellarsight wallet new`.",
        );
        if let Some(notice) = self.env.as_ref().and_then(Env::notice) {
            missing = missing.and(notice);
        }
        Err(missing)
    }
}

/// The configured network. It needs no other setting, so discovery can use it alone.
pub fn network(env: &Env) -> Result<Network, Rejection> {
    let parsed = env.parse(name::NETWORK, |id| {
        id.parse().map_err(|_| "expected stellar:testnet or stellar:pubnet".into())
    });
    let network = parsed.map_err(|invalid| Code::UnsupportedNetwork.because(invalid.reason))?;
    Ok(network.unwrap_or(Network::Testnet))
}

fn rpc_url(env: &Env, network: Network) -> Result<Url, Rejection> {
    let configured = env.parse(name::RPC_URL, |text| {
        let url = web_url(text)?;
        is_private_enough(&url, network).then_some(url).ok_or(RPC_NOT_PRIVATE.into())
    })?;
    let default = Url::parse(RPC_URL_DEFAULT).ok().filter(|_| network == Network::Testnet);
    configured.or(default).ok_or_else(|| required_on_pubnet(name::RPC_URL))
}

/// The RPC sees each signed authorization, and its word decides about money.
fn is_private_enough(rpc_url: &Url, network: Network) -> bool {
    network != Network::Pubnet || rpc_url.scheme() == "https" || urls::is_localhost(rpc_url)
}

fn guard(env: &Env) -> Result<Guard, Rejection> {
    let listed = env.parse(name::ALLOW_ORIGINS, |list| match list {
        "none" => Ok(Vec::new()),
        list => items(list).map(web_url).collect(),
    })?;
    let origins = match listed {
        Some(origins) => origins,
        None => {
            let seller = env.parse(name::SELLER_URL, web_url)?;
            seller.or(Url::parse(SELLER_URL_DEFAULT).ok()).into_iter().collect()
        }
    };
    Ok(origins.iter().fold(Guard::default(), Guard::allowing))
}

/// The value is left out of the message: an RPC's URL often holds an API key.
fn web_url(text: &str) -> Result<Url, String> {
    urls::parse_web(text)
        .ok_or_else(|| "expected a URL that begins with http:// or https://".into())
}

/// The entries of a list that commas or spaces separate.
fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(|c: char| c == ',' || c.is_whitespace()).filter(|item| !item.is_empty())
}

fn required_on_pubnet(what: &str) -> Rejection {
    Code::ConfigMissing.because(format!("On stellar:pubnet there is no default: set {what}."))
}
