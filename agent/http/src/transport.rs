//! The seam itself.

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::{Request, Response};
use http_body_util::combinators::UnsyncBoxBody;

use crate::Outgoing;

/// A response body as it arrives.
pub type Body = UnsyncBoxBody<Bytes, HttpError>;

/// Which addresses a host name may resolve to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// The operator or a person chose the URL.
    Anywhere,
    /// A model or a seller chose it.
    PublicOnly,
}

/// Why there is no whole response. No variant holds a URL's path or query, which may be secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum HttpError {
    /// No connection was made, so nothing was sent.
    #[error("could not connect ({0})")]
    Unreachable(String),
    /// The peer may have read the request.
    #[error("the connection broke ({0})")]
    Interrupted(String),
    #[error("no answer in time")]
    Timeout,
    #[error("the answer is larger than the limit of {0} bytes")]
    TooLarge(usize),
    /// The host is not public, and nothing was sent.
    #[error("{0} is not a public address")]
    NotPublic(String),
    /// Only the proxy could resolve the name, so it may be an internal one. Nothing was sent.
    #[error("{0} does not resolve on this machine")]
    Unresolved(String),
}

/// Carries one request with an absolute URL. It neither follows a redirect nor retries.
pub trait Transport: Send + Sync + 'static {
    /// Under [`Reach::PublicOnly`], a name is connected only through its public addresses.
    fn send(
        &self,
        request: Request<Outgoing>,
        reach: Reach,
    ) -> BoxFuture<'_, Result<Response<Body>, HttpError>>;
}
