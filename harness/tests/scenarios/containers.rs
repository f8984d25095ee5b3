//! What `STELLARSIGHT_LIVE=docker` starts: a real Stellar network, and the hosted image with Redis.

use std::{path::Path, time::Duration};

use anyhow::{Context, ensure};
use bytes::Bytes;
use http::Request;
use stellarsight_sim::live::{LiveChain, Purpose, sockets};
use stellarsight_stub_wire::{fetch, stellar::Network};
use testcontainers::{
    ContainerAsync, GenericBuildableImage, GenericImage, ImageExt,
    core::{IntoContainerPort, WaitFor},
    runners::{AsyncBuilder, AsyncRunner},
};
use tokio::{
    runtime::Runtime,
    time::{Instant, sleep},
};
use url::Url;

/// Horizon, Friendbot and the RPC share this port.
const QUICKSTART_PORT: u16 = 8000;
const HOSTED_PORT: u16 = 8080;
/// Core upgrades its protocol and its Soroban limits before the network is of any use.
const START_TIME_MAX: Duration = Duration::from_secs(300);
const START_PAUSE: Duration = Duration::from_secs(2);

/// A private network of real stellar-core, for as long as this lives.
pub(crate) struct Quickstart {
    pub(crate) rpc_url: Url,
    container: Option<ContainerAsync<GenericImage>>,
    runtime: Runtime,
}

impl Quickstart {
    pub(crate) fn start() -> Result<Self, String> {
        let runtime = Runtime::new().map_err(|cause| cause.to_string())?;
        let started = runtime.block_on(start_quickstart());
        let (container, rpc_url) = started.map_err(|cause| format!("{cause:#}"))?;
        Ok(Self { rpc_url, container: Some(container), runtime })
    }
}

impl Drop for Quickstart {
    fn drop(&mut self) {
        // A container removes itself when dropped, and needs a runtime for that.
        self.runtime.block_on(async { drop(self.container.take()) });
    }
}

async fn start_quickstart() -> anyhow::Result<(ContainerAsync<GenericImage>, Url)> {
    let container = GenericImage::new("stellar/quickstart", "latest")
        .with_exposed_port(QUICKSTART_PORT.tcp())
        // Its own passphrase is "Standalone Network ; February 2017", for which x402 has no name.
        .with_env_var("NETWORK_PASSPHRASE", Network::testnet().passphrase)
        .with_cmd(["--local"])
        .start()
        .await
        .context("cannot start stellar/quickstart; is Docker running?")?;
    let rpc_url = url_of(&container, QUICKSTART_PORT, "/rpc").await?;
    // It is ready once it has funded accounts and deployed a contract.
    let deadline = Instant::now() + START_TIME_MAX;
    while let Err(cause) = LiveChain::connect(&rpc_url, Purpose::Auditing).await {
        ensure!(Instant::now() < deadline, "stellar/quickstart did not become ready: {cause}");
        sleep(START_PAUSE).await;
    }
    Ok((container, rpc_url))
}

async fn url_of(
    container: &ContainerAsync<GenericImage>,
    port: u16,
    path: &str,
) -> anyhow::Result<Url> {
    let (host, port) = (container.get_host().await?, container.get_host_port_ipv4(port).await?);
    Ok(format!("http://{host}:{port}{path}").parse()?)
}

/// Two replicas allow a client three requests between them, where each alone would allow three.
pub(crate) fn replicas_of_the_hosted_image_share_a_limit() -> Result<(), String> {
    let runtime = Runtime::new().map_err(|cause| cause.to_string())?;
    let statuses =
        runtime.block_on(ping_replicas_in_turn()).map_err(|cause| format!("{cause:#}"))?;
    assert_eq!(statuses, [200, 200, 200, 429, 429, 429]);
    Ok(())
}

async fn ping_replicas_in_turn() -> anyhow::Result<Vec<u16>> {
    let image = hosted_image().build_image().await.context("cannot build the Dockerfile")?;
    let network = format!("stellarsight-{}", std::process::id());
    let redis_host = format!("{network}-redis");
    let _redis = GenericImage::new("redis", "7-alpine")
        .with_wait_for(WaitFor::message_on_stdout("Ready to accept connections"))
        .with_network(network.as_str())
        .with_container_name(&redis_host)
        .start()
        .await?;
    let replica = || {
        (image.clone().with_exposed_port(HOSTED_PORT.tcp()))
            .with_wait_for(WaitFor::message_on_stderr("listening"))
            .with_network(network.as_str())
            .with_readonly_rootfs(true)
            // A ping needs no Bazaar.
            .with_env_var("RAIL402_MCP_UPSTREAM", "http://bazaar.invalid")
            .with_env_var("PUBLIC_HOSTS", "mcp.test")
            .with_env_var("TRUSTED_PROXY_HOPS", "0")
            .with_env_var("RAIL402_MCP_RATE_PER_MINUTE", "3")
            .with_env_var("RAIL402_MCP_REDIS_URL", format!("redis://{redis_host}:6379"))
            .start()
    };
    let replicas = [replica().await?, replica().await?];

    let (client, mut statuses) = (sockets(), Vec::new());
    for replica in replicas.iter().cycle().take(6) {
        let ping = Request::post(url_of(replica, HOSTED_PORT, "/mcp/testnet").await?.as_str())
            .header("host", "mcp.test")
            .header("content-type", "application/json")
            .header("accept", "application/json, text/event-stream")
            .body(Bytes::from_static(br#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#))?;
        statuses
            .push(fetch(&client, ping).await.map_err(anyhow::Error::from_boxed)?.status().as_u16());
    }
    Ok(statuses)
}

/// The repository's Dockerfile. This way of building reads no `.dockerignore`, so the context is
/// what cargo needs and no more.
fn hosted_image() -> GenericBuildableImage {
    const CONTEXT: [&str; 10] = [
        "Cargo.lock",
        "Cargo.toml",
        "LICENSE",
        "README.md",
        "agent",
        "benches",
        "stubs",
        "harness/Cargo.toml",
        "harness/src",
        "harness/tests",
    ];
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let image = GenericBuildableImage::new("rail402-mcp", "test");
    CONTEXT.into_iter().fold(image.with_dockerfile(root.join("Dockerfile")), |image, path| {
        image.with_file(root.join(path), format!("./{path}"))
    })
}
