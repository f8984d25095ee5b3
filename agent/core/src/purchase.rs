//! What makes two calls the same purchase.
//!
//! Journals hold these digests, so what goes into one can never change.

use serde_json::Value;
use sha2::{Digest as _, Sha256};
use url::{Position, Url, form_urlencoded};

use crate::{Network, ToolCall, canonical};

const BUY_AGAIN_PREFIX: &str = "again-";
const BUY_AGAIN_DIGITS: usize = 20;

/// Half a SHA-256.
pub type Digest = [u8; 16];

/// Who buys. Purchases of different buyers have nothing to do with each other.
#[derive(Clone, Copy, Debug)]
pub struct Buyer<'a> {
    pub agent: &'a str,
    pub payer: &'a str,
    pub network: Network,
}

/// A request to a seller, as far as it names a purchase.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    pub method: &'a str,
    pub url: &'a Url,
    /// The caller's own, with their names in lower case.
    pub headers: &'a [(&'a str, &'a [u8])],
    pub content: Content<'a>,
}

#[derive(Clone, Copy, Debug)]
pub enum Content<'a> {
    Body(&'a [u8]),
    /// A large file or a form, by a SHA-256 of what it holds.
    Upload([u8; 32]),
    Tool(&'a ToolCall),
}

/// The name that a call and its repeats have in common.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Purchase {
    pub agent: String,
    /// Equal for the same request, however its parameters are ordered and escaped.
    pub request: Digest,
    /// The request exactly as it is sent, which is how journal format 1 named it.
    pub as_sent: Digest,
    pub key: Option<Key>,
    /// The caller's own name for the call, which finds it when its request cannot be derived.
    pub alias: Option<Digest>,
}

/// An idempotency key. Where there is one, it is the purchase.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key {
    pub digest: Digest,
    /// It came from [`Purchase::buy_again`], so its payment also becomes the request's latest.
    pub renews: bool,
}

impl Buyer<'_> {
    /// The agent of a process that holds the key itself.
    pub const LOCAL: &'static str = "local";

    pub fn alias(&self, name: &Value, key: Option<&str>) -> Digest {
        self.digest(&[key.unwrap_or_default().as_bytes(), &canonical(name.to_string().as_bytes())])
    }

    /// The digest of a caller's own idempotency key.
    pub fn key(&self, key: &str) -> Digest {
        self.digest(&[key.as_bytes()])
    }

    fn request(&self, request: &Request, query: &str, content: &[u8]) -> Digest {
        let url = format!("{}?{query}", &request.url[..Position::AfterPath]);
        let tool = match request.content {
            Content::Tool(tool) => tool.name.as_str(),
            Content::Body(_) | Content::Upload(_) => "",
        };
        let mut parts = vec![request.method.as_bytes(), url.as_bytes(), tool.as_bytes(), content];
        // By name only: the values of one name are a list, whose order counts.
        let mut headers = request.headers.to_vec();
        headers.sort_by_key(|(name, _)| *name);
        for (name, value) in headers {
            parts.extend([name.as_bytes(), value]);
        }
        self.digest(&parts)
    }

    fn digest(&self, parts: &[&[u8]]) -> Digest {
        digest(&[&[self.payer.as_bytes(), self.network.id().as_bytes()], parts].concat())
    }
}

impl Purchase {
    /// `in_order` is the same request with its parameters sorted before they were encoded, where
    /// that differs: the order of an object's keys cannot be seen in a query or a form.
    pub fn of(
        buyer: Buyer,
        sent: Request,
        in_order: Option<Request>,
        key: Option<&str>,
        alias: Option<&Value>,
    ) -> Self {
        let content = sent.canonical_content();
        let as_sent = buyer.request(&sent, &sorted_query(sent.url, str::to_owned), &content);
        let (named, content) = match in_order {
            Some(in_order) => (in_order, in_order.canonical_content()),
            None => (sent, content),
        };
        let request = buyer.request(&named, &sorted_query(named.url, escaped_anew), &content);
        let key_of = |key: &str| match is_buy_again(key) {
            // Used for another request, such a key must not be spent for its own.
            true => Key { digest: buyer.digest(&[key.as_bytes(), &request]), renews: true },
            false => Key { digest: buyer.key(key), renews: false },
        };
        Self {
            agent: buyer.agent.to_owned(),
            request,
            as_sent,
            key: key.map(key_of),
            alias: alias.map(|name| buyer.alias(name, key)),
        }
    }

    /// The same request without a key.
    pub fn unkeyed(&self) -> Self {
        Self { key: None, ..self.clone() }
    }

    pub fn is_same_request(&self, earlier: &Self) -> bool {
        [self.request, self.as_sent].contains(&earlier.request)
    }

    /// Calls with the same one of these wait for each other.
    pub fn lock_name(&self) -> Digest {
        match self.key {
            Some(Key { digest, renews: false }) => digest,
            _ => self.request,
        }
    }

    /// An idempotency key that buys this request anew, given the nonce of its latest payment.
    pub fn buy_again(&self, latest_nonce: i64) -> String {
        let digits = hex::encode(digest(&[b"again", &self.request, &latest_nonce.to_be_bytes()]));
        format!("{BUY_AGAIN_PREFIX}{}", &digits[..BUY_AGAIN_DIGITS])
    }

    /// The `payment-identifier`. It is a digest that includes the payer, and never the caller's
    /// key itself: a seller would take two wallets that chose the same key for one.
    pub fn identifier(&self, nonce: i64) -> String {
        let digest = match self.key {
            Some(key) => key.digest,
            None => digest(&[&self.request, &nonce.to_be_bytes()]),
        };
        format!("pay_{}", hex::encode(digest))
    }
}

impl Request<'_> {
    fn canonical_content(&self) -> Vec<u8> {
        match self.content {
            Content::Body(bytes) => canonical(bytes),
            Content::Upload(hash) => [b"\0upload", &hash[..]].concat(),
            Content::Tool(tool) => {
                canonical(&serde_json::to_vec(&tool.arguments).unwrap_or_default())
            }
        }
    }
}

fn is_buy_again(key: &str) -> bool {
    key.strip_prefix(BUY_AGAIN_PREFIX).is_some_and(|digits| {
        digits.len() == BUY_AGAIN_DIGITS && digits.bytes().all(|byte| byte.is_ascii_hexdigit())
    })
}

/// A model that repeats a call may write its keys in another order.
fn canonical(bytes: &[u8]) -> Vec<u8> {
    canonical::json(bytes).map_or_else(|| bytes.to_vec(), String::into_bytes)
}

/// By name only: the values of one name are a list, whose order counts.
fn sorted_query(url: &Url, spell: fn(&str) -> String) -> String {
    let mut pairs: Vec<_> = url.query().unwrap_or_default().split('&').map(spell).collect();
    pairs.sort_by(|one, other| one.split('=').next().cmp(&other.split('=').next()));
    pairs.join("&")
}

/// `a%20b` typed into a URL and `a b` given as a parameter are one value.
fn escaped_anew(pair: &str) -> String {
    let escape = |part: &str| {
        let spaced = part.replace('+', " ");
        let bytes: Vec<u8> = percent_encoding::percent_decode_str(&spaced).collect();
        form_urlencoded::byte_serialize(&bytes).collect::<String>()
    };
    pair.splitn(2, '=').map(escape).collect::<Vec<_>>().join("=")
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
