//! A free loopback port before any service, plain or over TLS.

use std::{
    io,
    net::{Ipv4Addr, SocketAddr},
};

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::{rt::TokioIo, service::TowerToHyperService};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::server::TlsStream;
use tokio_util::{either::Either, task::AbortOnDropHandle};

use super::Certificate;
use crate::net::accept_each;

type Stream = Either<TcpStream, TlsStream<TcpStream>>;

/// An open port. Dropping it closes the port and its connections.
pub struct Front {
    url: String,
    _listening: AbortOnDropHandle<()>,
}

impl Front {
    /// Serves a router, over TLS if there is a certificate.
    pub async fn open(router: Router, tls: Option<&Certificate>) -> io::Result<Self> {
        Self::for_each_connection(tls, move |stream, _| {
            let service = TowerToHyperService::new(router.clone());
            // An error is the peer's going away.
            async {
                drop(http1::Builder::new().serve_connection(TokioIo::new(stream), service).await)
            }
        })
        .await
    }

    pub(super) async fn for_each_connection<Serving: Future<Output = ()> + Send>(
        tls: Option<&Certificate>,
        serve: impl Fn(Stream, SocketAddr) -> Serving + Clone + Send + 'static,
    ) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let scheme = if tls.is_some() { "https" } else { "http" };
        let url = format!("{scheme}://{}", listener.local_addr()?);
        let acceptor = tls.map(Certificate::acceptor);
        let listening = tokio::spawn(accept_each(listener, move |stream, peer| {
            let (acceptor, serve) = (acceptor.clone(), serve.clone());
            async move {
                let stream = match acceptor {
                    Some(acceptor) => acceptor.accept(stream).await.map(Either::Right),
                    None => Ok(Either::Left(stream)),
                };
                if let Ok(stream) = stream {
                    serve(stream, peer).await;
                }
            }
        }));
        Ok(Self { url, _listening: AbortOnDropHandle::new(listening) })
    }

    /// Its base URL, without a final slash.
    pub fn url(&self) -> &str {
        &self.url
    }
}
