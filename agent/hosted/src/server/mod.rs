//! The endpoint on its two ports, from start-up to the end of the drain.

mod connections;
mod listener;

use std::{io, sync::Arc, time::Duration};

use stellarsight_http::Http;
use tokio::{net::TcpListener, time::timeout};

use self::listener::{Audience, Listener};
use crate::{Code, Endpoint, Settings, StartError};

/// A running call ends within the Bazaar's 3 s. Docker kills a container after 10.
const DRAIN_TIMEOUT: Duration = Duration::from_secs(5);
/// Scrapers and probes are few.
const INTERNAL_CONNECTIONS_MAX: usize = 32;

/// Serves until `stop` completes, and then lets the running calls finish.
pub async fn serve(settings: Settings, stop: impl Future<Output = ()>) -> Result<(), StartError> {
    let (public_socket, port) = bind(&settings.host, settings.port, "PORT").await?;
    let (internal_socket, metrics_port) =
        bind(&settings.host, settings.metrics_port, "METRICS_PORT").await?;
    let endpoint = Arc::new(Endpoint::new(settings, Http::sockets()));
    let Endpoint { settings, limits, draining, .. } = &*endpoint;
    let public = Listener::new(endpoint.clone(), Audience::Public, settings.connections_max);
    let internal = Listener::new(endpoint.clone(), Audience::Internal, INTERNAL_CONNECTIONS_MAX);
    tracing::info!(
        host = settings.host,
        port,
        metricsPort = metrics_port,
        upstream = settings.upstream.origin().ascii_serialization(),
        accessKey = settings.access_key.is_some(),
        redis = settings.redis.is_some(),
        "listening"
    );
    limits.connect().await;

    let serve_then_drain = async {
        tokio::select! {
            biased;
            () = stop => {}
            never = public.accept(public_socket) => match never {},
        }
        draining.cancel();
        tracing::info!("draining");
        let drained = timeout(DRAIN_TIMEOUT, public.drained()).await.is_ok();
        tracing::info!(drained, "stopped");
    };
    tokio::select! {
        biased;
        () = serve_then_drain => Ok(()),
        never = internal.accept(internal_socket) => match never {},
        never = limits.stay_connected() => match never {},
    }
}

async fn bind(host: &str, port: u16, setting: &str) -> Result<(TcpListener, u16), StartError> {
    let bound = async {
        let socket = TcpListener::bind((host, port)).await?;
        let port = socket.local_addr()?.port();
        Ok((socket, port))
    };
    bound.await.map_err(|error: io::Error| {
        let problem = format!("{port} cannot be opened on HOST {host}: {error}");
        StartError::new(Code::ListenFailed, setting, problem)
    })
}
