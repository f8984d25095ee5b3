//! Rail402's access keys and per-client budgets.

use std::{
    collections::{HashMap, HashSet},
    net::IpAddr,
};

use axum::http::{HeaderMap, header::AUTHORIZATION};
use sha2::{Digest, Sha256};

use crate::dialect::Problem;

const WINDOW_MS: i64 = 60_000;
/// Past this many clients, those whose minute has ended are forgotten.
const CLIENTS_BEFORE_SWEEP: usize = 10_000;
const CACHED_SEARCHES_MAX: usize = 1000;
const CLIENT_NAME_BYTES_MAX: usize = 64;
const UNCACHED_SEARCH_COST: u32 = 5;

/// What each client may ask of the Bazaar in a minute. The defaults are Rail402's.
#[derive(Clone, Debug)]
pub struct Limits {
    pub requests_per_minute: u32,
    /// A new search costs 5, a repeated one or a listing 1, a page 1 plus 1 per 1000 of offset.
    pub cost_per_minute: u32,
    pub keys: Vec<AccessKey>,
}

impl Default for Limits {
    fn default() -> Self {
        Self { requests_per_minute: 600, cost_per_minute: 120, keys: Vec::new() }
    }
}

/// A key with the `discovery-internal` scope. Only its hash is kept.
#[derive(Clone, Debug)]
pub struct AccessKey {
    sha256: [u8; 32],
    requests_per_minute: u32,
    forwarded_client_requests_per_minute: Option<u32>,
}

impl AccessKey {
    /// With a budget for forwarded clients, the key's `X-Rail402-Client` header is believed.
    pub fn internal(
        key: &str,
        requests_per_minute: u32,
        forwarded_client_requests_per_minute: Option<u32>,
    ) -> Self {
        let sha256 = Sha256::digest(key).into();
        Self { sha256, requests_per_minute, forwarded_client_requests_per_minute }
    }
}

/// Who sent a request.
pub(crate) struct Caller<'a> {
    pub(crate) address: Option<IpAddr>,
    pub(crate) headers: &'a HeaderMap,
}

impl Caller<'_> {
    fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    fn key(&self) -> Option<&str> {
        let bearer = self.header(AUTHORIZATION.as_str()).and_then(|v| v.strip_prefix("Bearer "));
        bearer.or_else(|| self.header("x-api-key"))
    }

    fn forwarded_client(&self) -> Option<&str> {
        self.header("x-rail402-client").filter(|name| {
            (1..=CLIENT_NAME_BYTES_MAX).contains(&name.len())
                && name.bytes().all(|b| b.is_ascii_alphanumeric() || b"._:-".contains(&b))
        })
    }
}

/// The work that a request asks for.
pub(crate) enum Work<'a> {
    Listing,
    Page { offset: usize },
    Search { query_string: &'a str, revision: u64 },
}

#[derive(PartialEq, Eq, Hash)]
enum Bucket {
    Address(Option<IpAddr>),
    Key(usize),
    Forwarded(usize, String),
}

/// What a bucket has used of the minute that began with its first request.
#[derive(Default)]
struct Minute {
    ends_ms: i64,
    requests: u32,
    cost: u32,
}

pub(crate) struct Budgets {
    limits: Limits,
    used: HashMap<Bucket, Minute>,
    cached: HashSet<(u64, String)>,
}

impl Budgets {
    pub(crate) fn new(limits: Limits) -> Self {
        Self { limits, used: HashMap::new(), cached: HashSet::new() }
    }

    /// Counts a request against its caller's budget, or refuses it.
    pub(crate) fn charge(
        &mut self,
        caller: &Caller,
        work: Work,
        now_ms: i64,
    ) -> Result<(), Problem> {
        if self.used.len() > CLIENTS_BEFORE_SWEEP {
            self.used.retain(|_, minute| minute.ends_ms > now_ms);
        }
        let (cost, search) = match work {
            Work::Listing => (1, None),
            Work::Page { offset } => (1 + (offset / 1000) as u32, None),
            Work::Search { query_string, revision } => {
                let search = (revision, query_string.to_owned());
                (if self.cached.contains(&search) { 1 } else { UNCACHED_SEARCH_COST }, Some(search))
            }
        };
        let hash = caller.key().map(|key| <[u8; 32]>::from(Sha256::digest(key)));
        match self.limits.keys.iter().position(|key| Some(key.sha256) == hash) {
            Some(at) => {
                let key = self.limits.keys[at].clone();
                let allowance = key.forwarded_client_requests_per_minute;
                if let Some((name, allowance)) = caller.forwarded_client().zip(allowance) {
                    self.spend(Bucket::Forwarded(at, name.to_owned()), allowance, 0, now_ms)?;
                }
                self.spend(Bucket::Key(at), key.requests_per_minute, 0, now_ms)?;
            }
            None => {
                let allowance = self.limits.requests_per_minute;
                self.spend(Bucket::Address(caller.address), allowance, cost, now_ms)?;
            }
        }
        if self.cached.len() >= CACHED_SEARCHES_MAX {
            self.cached.clear();
        }
        self.cached.extend(search);
        Ok(())
    }

    fn spend(
        &mut self,
        bucket: Bucket,
        requests_max: u32,
        cost: u32,
        now_ms: i64,
    ) -> Result<(), Problem> {
        let minute = self.used.entry(bucket).or_default();
        if minute.ends_ms <= now_ms {
            *minute = Minute { ends_ms: now_ms + WINDOW_MS, ..Minute::default() };
        }
        let cost = minute.cost.saturating_add(cost);
        if minute.requests >= requests_max || cost > self.limits.cost_per_minute {
            return Err(Problem::rate_limited((minute.ends_ms - now_ms + 999) / 1000));
        }
        minute.requests += 1;
        minute.cost = cost;
        Ok(())
    }
}
