//! Who a request is from.

use std::{
    fmt,
    net::{IpAddr, Ipv4Addr, SocketAddr},
};

use hmac::{Hmac, Mac};
use http::{HeaderMap, HeaderName};
use sha2::Sha256;

pub(crate) const FORWARDED_FOR: HeaderName = HeaderName::from_static("x-forwarded-for");

/// What a limit is counted against: an IPv4 address, or the /64 that one IPv6 subscriber owns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Client {
    V4(Ipv4Addr),
    V6([u16; 4]),
    /// A trusted proxy named something that is not an address. All such requests are one client.
    Unknown,
}

impl Client {
    /// Each of the `proxy_hops` proxies appends the address that it saw, so the entry that far
    /// from the right is the last one that the client could not have written.
    pub(crate) fn of(headers: &HeaderMap, peer: IpAddr, proxy_hops: usize) -> Self {
        let lines = headers.get_all(FORWARDED_FOR).iter().rev();
        let mut from_right = lines
            .flat_map(|line| line.as_bytes().rsplit(|byte| *byte == b','))
            .map(<[u8]>::trim_ascii)
            .filter(|entry| !entry.is_empty());
        match proxy_hops.checked_sub(1).and_then(|nth| from_right.nth(nth)) {
            Some(entry) => forwarded_address(entry).map_or(Self::Unknown, Self::from),
            None => peer.into(),
        }
    }

    /// The client's first address.
    pub(crate) fn address(self) -> Option<IpAddr> {
        match self {
            Self::V4(address) => Some(address.into()),
            Self::V6([a, b, c, d]) => Some([a, b, c, d, 0, 0, 0, 0].into()),
            Self::Unknown => None,
        }
    }
}

/// Reads an address as proxies write it: bare, in brackets, with a zone or with a port.
fn forwarded_address(entry: &[u8]) -> Option<IpAddr> {
    let entry = str::from_utf8(entry).ok()?;
    let bare = entry.trim_start_matches('[').split([']', '%']).next()?;
    bare.parse().or_else(|_| entry.parse().map(|socket: SocketAddr| socket.ip())).ok()
}

impl From<IpAddr> for Client {
    fn from(address: IpAddr) -> Self {
        match address.to_canonical() {
            IpAddr::V4(address) => Self::V4(address),
            IpAddr::V6(address) => {
                let [a, b, c, d, ..] = address.segments();
                Self::V6([a, b, c, d])
            }
        }
    }
}

impl fmt::Display for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::V4(address) => address.fmt(f),
            Self::V6([a, b, c, d]) => write!(f, "{a:x}:{b:x}:{c:x}:{d:x}::/64"),
            Self::Unknown => f.write_str("unknown"),
        }
    }
}

/// Names clients to other systems without giving their addresses away.
pub(crate) struct Pseudonyms(Hmac<Sha256>);

impl Pseudonyms {
    pub(crate) fn new(secret: &str) -> Self {
        Self(Hmac::new_from_slice(secret.as_bytes()).expect("HMAC takes a key of any length"))
    }

    /// The first 32 hex digits of the client's HMAC-SHA256.
    pub(crate) fn of(&self, client: Client) -> String {
        let digest = self.0.clone().chain_update(client.to_string()).finalize().into_bytes();
        hex::encode(&digest[..16])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn client(lines: &[&str], proxy_hops: usize) -> Client {
        let lines = lines.iter().map(|line| (FORWARDED_FOR, line.as_bytes().try_into().unwrap()));
        Client::of(&lines.collect(), [192, 0, 2, 1].into(), proxy_hops)
    }

    #[test]
    fn every_spelling_of_an_address_is_one_client() {
        for (entry, expected) in [
            ("203.0.113.7", "203.0.113.7"),
            ("203.0.113.7:4711", "203.0.113.7"),
            ("::ffff:203.0.113.7", "203.0.113.7"),
            ("2001:0DB8:0001:0002:a:b:c:d", "2001:db8:1:2::/64"),
            ("[2001:db8:1:2::9]", "2001:db8:1:2::/64"),
            ("[2001:db8:1:2::9]:443", "2001:db8:1:2::/64"),
            ("fe80::1%eth0", "fe80:0:0:0::/64"),
            ("::1", "0:0:0:0::/64"),
            ("203.0.113.07", "unknown"),
            ("_hidden", "unknown"),
            ("é", "unknown"),
        ] {
            assert_eq!(client(&[entry], 1).to_string(), expected, "{entry}");
        }
    }

    #[test]
    fn only_the_entries_of_trusted_proxies_count() {
        let lines = ["198.51.100.1, 198.51.100.2", "198.51.100.3 ,198.51.100.4,"];
        let by_hops = [0, 1, 2, 3, 4, 5].map(|hops| client(&lines, hops).to_string());
        let expected = [
            "192.0.2.1",
            "198.51.100.4",
            "198.51.100.3",
            "198.51.100.2",
            "198.51.100.1",
            "192.0.2.1",
        ];
        assert_eq!(by_hops, expected);
    }

    #[test]
    fn pseudonyms_are_the_ones_that_rail402_computes() {
        let pseudonyms = Pseudonyms::new(&format!("r402_demo-key_{}", "A".repeat(43)));
        let of = |entry| pseudonyms.of(client(&[entry], 1));
        assert_eq!(of("203.0.113.7"), "9ee176a27f3b2848274ec27d56d41e48");
        assert_eq!(of("2001:db8:1:2::7"), "09688f36cab8ee84051f60091810b77d");
    }
}
