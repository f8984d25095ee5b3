//! Where a URL that a model or a seller chose may lead.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::{Ipv4Net, Ipv6Net};
use url::{Host, Url};

use crate::{HttpError, Reach, urls};

const fn v4(a: u8, b: u8, c: u8, prefix: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::new(a, b, c, 0), prefix)
}

const fn v6(a: u16, b: u16, prefix: u8) -> Ipv6Net {
    Ipv6Net::new_assert(Ipv6Addr::new(a, b, 0, 0, 0, 0, 0, 0), prefix)
}

/// IANA's special-purpose ranges, with multicast and the reserved top of the space.
const SPECIAL_V4: [Ipv4Net; 14] = [
    v4(0, 0, 0, 8),
    v4(10, 0, 0, 8),
    v4(100, 64, 0, 10),
    v4(127, 0, 0, 8),
    v4(169, 254, 0, 16),
    v4(172, 16, 0, 12),
    v4(192, 0, 0, 24),
    v4(192, 0, 2, 24),
    v4(192, 88, 99, 24),
    v4(192, 168, 0, 16),
    v4(198, 18, 0, 15),
    v4(198, 51, 100, 24),
    v4(203, 0, 113, 24),
    v4(224, 0, 0, 3),
];
const GLOBAL_UNICAST_V6: Ipv6Net = v6(0x2000, 0, 3);
/// Inside global unicast: protocol assignments (Teredo among them), documentation and 6to4.
const SPECIAL_V6: [Ipv6Net; 4] =
    [v6(0x2001, 0, 23), v6(0x2001, 0xdb8, 32), v6(0x2002, 0, 16), v6(0x3fff, 0, 20)];
/// An IPv6-only network reaches IPv4 hosts through this prefix.
const NAT64: Ipv6Net = v6(0x64, 0xff9b, 96);

/// Whether an address is on the public internet. An IPv4 address inside IPv6 is judged as itself.
pub fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => !SPECIAL_V4.iter().any(|range| range.contains(&address)),
        IpAddr::V6(address) if NAT64.contains(&address) => {
            let [.., a, b, c, d] = address.octets();
            is_public([a, b, c, d].into())
        }
        IpAddr::V6(address) => {
            GLOBAL_UNICAST_V6.contains(&address)
                && !SPECIAL_V6.iter().any(|range| range.contains(&address))
        }
    }
}

/// Lets a URL reach public addresses and a list of allowed origins.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Guard {
    allowed: Vec<Origin>,
}

impl Guard {
    /// Also allows the origin of `url`, wherever it resolves.
    pub fn allowing(mut self, url: &Url) -> Self {
        self.allowed.push(Origin::of(url));
        self
    }

    /// Judges what the URL itself shows. The transport judges what a name resolves to.
    pub fn reach(&self, url: &Url) -> Result<Reach, HttpError> {
        if self.allowed.contains(&Origin::of(url)) {
            return Ok(Reach::Anywhere);
        }
        let may_be_public = match url.host() {
            Some(Host::Domain(name)) => {
                name.trim_end_matches('.').rsplit('.').next() != Some("localhost")
            }
            Some(Host::Ipv4(address)) => is_public(address.into()),
            Some(Host::Ipv6(address)) => is_public(address.into()),
            None => false,
        };
        if may_be_public {
            Ok(Reach::PublicOnly)
        } else {
            Err(HttpError::NotPublic(url.host_str().unwrap_or_default().into()))
        }
    }
}

/// Scheme, host and port, with the names of the loopback interface as one host.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Origin(String, String, Option<u16>);

impl Origin {
    fn of(url: &Url) -> Self {
        let host =
            if urls::is_localhost(url) { "localhost" } else { url.host_str().unwrap_or_default() };
        Self(url.scheme().into(), host.into(), url.port_or_known_default())
    }
}
