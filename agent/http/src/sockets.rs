//! The production transport.

use std::{
    error::Error,
    iter,
    net::SocketAddr,
    sync::{Arc, OnceLock},
};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::{Request, Response};
use http_body_util::BodyExt;
use reqwest::{
    Client,
    dns::{Addrs, Name, Resolve, Resolving},
    redirect,
};
use rustls::{ClientConfig, RootCertStore, crypto::CryptoProvider};
use rustls_platform_verifier::BuilderVerifierExt;

use crate::{Body, HttpError, Reach, Transport, coding, is_public};

/// Enough warm connections for a burst, without hoarding descriptors after it.
const IDLE_CONNECTIONS_PER_HOST_MAX: usize = 32;

/// One client for each reach, with and without TLS, each built on first use.
///
/// Separate pools keep a guarded request off a connection that was opened unguarded, and plain
/// HTTP never pays for loading the system's certificates.
#[derive(Default)]
pub(crate) struct Sockets {
    clients: [[OnceLock<Result<Client, HttpError>>; 2]; 2],
}

impl Transport for Sockets {
    fn send(
        &self,
        mut request: Request<Bytes>,
        reach: Reach,
    ) -> BoxFuture<'_, Result<Response<Body>, HttpError>> {
        Box::pin(async move {
            let tls = request.uri().scheme_str() == Some("https");
            let slot = &self.clients[usize::from(reach == Reach::PublicOnly)][usize::from(tls)];
            let client = slot.get_or_init(|| client(reach, tls)).as_ref().map_err(Clone::clone)?;
            coding::accept(request.headers_mut());
            let response =
                client.execute(request.try_into().map_err(cause)?).await.map_err(cause)?;
            let response = Response::from(response).map(|body| body.map_err(cause).boxed_unsync());
            Ok(coding::decode(response))
        })
    }
}

fn client(reach: Reach, tls: bool) -> Result<Client, HttpError> {
    let tls = tls_config(tls).map_err(|error| HttpError::Unreachable(error.to_string()))?;
    let mut builder = Client::builder()
        .user_agent(concat!("stellarsight/", env!("CARGO_PKG_VERSION")))
        .tls_backend_preconfigured(tls)
        .redirect(redirect::Policy::none())
        .retry(reqwest::retry::never())
        // A proxy would resolve names itself, out of the guard's sight.
        .no_proxy()
        // The program around us may have built reqwest with its own decoders.
        .no_gzip()
        .no_brotli()
        .no_zstd()
        .no_deflate()
        .pool_max_idle_per_host(IDLE_CONNECTIONS_PER_HOST_MAX);
    if reach == Reach::PublicOnly {
        builder = builder.dns_resolver(Arc::new(PublicResolver));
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
