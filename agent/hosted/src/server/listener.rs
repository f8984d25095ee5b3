//! HTTP/1.1 on one port, with a bound on every wait for a client.

use std::{convert::Infallible, io, net::IpAddr, pin::pin, sync::Arc, time::Duration};

use http::Request;
use http_body_util::Full;
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use parking_lot::Mutex;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite},
    net::TcpListener,
    time::{Instant, sleep, sleep_until, timeout},
};
use tokio_util::task::TaskTracker;

use super::connections::{Connection, Connections};
use crate::{
    Endpoint,
    body::{BODY_TIMEOUT, receive},
};

/// For a request's headers. It also ends a connection that is idle between requests.
const HEADER_TIMEOUT: Duration = Duration::from_secs(10);
/// With cookies and a proxy's additions, real requests have a few kilobytes.
const HEADER_BYTES_MAX: usize = 16 * 1024;
/// Longer than a request may take to arrive, so it only catches a client that stopped reading.
const STALL_TIMEOUT: Duration =
    Duration::from_secs(HEADER_TIMEOUT.as_secs() + BODY_TIMEOUT.as_secs() + 1);
/// Closing a socket with unread input resets it, and the client may lose the answer. So after a
/// 413 the rest of the upload is discarded for a while.
const LINGER_TIMEOUT: Duration = Duration::from_secs(1);
const LINGER_BYTES_MAX: u64 = 16 * 1024 * 1024;
/// After a failed `accept`, which would otherwise fail again at once.
const ACCEPT_PAUSE: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Audience {
    /// MCP.
    Public,
    /// Metrics and probes, which are served to the end of a drain.
    Internal,
}

pub(super) struct Listener {
    endpoint: Arc<Endpoint>,
    audience: Audience,
    connections: Mutex<Connections>,
    tasks: TaskTracker,
}

impl Listener {
    pub(super) fn new(endpoint: Arc<Endpoint>, audience: Audience, capacity: usize) -> Arc<Self> {
        let connections = Mutex::new(Connections::new(capacity));
        Arc::new(Self { endpoint, audience, connections, tasks: TaskTracker::new() })
    }

    pub(super) async fn accept(self: &Arc<Self>, socket: TcpListener) -> Infallible {
        loop {
            match socket.accept().await {
                Ok((stream, peer)) => {
                    // An answer is one write; a failure here only makes it slower.
                    let _ = stream.set_nodelay(true);
                    self.adopt(stream, peer.ip());
                    // Lets an evicted connection release its descriptor before the next arrives.
                    tokio::task::yield_now().await;
                }
                Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
                // Out of descriptors or memory, before the table is full.
                Err(_) => {
                    self.connections.lock().evict();
                    sleep(ACCEPT_PAUSE).await;
                }
            }
        }
    }

    /// Waits until every connection has ended.
    pub(super) async fn drained(&self) {
        self.tasks.close();
        self.tasks.wait().await;
    }

    fn adopt(self: &Arc<Self>, stream: impl Stream, peer: IpAddr) {
        let connection = self.connections.lock().open(peer.into());
        let listener = self.clone();
        self.tasks.spawn(async move {
            let metrics = &listener.endpoint.metrics;
            let counted = i64::from(listener.audience == Audience::Public);
            metrics.connections.inc_by(counted);
            let dropped = tokio::select! {
                biased;
                served = listener.serve(stream, peer, &connection) => served.err().and_then(blame),
                () = connection.evicted.notified() => Some("evicted"),
                () = stalled(&connection) => Some("stalled"),
            };
            listener.connections.lock().close(&connection);
            metrics.connections.dec_by(counted);
            if let Some(reason) = dropped.filter(|_| listener.audience == Audience::Public) {
                metrics.connection_dropped(reason);
            }
        });
    }

    async fn serve(
        &self,
        mut stream: impl Stream,
        peer: IpAddr,
        connection: &Connection,
    ) -> hyper::Result<()> {
        let service = service_fn(|request: Request<Incoming>| async move {
            let request = receive(request).await;
            connection.set_running();
            let response = match self.audience {
                Audience::Public => self.endpoint.answer(request, peer).await,
                Audience::Internal => {
                    self.endpoint.handle_internal(request.method(), request.uri().path())
                }
            };
            connection.set_waiting();
            Ok::<_, Infallible>(response.map(Full::new))
        });
        {
            let mut http = pin!(
                http1::Builder::new()
                    .timer(TokioTimer::new())
                    .header_read_timeout(HEADER_TIMEOUT)
                    .max_header_size(HEADER_BYTES_MAX)
                    .max_buf_size(4 * HEADER_BYTES_MAX)
                    .serve_connection(TokioIo::new(&mut stream), service)
            );
            tokio::select! {
                biased;
                served = http.as_mut() => served?,
                () = self.endpoint.draining.cancelled(), if self.audience == Audience::Public => {
                    http.as_mut().graceful_shutdown();
                    return http.await;
                }
            }
        }
        let (mut rest, mut nowhere) = (stream.take(LINGER_BYTES_MAX), tokio::io::sink());
        let _ = timeout(LINGER_TIMEOUT, tokio::io::copy(&mut rest, &mut nowhere)).await;
        Ok(())
    }
}

trait Stream: AsyncRead + AsyncWrite + Unpin + Send + 'static {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send + 'static> Stream for T {}

/// Why we ended a connection; `None` where the client did.
fn blame(error: hyper::Error) -> Option<&'static str> {
    (error.is_timeout().then_some("idle")).or(error.is_parse().then_some("malformed"))
}

async fn stalled(connection: &Connection) {
    loop {
        let deadline = connection.waiting_since().unwrap_or_else(Instant::now) + STALL_TIMEOUT;
        if deadline <= Instant::now() {
            return;
        }
        sleep_until(deadline).await;
    }
}

#[cfg(test)]
mod tests {
    use stellarsight_http::Http;
    use tokio::io::{AsyncWriteExt, duplex};

    use super::*;
    use crate::Settings;

    const GET: &str = "GET /mcp/testnet HTTP/1.1\r\nHost: a\r\n\r\n";

    /// Sends `bytes` and then neither sends nor reads. Returns the seconds until the server let
    /// go, the status that it wrote, and what it counted.
    async fn abandon(bytes: &str) -> (u64, String, Vec<String>) {
        let settings = Settings::from_variables([
            ("RAIL402_MCP_UPSTREAM", "http://127.0.0.1:1"),
            ("PUBLIC_HOSTS", "a"),
            ("TRUSTED_PROXY_HOPS", "0"),
        ]);
        let endpoint = Arc::new(Endpoint::new(settings.unwrap(), Http::sockets()));
        let listener = Listener::new(endpoint.clone(), Audience::Public, 16);
        let (mut client, server) = duplex(20_000);
        let started = Instant::now();
        listener.adopt(server, [127, 0, 0, 1].into());
        client.write_all(bytes.as_bytes()).await.unwrap();
        listener.drained().await;

        let mut written = String::new();
        client.read_to_string(&mut written).await.unwrap();
        let metrics = endpoint.metrics.text();
        assert!(metrics.contains("\nrail402_mcp_open_connections 0\n"));
        let counted = metrics.lines().filter_map(|line| line.split_once("{reason=\""));
        let counted = counted.filter_map(|(_, rest)| Some(rest.split_once('"')?.0.to_owned()));
        let status = written.split(' ').nth(1).unwrap_or_default();
        (started.elapsed().as_secs(), status.to_owned(), counted.collect())
    }

    #[tokio::test(start_paused = true)]
    async fn every_wait_for_a_client_ends() {
        let post =
            |length| format!("POST / HTTP/1.1\r\nHost: a\r\nContent-Length: {length}\r\n\r\n{{");
        for (bytes, seconds, status, counted) in [
            (String::new(), 10, "", &["idle"][..]),
            ("POST /mcp/testnet HTTP/1.1\r\nHo".into(), 10, "", &["idle"]),
            (GET.into(), 10, "405", &["method_not_allowed", "idle"]),
            (post(2), 31, "408", &["incomplete"]),
            (post(65_537), 1, "413", &["too_large"]),
            (GET.repeat(400), 41, "405", &["method_not_allowed", "stalled"]),
            (
                format!("GET / HTTP/1.1\r\nA: {}\r\n\r\n", "a".repeat(16_384)),
                0,
                "431",
                &["malformed"],
            ),
        ] {
            let (after, written, reasons) = abandon(&bytes).await;
            assert_eq!((after, written.as_str()), (seconds, status), "{bytes:.60}");
            assert_eq!(reasons, counted, "{bytes:.60}");
        }
    }
}
