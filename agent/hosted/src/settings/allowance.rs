//! Address ranges whose clients have an allowance of their own.

use std::{net::IpAddr, ops::RangeInclusive, str::FromStr, sync::Arc};

use ipnet::IpNet;

use super::number_in;
use crate::client::Client;

/// No client can use more than the largest budget of tool calls.
const PER_MINUTE: RangeInclusive<usize> = 1..=100_000;
/// The ranges are scanned for each request. Assistants publish a few hundred.
const RANGES_MAX: usize = 1_000;
/// A name becomes a metric label.
const NAME_BYTES_MAX: usize = 32;

#[derive(Clone, Debug)]
pub(crate) struct Allowance {
    pub(crate) name: Arc<str>,
    pub(crate) per_minute: usize,
    range: IpNet,
}

/// Written as `name=rate@range,range; name=rate@range`. Kept narrowest range first.
#[derive(Clone, Debug, Default)]
pub(crate) struct Allowances(Vec<Allowance>);

impl Allowances {
    pub(crate) fn of(&self, client: Client) -> Option<&Allowance> {
        let address = client.address()?;
        self.0.iter().find(|allowance| allowance.range.contains(&address))
    }
}

impl FromStr for Allowances {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut allowances = Vec::new();
        for entry in text.split(';').map(str::trim).filter(|entry| !entry.is_empty()) {
            let (name, rest) = entry.split_once('=').unwrap_or_default();
            let (rate, ranges) = rest.split_once('@').ok_or(
                "must be entries such as assistant=600@192.0.2.0/24,2001:db8::/32 \
                 with a semicolon between them",
            )?;
            let name = read_name(name.trim())?;
            let per_minute = number_in(rate.trim(), PER_MINUTE)
                .map_err(|rule| format!("gives {name} a rate that {rule}"))?;
            for range in ranges.split(',') {
                let range = read_range(range.trim())?;
                allowances.push(Allowance { name: name.clone(), per_minute, range });
            }
        }
        if allowances.len() > RANGES_MAX {
            return Err(format!("lists more than {RANGES_MAX} ranges"));
        }
        allowances.sort_by_key(|allowance| std::cmp::Reverse(allowance.range.prefix_len()));
        Ok(Self(allowances))
    }
}

fn read_name(name: &str) -> Result<Arc<str>, String> {
    let plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    if plain && (1..=NAME_BYTES_MAX).contains(&name.len()) {
        return Ok(name.into());
    }
    Err(format!("needs names of 1 to {NAME_BYTES_MAX} letters, digits, dashes or underscores"))
}

fn read_range(text: &str) -> Result<IpNet, String> {
    match text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from)) {
        Ok(IpNet::V6(range)) if range.prefix_len() > 64 => {
            Err(format!("lists {range}, but an IPv6 client is a whole /64: give that or more"))
        }
        Ok(range) => Ok(range),
        Err(_) => Err(format!("lists {text:?}, which is neither an address nor a CIDR range")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_narrowest_range_decides() {
        let text = "assistant=600@192.0.2.0/24, 2001:db8::/32;\n office = 120 @ 192.0.2.7;";
        let allowances: Allowances = text.parse().unwrap();
        let of = |address: &str| {
            let allowance = allowances.of(address.parse::<IpAddr>().unwrap().into());
            allowance.map(|allowance| (&*allowance.name, allowance.per_minute))
        };
        assert_eq!(of("192.0.2.7"), Some(("office", 120)));
        assert_eq!(of("::ffff:192.0.2.255"), Some(("assistant", 600)));
        assert_eq!(of("2001:db8:ffff::1"), Some(("assistant", 600)));
        assert_eq!(of("192.0.3.0"), None);
        assert!(allowances.of(Client::Unknown).is_none());
    }

    #[test]
    fn the_number_of_ranges_is_bounded() {
        let list = |count| format!("a=1@{}", vec!["192.0.2.1"; count].join(","));
        assert!(list(1_000).parse::<Allowances>().is_ok());
        assert_eq!(list(1_001).parse::<Allowances>().unwrap_err(), "lists more than 1000 ranges");
    }
}
