//! The network's doors to real processes.

use std::{net::SocketAddr, time::Duration};

use axum::{body::Body, extract::ConnectInfo};
use http::{Request, Response, StatusCode};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpStream},
    task::JoinSet,
};
use url::Url;

use super::{Broken, Net, Sender};

/// Above every request limit of the servers behind, so that each is theirs to enforce.
const REQUEST_BYTES_MAX: usize = 160 << 20;
/// The rest after a failed accept, which usually means that descriptors ran out.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

/// Serves each connection in a task of its own. Dropping the future ends them all.
pub async fn accept_each<Serving: Future<Output = ()> + Send + 'static>(
    listener: TcpListener,
    serve: impl Fn(TcpStream, SocketAddr) -> Serving,
) {
    let mut connections = JoinSet::new();
    loop {
        while connections.try_join_next().is_some() {}
        let Ok((stream, peer)) = listener.accept().await else {
            tokio::time::sleep(ACCEPT_PAUSE).await;
            continue;
        };
        drop(stream.set_nodelay(true));
        connections.spawn(serve(stream, peer));
    }
}

impl Net {
    /// Passes what arrives at `listener` to the server at `site`, as requests of `from`.
    /// Dropping the future closes every connection.
    pub async fn listen(self, listener: TcpListener, site: Url, from: Sender) {
        let serve = |stream, peer| self.clone().serve(stream, peer, site.clone(), from.clone());
        accept_each(listener, serve).await;
    }

    /// Serves one connection, plain or TLS. A request that gets no reply closes it.
    pub async fn serve(
        self,
        stream: impl AsyncRead + AsyncWrite + Unpin,
        peer: SocketAddr,
        site: Url,
        from: Sender,
    ) {
        let origin = site.origin().ascii_serialization();
        let service = service_fn(|request| self.pass(request, peer, &origin, &from));
        // An error is the peer's going away, or a fault at work.
        drop(http1::Builder::new().serve_connection(TokioIo::new(stream), service).await);
    }

    async fn pass(
        &self,
        request: Request<Incoming>,
        peer: SocketAddr,
        origin: &str,
        from: &Sender,
    ) -> Result<Response<Body>, Broken> {
        let (mut head, body) = request.into_parts();
        let Ok(body) = axum::body::to_bytes(Body::new(body), REQUEST_BYTES_MAX).await else {
            let mut refusal =
                Response::new(Body::from("The request is over 160 MiB, or broke off."));
            *refusal.status_mut() = StatusCode::PAYLOAD_TOO_LARGE;
            return Ok(refusal);
        };
        let target = head.uri.path_and_query().map_or("/", |target| target.as_str());
        head.uri = format!("{origin}{target}").parse().map_err(|_| Broken::Dropped)?;
        head.extensions.insert(ConnectInfo(peer));
        self.send(from, Request::from_parts(head, body)).await
    }
}
