//! The operator's proxy, and what the guard can still know behind it.

use std::net::IpAddr;

use http::Uri;
use hyper_util::client::proxy::matcher::Matcher;
use url::{Host, Url};

use crate::{HttpError, is_public};

const SCHEMES: [&str; 6] = ["http", "https", "socks4", "socks4a", "socks5", "socks5h"];

/// Which requests go through a proxy. The default is none. Loopback is always reached directly.
#[derive(Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Proxies {
    /// For `http://` URLs.
    pub http: Option<Url>,
    /// For `https://` URLs.
    pub https: Option<Url>,
    /// Hosts, domains and ranges that are reached directly, as `NO_PROXY` lists them.
    pub direct: String,
    /// The operator's word that the proxy itself refuses internal hosts. Without it, a model's
    /// name that does not resolve here is refused.
    pub guards: bool,
}

impl Proxies {
    /// Reads a proxy's address as curl does, where no scheme means `http`.
    pub fn parse_url(text: &str) -> Option<Url> {
        let scheme = if text.contains("://") { "" } else { "http://" };
        let url = Url::parse(&format!("{scheme}{text}")).ok()?;
        (SCHEMES.contains(&url.scheme()) && url.has_host()).then_some(url)
    }

    /// The proxy that carries a request to this URL, if one does.
    pub fn for_url(&self, uri: &Uri) -> Option<&Url> {
        let proxy = if uri.scheme_str() == Some("https") { &self.https } else { &self.http };
        let proxy = proxy.as_ref().filter(|_| !uri.host().is_some_and(is_loopback))?;
        // Only the matcher's reading of `NO_PROXY` is used, so any proxy will do for it.
        let matcher = Matcher::builder().all("http://proxy").no(&self.direct).build_lossy();
        matcher.intercept(uri).map(|_| proxy)
    }

    /// Judges a model's host name by what it resolves to here. The proxy picks among the
    /// addresses, so all of them must be public.
    pub fn admits(&self, name: &str, resolved: &[IpAddr]) -> Result<(), HttpError> {
        match resolved {
            [] if self.guards => Ok(()),
            [] => Err(HttpError::Unresolved(name.into())),
            _ if resolved.iter().copied().all(is_public) => Ok(()),
            _ => Err(HttpError::NotPublic(name.into())),
        }
    }
}

fn is_loopback(host: &str) -> bool {
    match Host::parse(host) {
        Ok(Host::Domain(name)) => {
            name.trim_end_matches('.').rsplit('.').next() == Some("localhost")
        }
        Ok(Host::Ipv4(address)) => address.is_loopback(),
        Ok(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
        Err(_) => false,
    }
}

/// A proxy's URL often holds a password.
impl std::fmt::Debug for Proxies {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let [http, https] = [&self.http, &self.https].map(|url| url.as_ref()?.host_str());
        f.debug_struct("Proxies")
            .field("http", &http)
            .field("https", &https)
            .finish_non_exhaustive()
    }
}
