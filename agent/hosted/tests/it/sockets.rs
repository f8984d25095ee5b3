//! The real binary before clients that are slow, idle, oversized or gone, and when told to stop.

use std::{
    io::{BufRead, BufReader, Write},
    net::{Ipv4Addr, TcpListener, TcpStream},
};

use serde_json::{Value, json};

use crate::{
    fixture::{access_key, item, page},
    process::{PING, Server, search, wait_until},
};

/// A Bazaar that answers when the test says so.
struct HeldBazaar(TcpListener);

struct HeldRequest(TcpStream);

impl HeldBazaar {
    fn new() -> Self {
        Self(TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap())
    }

    fn url(&self) -> String {
        format!("http://{}", self.0.local_addr().unwrap())
    }

    fn next_request(&self) -> HeldRequest {
        let (stream, _) = self.0.accept().unwrap();
        BufReader::new(&stream)
            .lines()
            .find(|line| line.as_ref().unwrap().is_empty())
            .unwrap()
            .unwrap();
        HeldRequest(stream)
    }

    fn was_never_asked(&self) -> bool {
        self.0.set_nonblocking(true).unwrap();
        self.0.accept().is_err()
    }
}

impl HeldRequest {
    fn answer(mut self, status_and_headers: &str) {
        let response = format!(
            "HTTP/1.1 {status_and_headers}\r\nConnection: close\r\n\r\n{}",
            page(&[item()])
        );
        self.0.write_all(response.as_bytes()).unwrap();
    }
}

fn messages(log: &[Value]) -> Vec<&str> {
    log.iter().map(|line| line["msg"].as_str().unwrap()).collect()
}

#[test]
fn a_stop_signal_lets_the_running_call_finish() {
    for signal in ["TERM", "INT"] {
        let bazaar = HeldBazaar::new();
        let server = Server::start(&[("RAIL402_MCP_UPSTREAM", &bazaar.url())]);
        let (mut idle, mut caller) = (server.connect(), server.connect());
        assert_eq!(idle.post("", PING).response().0, 200);
        assert_eq!(server.get_internal("/ready"), (200, "ready\n".into()));
        caller.post("", &search());
        let running = bazaar.next_request();

        server.process.signal(signal);
        assert!(idle.is_closed_by_the_server());
        assert_eq!(server.get_internal("/ready"), (503, "draining\n".into()));
        assert_eq!(server.get_internal("/health"), (200, "ok\n".into()));
        assert!(TcpStream::connect((Ipv4Addr::LOCALHOST, server.port)).is_err());

        running.answer("200 OK");
        assert!(caller.response().1.contains("Snow report"));
        let log = server.finish();
        assert_eq!(messages(&log), ["listening", "draining", "stopped"]);
        assert_eq!(log[2]["drained"], true);
    }
}

#[test]
fn slow_and_idle_connections_hold_no_slot_and_lock_nobody_out() {
    let bazaar = HeldBazaar::new();
    let server = Server::start(&[
        ("RAIL402_MCP_UPSTREAM", &bazaar.url()),
        ("RAIL402_MCP_MAX_CONNECTIONS", "32"),
    ]);
    let mut caller = server.connect();
    caller.post("", &search());
    let running = bazaar.next_request();

    let mut loiterers: Vec<_> = (0..60).map(|_| server.connect()).collect();
    for three in loiterers[30..].chunks_mut(3) {
        three[1].send("POST /mcp/testnet HTTP/1.1\r\nHo");
        three[2].begin_post("Content-Length: 100\r\n").send("{");
    }
    assert_eq!(server.connect().post("", PING).response().0, 200);
    assert_eq!(server.metric("running_requests"), 1);
    assert_eq!(server.metric(r#"connections_dropped_total{reason="evicted"}"#), 30);
    assert!(loiterers[0].is_closed_by_the_server());

    running.answer("200 OK");
    assert!(caller.response().1.contains("Snow report"), "the oldest connection was running");
}

#[test]
fn a_client_that_leaves_frees_its_slot() {
    let bazaar = HeldBazaar::new();
    let server = Server::start(&[("RAIL402_MCP_UPSTREAM", &bazaar.url())]);
    // Every other call is irregular, and so runs inside rmcp.
    let callers = ["", "Mcp-Session-Id: stale\r\n"].repeat(4).into_iter().map(|header| {
        let mut caller = server.connect();
        caller.post(header, &search());
        (caller, bazaar.next_request())
    });
    let (callers, _running): (Vec<_>, Vec<_>) = callers.unzip();
    assert_eq!(server.connect().post("", PING).response().0, 503);

    drop(callers);
    let cancelled = r#"calls_total{network="stellar:testnet",tool="search_stellar_resources",outcome="tool_cancelled"}"#;
    wait_until("all eight are cancelled", || server.metric(cancelled) == 8);
    assert_eq!(server.connect().post("", PING).response().0, 200);
}

#[test]
fn an_oversized_body_gets_its_answer_however_it_is_sent() {
    let server = Server::start(&[]);
    for (bytes, status) in [(65_536, 200), (65_537, 413), (4_000_000, 413)] {
        let body = PING.to_owned() + &" ".repeat(bytes - PING.len());
        assert_eq!(server.connect().post("", &body).response().0, status);

        let (first, second) = body.split_at(bytes / 2);
        let chunks = [first, second, ""].map(|chunk| format!("{:x}\r\n{chunk}\r\n", chunk.len()));
        let mut chunked = server.connect();
        chunked.begin_post("Transfer-Encoding: chunked\r\n").send(&chunks.concat());
        assert_eq!(chunked.response().0, status);
    }
    assert_eq!(server.metric(r#"refusals_total{reason="too_large"}"#), 4);
}

#[test]
fn neither_a_redirect_nor_a_proxy_variable_takes_a_request_elsewhere() {
    let (bazaar, elsewhere) = (HeldBazaar::new(), HeldBazaar::new());
    let server =
        Server::start(&[("RAIL402_MCP_UPSTREAM", &bazaar.url()), ("HTTP_PROXY", &elsewhere.url())]);
    let mut caller = server.connect();
    caller.post("", &search());
    bazaar.next_request().answer(&format!("307 Moved\r\nLocation: {}", elsewhere.url()));
    assert!(caller.response().1.contains("discovery_unavailable"));
    assert!(elsewhere.was_never_asked() && bazaar.was_never_asked());
}

#[test]
fn each_listener_serves_only_its_own_paths() {
    let server = Server::start(&[]);
    for path in ["/metrics", "/health", "/ready"] {
        let request = format!("GET {path} HTTP/1.1\r\nHost: mcp.example.com\r\n\r\n");
        assert_eq!(server.connect().send(&request).response().0, 404);
        assert_eq!(server.get_internal(path).0, 200);
    }
    assert_eq!(server.get_internal("/mcp/testnet").0, 404);
}

#[test]
fn the_log_warns_once_of_an_untrusted_proxy_and_holds_no_key_address_or_query() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, access_key()).unwrap();
    let bazaar = HeldBazaar::new();
    let server = Server::start(&[
        ("RAIL402_MCP_UPSTREAM", &bazaar.url()),
        ("RAIL402_MCP_UPSTREAM_KEY_FILE", file.path().to_str().unwrap()),
        ("RAIL402_LOG_LEVEL", "trace"),
    ]);
    for _ in 0..2 {
        let mut caller = server.connect();
        caller.post("X-Forwarded-For: 203.0.113.7\r\n", &search());
        drop(bazaar.next_request());
        assert!(caller.response().1.contains("discovery_unavailable"));
    }
    assert_eq!(server.metric(r#"warnings_total{reason="forwarded_without_trusted_proxy"}"#), 2);

    let log = server.stop();
    let count = |words| messages(&log).iter().filter(|message| message.contains(words)).count();
    assert_eq!(["TRUSTED_PROXY_HOPS", "Bazaar request failed", "tool call"].map(count), [1, 2, 2]);
    let text = json!(log).to_string();
    assert!([&access_key(), "203.0.113.7", "snow"].iter().all(|private| !text.contains(private)));
}

#[test]
fn an_unknown_log_level_means_info() {
    let server = Server::start(&[("RAIL402_LOG_LEVEL", "loud")]);
    assert_eq!(server.connect().post("", "[]").response().0, 400);
    assert_eq!(messages(&server.stop()), ["listening", "draining", "stopped"]);
}
