//! A checked request, and what makes two of them the same purchase.

use std::time::Duration;

use http::Method;
use serde_json::Value;
use sha2::{Digest as _, Sha256};
use stellarsight_http::urls;
use stellarsight_x402::{Code, Network, Rejection, text};
use url::Url;

use crate::{PayRequest, Wallet, journal::Digest, seller::Target};

const URL_BYTES_MAX: usize = 16 * 1024;
const BODY_BYTES_MAX: usize = 16 * 1024 * 1024;
const NAME_BYTES_MAX: usize = 256;
const TIMEOUT_MAX: Duration = Duration::from_secs(3600);
/// The form that the `payment-identifier` extension allows.
const IDENTIFIER_LENGTH: std::ops::RangeInclusive<usize> = 16..=128;

pub(super) struct Purchase {
    /// Equal for a call and its repeats.
    pub(super) key: Digest,
    /// Equal for the same payer, network, method, URL and body.
    pub(super) request: Digest,
    /// Equal for a call and its repeats, even before their request is known.
    pub(super) alias: Option<Digest>,
    pub(super) target: Target,
    idempotency_key: Option<String>,
    tool: Option<String>,
}

impl Purchase {
    pub(super) fn of(request: &PayRequest, target: Target, payer: &str, network: Network) -> Self {
        let tool = request.tool.as_ref();
        let content = match (tool, &request.body) {
            (Some(tool), _) => canonical(tool.arguments.clone().into()),
            (None, Some(body)) => {
                serde_json::from_slice(&body.bytes).map_or_else(|_| body.bytes.to_vec(), canonical)
            }
            (None, None) => Vec::new(),
        };
        let alias = alias(request, payer, network);
        let (payer, network) = (payer.as_bytes(), network.id().as_bytes());
        let request_digest = digest(&[
            payer,
            network,
            target.method.as_str().as_bytes(),
            sorted_query(&target.url).as_bytes(),
            tool.map_or("", |tool| &tool.name).as_bytes(),
            &content,
        ]);
        let idempotency_key = request.idempotency_key.clone();
        Self {
            key: match &idempotency_key {
                Some(key) => digest(&[payer, network, key.as_bytes()]),
                None => request_digest,
            },
            request: request_digest,
            alias,
            target,
            idempotency_key,
            tool: tool.map(|tool| tool.name.clone()),
        }
    }

    /// The purchase that this request's alias last stood for.
    pub(super) fn recalled(wallet: &Wallet, request: &PayRequest) -> Option<Self> {
        let alias = alias(request, wallet.address().ok()?, wallet.policy().network)?;
        let idempotency_key = request.idempotency_key.clone();
        let (key, request, target) = wallet.0.journal.aliased(&alias).ok()??;
        Some(Self { key, request, alias: Some(alias), target, idempotency_key, tool: None })
    }

    pub(super) fn is_keyed(&self) -> bool {
        self.idempotency_key.is_some()
    }

    /// The resource as a listing names it: its URL, with `#name` for a tool.
    pub(super) fn resource(&self, url: &Url) -> String {
        self.tool.as_ref().map_or_else(|| url.to_string(), |tool| format!("{url}#{tool}"))
    }

    /// The `payment-identifier`: the caller's key where it has the allowed form, else a digest.
    pub(super) fn identifier(&self, nonce: i64) -> String {
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
        match &self.idempotency_key {
            Some(key) if IDENTIFIER_LENGTH.contains(&key.len()) && key.bytes().all(is_allowed) => {
                key.clone()
            }
            Some(_) => format!("pay_{}", hex::encode(self.key)),
            None => format!("pay_{}", hex::encode(digest(&[&self.key, &nonce.to_be_bytes()]))),
        }
    }
}

/// Checks every argument, so that a bad one is named before any setting is.
pub(super) fn target(request: &PayRequest) -> Result<Target, Rejection> {
    let bad = |why: String| Err(Code::BadRequest.because(why));
    let Some(mut url) = urls::parse_web(&request.url) else {
        return bad(format!(
            "`url` is {}, not an absolute http(s) URL.",
            text::quote(&request.url)
        ));
    };
    url.set_fragment(None);
    if !request.query.is_empty() {
        url.query_pairs_mut().extend_pairs(&request.query);
    }
    let is_name = |name: &String| (1..=NAME_BYTES_MAX).contains(&name.len());
    let body_bytes = request.body.as_ref().map_or(0, |body| body.bytes.len());
    let method = if request.tool.is_some() { Method::POST } else { request.method.clone() };

    if urls::has_credentials(&url) {
        bad("`url` holds a user name or a password; remove it.".into())
    } else if url.as_str().len() > URL_BYTES_MAX {
        bad(format!("`url` with its parameters is longer than {URL_BYTES_MAX} bytes."))
    } else if body_bytes > BODY_BYTES_MAX {
        bad(format!("The body (`params`) is larger than {BODY_BYTES_MAX} bytes."))
    } else if body_bytes > 0 && method == Method::GET {
        bad("A GET has no body; choose another `method`.".into())
    } else if !request.idempotency_key.iter().all(is_name) {
        bad(format!("`idempotencyKey` must be 1 to {NAME_BYTES_MAX} bytes long."))
    } else if !request.tool.iter().all(|tool| is_name(&tool.name)) {
        bad(format!("The tool's name in `url` must be 1 to {NAME_BYTES_MAX} bytes long."))
    } else if request.timeout > TIMEOUT_MAX {
        bad("The timeout is longer than an hour.".into())
    } else {
        Ok(Target { url, method, in_headers: true })
    }
}

fn alias(request: &PayRequest, payer: &str, network: Network) -> Option<Digest> {
    let name = canonical(request.alias.clone()?);
    let key = request.idempotency_key.as_deref().unwrap_or_default();
    Some(digest(&[payer.as_bytes(), network.id().as_bytes(), key.as_bytes(), &name]))
}

/// A model that repeats a call may write its keys in another order.
fn canonical(mut json: Value) -> Vec<u8> {
    json.sort_all_objects();
    json.to_string().into()
}

fn sorted_query(url: &Url) -> String {
    let mut pairs: Vec<_> = url.query().unwrap_or_default().split('&').collect();
    pairs.sort_by_key(|pair| pair.split('=').next());
    format!("{}?{}", &url[..url::Position::AfterPath], pairs.join("&"))
}

fn digest(parts: &[&[u8]]) -> Digest {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update((part.len() as u64).to_be_bytes());
        hash.update(part);
    }
    let hash = hash.finalize();
    std::array::from_fn(|index| hash[index])
}
