//! The endpoint's settings, and the reasons why it refuses to start.

mod access_key;
mod allowance;

use std::{collections::BTreeMap, fmt::Display, net::IpAddr, ops::RangeInclusive, str::FromStr};

use secrecy::SecretString;
use serde::Serialize;
use serde_json::{Value, json};
use stellarsight_core::Network;
use stellarsight_http::urls;
use url::{Host, Url};

pub(crate) use self::allowance::Allowances;
use crate::Code;

/// The variables that give a paying server its key or token.
const WALLET_VARIABLES: [&str; 3] =
    ["RAIL402_SECRET_KEY", "RAIL402_SECRET_KEY_FILE", "RAIL402_MCP_TOKEN"];

/// Leaves room for the other sockets under the common limit of 1,024 descriptors.
const CONNECTIONS_DEFAULT: usize = 900;

/// Everything that the operator chooses, checked.
#[derive(Clone)]
pub struct Settings {
    pub(crate) upstream: Url,
    /// In lower case, an IPv6 address in brackets.
    pub(crate) public_hosts: Vec<String>,
    pub(crate) networks: Vec<Network>,
    pub(crate) host: String,
    pub(crate) port: u16,
    pub(crate) metrics_port: u16,
    pub(crate) proxy_hops: usize,
    pub(crate) requests_per_minute: usize,
    pub(crate) tool_calls_per_minute: usize,
    pub(crate) connections_max: usize,
    pub(crate) allowances: Allowances,
    pub(crate) access_key: Option<SecretString>,
    pub(crate) redis: Option<redis::Client>,
}

/// Why the process cannot start. It never repeats a value that could be secret.
#[derive(Debug, Serialize, thiserror::Error)]
#[error("{code}: {reason}")]
pub struct StartError {
    pub code: Code,
    pub reason: String,
    /// Names the variables at fault.
    pub details: Value,
}

impl StartError {
    pub(crate) fn new(code: Code, setting: &str, problem: impl Display) -> Self {
        Self {
            code,
            reason: format!("{setting} {problem}."),
            details: json!({ "setting": setting }),
        }
    }

    fn invalid(setting: &str, problem: impl Display) -> Self {
        Self::new(Code::ConfigHostedInvalid, setting, problem)
    }
}

impl Settings {
    /// Reads the settings from environment variables, and the access key from its file.
    pub fn from_variables(
        variables: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    ) -> Result<Self, StartError> {
        let variables = variables.into_iter().map(|(name, value)| (name.into(), value.into()));
        let variables = Variables(variables.collect());
        variables.refuse_keys()?;
        let settings = Self {
            upstream: variables.required("RAIL402_MCP_UPSTREAM", upstream)?,
            public_hosts: variables.required("PUBLIC_HOSTS", |text| list(text, public_host))?,
            networks: variables
                .optional("RAIL402_MCP_NETWORKS", |text| list(text, network))?
                .unwrap_or_else(|| vec![Network::Testnet, Network::Pubnet]),
            host: variables.optional("HOST", bind_host)?.unwrap_or_else(|| "0.0.0.0".into()),
            port: variables.number("PORT", 0..=u16::MAX, 8080)?,
            metrics_port: variables.number("METRICS_PORT", 0..=u16::MAX, 9464)?,
            proxy_hops: variables.required("TRUSTED_PROXY_HOPS", proxy_hops)?,
            requests_per_minute: variables.number("RAIL402_MCP_RATE_PER_MINUTE", 1..=10_000, 60)?,
            tool_calls_per_minute: variables.number(
                "RAIL402_MCP_UPSTREAM_PER_MINUTE",
                1..=100_000,
                300,
            )?,
            connections_max: variables.number(
                "RAIL402_MCP_MAX_CONNECTIONS",
                16..=20_000,
                CONNECTIONS_DEFAULT,
            )?,
            allowances: variables
                .optional("RAIL402_MCP_ALLOWANCES", str::parse)?
                .unwrap_or_default(),
            access_key: variables.optional("RAIL402_MCP_UPSTREAM_KEY_FILE", access_key::read)?,
            redis: variables.optional("RAIL402_MCP_REDIS_URL", redis_client)?,
        };
        if settings.port != 0 && settings.port == settings.metrics_port {
            return Err(StartError::invalid("METRICS_PORT", "must differ from PORT"));
        }
        Ok(settings)
    }
}

struct Variables(BTreeMap<String, String>);

impl Variables {
    /// Here even an empty value counts: it shows an environment that was made for a wallet.
    fn refuse_keys(&self) -> Result<(), StartError> {
        let present: Vec<_> =
            WALLET_VARIABLES.into_iter().filter(|name| self.0.contains_key(*name)).collect();
        if !present.is_empty() {
            return Err(StartError {
                code: Code::ConfigHostedKeyPresent,
                reason: format!(
                    "This endpoint is public and keyless. Unset {}.",
                    present.join(", ")
                ),
                details: json!({ "settings": present }),
            });
        }
        if self.0.contains_key("RAIL402_MCP_UPSTREAM_KEY") {
            return Err(StartError::invalid(
                "RAIL402_MCP_UPSTREAM_KEY",
                "is never read: put the key in a file and set RAIL402_MCP_UPSTREAM_KEY_FILE",
            ));
        }
        Ok(())
    }

    fn optional<T>(
        &self,
        name: &str,
        read: impl Fn(&str) -> Result<T, String>,
    ) -> Result<Option<T>, StartError> {
        let value = self.0.get(name).map(|value| value.trim()).filter(|value| !value.is_empty());
        // `docker run --env-file` keeps the quotes that a shell would have removed.
        if value.is_some_and(|value| value.starts_with(['"', '\''])) {
            return Err(StartError::invalid(name, "starts with a quote: write the value bare"));
        }
        value.map(read).transpose().map_err(|problem| StartError::invalid(name, problem))
    }

    /// `read` refuses an empty text, and its words say what to put there.
    fn required<T>(
        &self,
        name: &str,
        read: impl Fn(&str) -> Result<T, String>,
    ) -> Result<T, StartError> {
        self.optional(name, &read)?.map_or_else(
            || read("").map_err(|rule| StartError::invalid(name, format!("is not set. It {rule}"))),
            Ok,
        )
    }

    fn number<T: FromStr + PartialOrd + Display + Clone>(
        &self,
        name: &str,
        range: RangeInclusive<T>,
        default: T,
    ) -> Result<T, StartError> {
        Ok(self.optional(name, |text| number_in(text, range.clone()))?.unwrap_or(default))
    }
}

fn number_in<T: FromStr + PartialOrd + Display>(
    text: &str,
    range: RangeInclusive<T>,
) -> Result<T, String> {
    let number = text.parse().ok().filter(|number| range.contains(number));
    number
        .ok_or_else(|| format!("must be a whole number from {} to {}", range.start(), range.end()))
}

/// Reads the items between commas. There is at least one: `read` refuses an empty text.
fn list<T>(text: &str, read: fn(&str) -> Result<T, String>) -> Result<Vec<T>, String> {
    let mut items = text.split(',').map(str::trim).filter(|item| !item.is_empty());
    let first = items.next().unwrap_or_default();
    std::iter::once(first).chain(items).map(read).collect()
}

fn upstream(text: &str) -> Result<Url, String> {
    let url = urls::parse_web(text).ok_or("must be the http or https base URL of a Bazaar")?;
    if urls::has_credentials(&url) || url.query().is_some() || url.fragment().is_some() {
        return Err("may have a path, but no credentials, query or fragment".into());
    }
    Ok(url)
}

fn public_host(text: &str) -> Result<String, String> {
    host(text).map(|host| host.to_string()).ok_or_else(|| {
        "must list host names such as mcp.example.com, or IPv6 addresses in brackets, \
         without a scheme, port or wildcard"
            .into()
    })
}

fn bind_host(text: &str) -> Result<String, String> {
    let host =
        text.parse::<IpAddr>().map(|_| text.to_owned()).ok().or_else(|| {
            host(text).map(|host| host.to_string().trim_matches(['[', ']']).to_owned())
        });
    host.ok_or_else(|| "must be an address of this machine, such as 0.0.0.0 or ::".into())
}

fn host(text: &str) -> Option<Host> {
    let in_name = |byte: u8| byte.is_ascii_alphanumeric() || b"-._".contains(&byte);
    Host::parse(text).ok().filter(|host| match host {
        Host::Domain(name) => name.bytes().all(in_name),
        Host::Ipv4(_) | Host::Ipv6(_) => true,
    })
}

fn network(text: &str) -> Result<Network, String> {
    text.parse().map_err(|_| "must list stellar:testnet, stellar:pubnet or both".into())
}

fn proxy_hops(text: &str) -> Result<usize, String> {
    number_in(text, 0..=5).map_err(|rule| format!("{rule}: how many proxies stand in front"))
}

fn redis_client(text: &str) -> Result<redis::Client, String> {
    redis::Client::open(text).map_err(|_| {
        "must be a URL such as redis://:password@host:6379/0, or rediss:// for TLS".into()
    })
}
