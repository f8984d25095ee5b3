//! The production transport.

use std::{
    error::Error,
    iter,
    net::SocketAddr,
    sync::{Arc, OnceLock},
    time::Duration,
};

use futures_util::future::BoxFuture;
use http::{Request, Response, Uri, header::CONTENT_LENGTH};
use http_body_util::BodyExt;
use reqwest::{
    Client, Proxy,
    dns::{Addrs, Name, Resolve, Resolving},
    redirect,
};
use rustls::{ClientConfig, RootCertStore, crypto::CryptoProvider};
use rustls_platform_verifier::BuilderVerifierExt;
use tokio::time::timeout;
use url::Url;

use crate::{Body, HttpError, Outgoing, Proxies, Reach, Transport, coding, is_public};

/// Enough warm connections for a burst, without hoarding descriptors after it.
const IDLE_CONNECTIONS_PER_HOST_MAX: usize = 32;
/// Where a proxy is the only way out, a lookup may get no answer at all.
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(3);

/// How a connection is made.
#[derive(Clone, Copy)]
enum Route<'a> {
    Direct(Reach),
    Proxy(&'a Url),
}

/// One client for each route, with and without TLS, each built on first use.
///
/// Separate pools keep a guarded request off a connection that was opened unguarded, and plain
/// HTTP never pays for loading the system's certificates.
pub(crate) struct Sockets {
    proxies: Proxies,
    clients: [[OnceLock<Result<Client, HttpError>>; 2]; 3],
}

impl Sockets {
    pub(crate) fn new(proxies: Proxies) -> Self {
        Self { proxies, clients: Default::default() }
    }

    async fn route(&self, uri: &Uri, reach: Reach) -> Result<Route<'_>, HttpError> {
        let Some(proxy) = self.proxies.for_url(uri) else { return Ok(Route::Direct(reach)) };
        if reach == Reach::PublicOnly {
            let name = uri.host().unwrap_or_default().trim_matches(['[', ']']);
            let found = timeout(LOOKUP_TIMEOUT, tokio::net::lookup_host((name, 0))).await;
            let resolved: Vec<_> =
                found.into_iter().flatten().flatten().map(|at| at.ip()).collect();
            self.proxies.admits(name, &resolved)?;
        }
        Ok(Route::Proxy(proxy))
    }
}

impl Transport for Sockets {
    fn send(
        &self,
        request: Request<Outgoing>,
        reach: Reach,
    ) -> BoxFuture<'_, Result<Response<Body>, HttpError>> {
        Box::pin(async move {
            let tls = request.uri().scheme_str() == Some("https");
            let route = self.route(request.uri(), reach).await?;
            let pool = match route {
                Route::Direct(Reach::Anywhere) => 0,
                Route::Direct(Reach::PublicOnly) => 1,
                Route::Proxy(_) => 2,
            };
            let slot = &self.clients[pool][usize::from(tls)];
            let client = slot.get_or_init(|| client(route, tls)).as_ref().map_err(Clone::clone)?;
            let response = client.execute(prepared(request)?).await.map_err(|error| {
                match (cause(error), route) {
                    (HttpError::Unreachable(why), Route::Proxy(_)) => {
                        HttpError::Unreachable(format!("through the proxy: {why}"))
                    }
                    (error, _) => error,
                }
            })?;
            Ok(Response::from(response).map(|body| body.map_err(cause).boxed_unsync()))
        })
    }
}

fn prepared(request: Request<Outgoing>) -> Result<reqwest::Request, HttpError> {
    let (mut head, body) = request.into_parts();
    coding::accept(&mut head.headers);
    let body = match body {
        Outgoing::Whole(bytes) => reqwest::Body::from(bytes),
        Outgoing::Streamed { length, open } => {
            // Many servers refuse a chunked upload.
            head.headers.insert(CONTENT_LENGTH, length.into());
            reqwest::Body::wrap_stream(open())
        }
    };
    Request::from_parts(head, body).try_into().map_err(cause)
}

fn client(route: Route, tls: bool) -> Result<Client, HttpError> {
    let tls = tls || matches!(route, Route::Proxy(proxy) if proxy.scheme() == "https");
    let tls = tls_config(tls).map_err(|error| HttpError::Unreachable(error.to_string()))?;
    let mut builder = Client::builder()
        .user_agent(concat!("stellarsight/", env!("CARGO_PKG_VERSION")))
        .tls_backend_preconfigured(tls)
        .redirect(redirect::Policy::none())
        .retry(reqwest::retry::never())
        // reqwest would read the variables itself, and send a guarded request past the guard.
        .no_proxy()
        // The program around us may have built reqwest with its own decoders.
        .no_gzip()
        .no_brotli()
        .no_zstd()
        .no_deflate()
        .pool_max_idle_per_host(IDLE_CONNECTIONS_PER_HOST_MAX);
    match route {
        Route::Direct(Reach::Anywhere) => {}
        Route::Direct(Reach::PublicOnly) => {
            builder = builder.dns_resolver(Arc::new(PublicResolver))
        }
        Route::Proxy(url) => builder = builder.proxy(Proxy::all(url.as_str()).map_err(cause)?),
    }
    builder.build().map_err(cause)
}

/// Uses the program's provider if it has installed one, and never installs its own.
fn tls_config(trusts_the_system: bool) -> Result<ClientConfig, rustls::Error> {
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but is far smaller and quicker to build"
    )]
    let ring = || Arc::new(rustls::crypto::ring::default_provider());
    let provider = CryptoProvider::get_default().cloned().unwrap_or_else(ring);
    let builder =
        ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
    let builder = match trusts_the_system {
        true => builder.with_platform_verifier()?,
        false => builder.with_root_certificates(RootCertStore::empty()),
    };
    let mut config = builder.with_no_client_auth();
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    Ok(config)
}

/// Filters at the moment of connecting, so a name cannot change its answer after being judged.
struct PublicResolver;

impl Resolve for PublicResolver {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            let resolved = tokio::net::lookup_host((name.as_str(), 0)).await?;
            let public: Vec<SocketAddr> = resolved.filter(|at| is_public(at.ip())).collect();
            if public.is_empty() {
                return Err(HttpError::NotPublic(name.as_str().into()).into());
            }
            Ok(Box::new(public.into_iter()) as Addrs)
        })
    }
}

/// Keeps the innermost cause: it is the useful one, and it holds no URL.
fn cause(error: reqwest::Error) -> HttpError {
    let unsent = error.is_connect() || error.is_builder();
    let error = error.without_url();
    let chain = iter::successors(Some(&error as &dyn Error), |error| (*error).source());
    let innermost = chain.last().unwrap_or(&error);
    match innermost.downcast_ref::<HttpError>() {
        Some(refusal) => refusal.clone(),
        None if unsent => HttpError::Unreachable(innermost.to_string()),
        None => HttpError::Interrupted(innermost.to_string()),
    }
}
