//! The real endpoint between a Bazaar that costs almost nothing and clients that do the same.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{Ipv4Addr, TcpListener, TcpStream},
    path::Path,
    process::{Child, Command, Stdio},
    sync::Arc,
    thread,
    time::{Duration, SystemTime},
};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use stellarsight_benches::programs::MCP_VERSION;
use stellarsight_stub_bazaar::{Bazaar, Dialect, Listing};
use stellarsight_stub_seller::{Seller, SellerConfig};
use stellarsight_stub_wire::{client_of, stellar::Keypair};
use tower::ServiceExt;

/// A client that its allowance lets use the whole budget of tool calls.
pub(crate) const TRUSTED_CLIENT: Ipv4Addr = Ipv4Addr::new(192, 0, 2, 1);

/// Matches five of the stub seller's services, each with its real schema.
const QUERY: &str = "exchange rate invoice loan holidays postal code";
const RESULTS: usize = 5;
const PATIENCE: Duration = Duration::from_secs(10);

pub(crate) fn search() -> String {
    let params = json!({ "name": "search_stellar_resources", "arguments": { "query": QUERY } });
    json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params }).to_string()
}

/// Serves the stub Bazaar's answer to [`search`] from memory. Returns its URL and that answer's size.
#[tokio::main(flavor = "current_thread")]
pub(crate) async fn start_bazaar() -> Result<(String, usize)> {
    let bazaar = Bazaar::new(Dialect::Rail402, Arc::new(SystemTime::now));
    let (payee, unused) = (Keypair::named("seller").address(), client_of(bazaar.router()));
    let seller = Seller::new(SellerConfig::new(
        "https://seller.example",
        payee,
        "http://127.0.0.1:1",
        unused,
    ));
    for challenge in seller.listings() {
        bazaar.publish(Listing::from_challenge(&challenge)?);
    }
    let target = format!("/discovery/search?limit={RESULTS}&query={}", QUERY.replace(' ', "+"));
    let request = http::Request::get(target).body(axum::body::Body::empty())?;
    let page =
        axum::body::to_bytes(bazaar.router().oneshot(request).await?.into_body(), 1 << 20).await?;
    let found = serde_json::from_slice::<Value>(&page)?["resources"].as_array().map(Vec::len);
    ensure!(found == Some(RESULTS), "the query finds {found:?} listings, not {RESULTS}");

    let head = format!("HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n", page.len());
    let response: Arc<[u8]> = [head.as_bytes(), &page].concat().into();
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let url = format!("http://{}", listener.local_addr()?);
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let response = response.clone();
            thread::spawn(move || -> Result<()> {
                let mut peer = Connection::over(stream)?;
                while peer.read().is_ok() {
                    peer.0.get_mut().write_all(&response)?;
                }
                Ok(())
            });
        }
    });
    Ok((url, page.len()))
}

pub(crate) struct Endpoint {
    process: Child,
    port: u16,
}

impl Endpoint {
    /// Behind one proxy, so that a request can name its client, and with the largest budget.
    pub(crate) fn start(binary: &Path, bazaar: &str) -> Result<Self> {
        let process = Command::new(binary)
            .arg("--hosted")
            .env_clear()
            .envs([("HOST", "127.0.0.1"), ("PORT", "0"), ("METRICS_PORT", "0")])
            .envs([("PUBLIC_HOSTS", "mcp.example"), ("TRUSTED_PROXY_HOPS", "1")])
            .env("RAIL402_MCP_UPSTREAM", bazaar)
            .env("RAIL402_MCP_UPSTREAM_PER_MINUTE", "100000")
            .env("RAIL402_MCP_ALLOWANCES", format!("bench=100000@{TRUSTED_CLIENT}"))
            .stderr(Stdio::piped())
            .spawn()
            .with_context(|| {
                format!("cannot run {}; try `cargo build --release`", binary.display())
            })?;
        let mut endpoint = Self { process, port: 0 };
        let log = BufReader::new(endpoint.process.stderr.take().context("no stderr")?);
        let first: Value = serde_json::from_str(&log.lines().next().context("no log")??)?;
        endpoint.port = serde_json::from_value(first["port"].clone()).context(first)?;
        Ok(endpoint)
    }

    pub(crate) fn connect(&self) -> Result<Connection> {
        Connection::over(TcpStream::connect((Ipv4Addr::LOCALHOST, self.port))?)
    }

    pub(crate) fn pid(&self) -> u32 {
        self.process.id()
    }
}

impl Drop for Endpoint {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// Just enough HTTP/1.1 to leave the two cores to the endpoint.
pub(crate) struct Connection(BufReader<TcpStream>);

impl Connection {
    fn over(stream: TcpStream) -> Result<Self> {
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(PATIENCE))?;
        Ok(Self(BufReader::with_capacity(64 << 10, stream)))
    }

    /// The status and the body of the answer.
    pub(crate) fn post(
        &mut self,
        client: Ipv4Addr,
        headers: &str,
        body: &str,
    ) -> Result<(u16, String)> {
        self.send(client, headers, body)?;
        self.answer()
    }

    pub(crate) fn send(&mut self, client: Ipv4Addr, headers: &str, body: &str) -> Result<()> {
        let request = format!(
            "POST /mcp/testnet HTTP/1.1\r\nhost: mcp.example\r\nx-forwarded-for: {client}\r\n{headers}\
             content-type: application/json\r\naccept: application/json, text/event-stream\r\n\
             mcp-protocol-version: {MCP_VERSION}\r\ncontent-length: {}\r\n\r\n{body}",
            body.len()
        );
        Ok(self.0.get_mut().write_all(request.as_bytes())?)
    }

    pub(crate) fn answer(&mut self) -> Result<(u16, String)> {
        let (status_line, body) = self.read()?;
        Ok((status_line.split(' ').nth(1).context("no status")?.parse()?, body))
    }

    /// A message's first line and its body.
    fn read(&mut self) -> Result<(String, String)> {
        let mut lines = (&mut self.0).lines();
        let (first, mut length) = (lines.next().context("the connection closed")??, 0);
        for line in lines {
            match line?.split_once(": ") {
                Some(("content-length", bytes)) => length = bytes.parse()?,
                Some(_) => {}
                None => break,
            }
        }
        let mut body = vec![0; length];
        self.0.read_exact(&mut body)?;
        Ok((first, String::from_utf8(body)?))
    }
}
