//! Two real replicas and a real Redis. `.ci/redis` runs these.

use std::{
    fs,
    net::{Ipv4Addr, TcpListener, TcpStream},
    process::{Command, Stdio},
    thread,
};

use redis::{Commands, Connection};

use crate::process::{PING, Process, Server, search, wait_until};

const PASSWORD: &str = "correct-horse";
const FALLBACKS: &str = r#"warnings_total{reason="redis_unavailable"}"#;

struct Redis {
    process: Process,
    port: u16,
}

impl Redis {
    fn start(port: u16, options: &[&str]) -> Self {
        let mut command = Command::new("redis-server");
        command.args(["--bind", "127.0.0.1", "--save", "", "--requirepass", PASSWORD]);
        command.args(["--port", &port.to_string()]).args(options).stdout(Stdio::null());
        let process = Process(command.spawn().expect("redis-server is installed"));
        wait_until("Redis listens", || TcpStream::connect((Ipv4Addr::LOCALHOST, port)).is_ok());
        Self { process, port }
    }

    fn connection(&self) -> Connection {
        redis::Client::open(url(self.port)).unwrap().get_connection().unwrap()
    }

    fn keys(&self) -> Vec<String> {
        self.connection().keys("*").unwrap()
    }

    fn scripts_run(&self) -> u64 {
        let info: String =
            redis::cmd("INFO").arg("commandstats").query(&mut self.connection()).unwrap();
        let calls =
            info.split_once("cmdstat_evalsha:calls=").map(|(_, rest)| rest.split(',').next());
        calls.flatten().map_or(0, |calls| calls.parse().unwrap())
    }
}

fn free_port() -> u16 {
    TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap().local_addr().unwrap().port()
}

fn url(port: u16) -> String {
    format!("redis://:{PASSWORD}@127.0.0.1:{port}")
}

/// Each client may make 6 requests a minute, and all together 4 tool calls.
fn replicas(url: &str, more: &[(&str, &str)]) -> [Server; 2] {
    let variables = [
        ("RAIL402_MCP_REDIS_URL", url),
        ("TRUSTED_PROXY_HOPS", "1"),
        ("RAIL402_MCP_RATE_PER_MINUTE", "6"),
        ("RAIL402_MCP_UPSTREAM_PER_MINUTE", "4"),
    ];
    [(); 2].map(|()| Server::start(&[&variables, more].concat()))
}

fn wait_for_redis(replicas: &[Server; 2]) {
    wait_until("both are connected", || replicas.iter().all(|r| r.metric("redis_connected") == 1));
}

/// How many of 20 pings are served, sent to each replica in turn.
fn served(replicas: &[Server; 2], client: &str) -> usize {
    let statuses = replicas.iter().cycle().take(20).map(|replica| replica.post(client, PING).0);
    statuses.inspect(|status| assert!([200, 429].contains(status))).filter(|s| *s == 200).count()
}

/// A call that draws on the budget and is answered without a Bazaar.
fn tool_call() -> String {
    search().replace("snow", "")
}

#[test]
#[ignore = "needs redis-server; run .ci/redis"]
fn replicas_share_both_limits_in_one_round_trip_without_storing_addresses() {
    let redis = Redis::start(free_port(), &[]);
    let replicas = replicas(&url(redis.port), &[]);
    wait_for_redis(&replicas);

    let call = |n: usize| replicas[n % 2].post(&format!("198.51.100.{n}"), &tool_call()).0;
    assert_eq!([1, 2, 3, 4, 5, 6].map(call), [200, 200, 200, 200, 503, 503]);
    assert_eq!(redis.scripts_run(), 6);

    assert_eq!(served(&replicas, "203.0.113.7"), 6);
    assert_eq!(
        redis.scripts_run(),
        6 + 6 + 2,
        "a replica asks once about a client that is refused"
    );

    let keys = redis.keys();
    assert_eq!(keys.len(), 1 + 7);
    for key in keys {
        let name = key.strip_prefix("rail402-mcp:client:").unwrap_or_default();
        assert!(key == "rail402-mcp:tool-calls" || hex::decode(name).unwrap().len() == 16, "{key}");
        assert!((1..=60_000).contains(&redis.connection().pttl::<_, i64>(&key).unwrap()));
    }
    assert_eq!(replicas.map(|replica| replica.metric(FALLBACKS)), [0, 0]);
}

#[test]
#[ignore = "needs redis-server; run .ci/redis"]
fn requests_that_race_through_both_replicas_never_pass_the_limit() {
    let redis = Redis::start(free_port(), &[]);
    let replicas = replicas(&url(redis.port), &[("RAIL402_MCP_RATE_PER_MINUTE", "50")]);
    wait_for_redis(&replicas);
    let total: usize = thread::scope(|scope| {
        let racers = [(); 8].map(|()| scope.spawn(|| served(&replicas, "203.0.113.7")));
        racers.into_iter().map(|racer| racer.join().unwrap()).sum()
    });
    assert_eq!(total, 50);
}

#[test]
#[ignore = "needs redis-server; run .ci/redis"]
fn the_shared_window_slides() {
    let redis = Redis::start(free_port(), &[]);
    let replicas = replicas(&url(redis.port), &[]);
    wait_for_redis(&replicas);
    assert_eq!(replicas[0].post("203.0.113.7", PING).0, 200);

    // Other replicas are made to have admitted three requests 30 s ago and two a minute ago.
    let key = redis.keys().remove(0);
    let now: u64 = redis.connection().lindex(&key, 0).unwrap();
    let earlier = [30_000, 30_000, 30_000, 60_000, 60_000].map(|age| now - age);
    redis.connection().rpush::<_, _, ()>(&key, &earlier).unwrap();
    assert_eq!(served(&replicas, "203.0.113.7"), 2);
    assert_eq!(redis.connection().llen::<_, usize>(&key).unwrap(), 6);
}

#[test]
#[ignore = "needs redis-server; run .ci/redis"]
fn replicas_limit_by_themselves_while_redis_is_absent_down_or_slow_and_then_recover() {
    let port = free_port();
    let replicas = replicas(&url(port), &[]);
    let fallbacks = || replicas.each_ref().map(|replica| replica.metric(FALLBACKS));
    assert_eq!((served(&replicas, "203.0.113.1"), fallbacks()), (12, [6, 6]));

    let redis = Redis::start(port, &[]);
    wait_for_redis(&replicas);
    assert_eq!((served(&replicas, "203.0.113.2"), fallbacks()), (6, [6, 6]));

    drop(redis);
    assert_eq!((served(&replicas, "203.0.113.3"), fallbacks()), (12, [12, 12]));
    assert_eq!(served(&replicas, "203.0.113.2"), 0, "an outage resets nobody");
    assert_eq!(replicas[0].get_internal("/ready").0, 200);

    let redis = Redis::start(port, &[]);
    wait_for_redis(&replicas);
    assert_eq!(served(&replicas, "203.0.113.4"), 6);

    redis.process.signal("STOP");
    assert_eq!((served(&replicas, "203.0.113.5"), fallbacks()), (12, [18, 18]));
    redis.process.signal("CONT");
    wait_for_redis(&replicas);
    assert_eq!((served(&replicas, "203.0.113.6"), fallbacks()), (6, [18, 18]));

    for log in replicas.map(Server::stop) {
        let about_redis =
            log.iter().filter(|line| line["msg"].as_str().unwrap().starts_with("Redis"));
        let levels: Vec<_> = about_redis.map(|line| &line["level"]).collect();
        assert_eq!(levels, ["warn", "info"].repeat(3));
        assert!(!serde_json::json!(log).to_string().contains(PASSWORD));
    }
}

#[test]
#[ignore = "needs redis-server; run .ci/redis"]
fn redis_is_reached_over_tls_only_with_a_trusted_certificate() {
    let folder = tempfile::tempdir().unwrap();
    let save = |name: &str, pem: String| {
        fs::write(folder.path().join(name), pem).unwrap();
        folder.path().join(name).to_str().unwrap().to_owned()
    };
    let [own, other] =
        [(); 2].map(|()| rcgen::generate_simple_self_signed(["127.0.0.1".into()]).unwrap());
    let (cert, key) = (save("cert", own.cert.pem()), save("key", own.signing_key.serialize_pem()));
    let port = free_port().to_string();
    let tls = ["--tls-port", &port, "--tls-cert-file", &cert, "--tls-key-file", &key];
    let _redis = Redis::start(free_port(), &[&tls[..], &["--tls-auth-clients", "no"]].concat());
    let url = format!("rediss://:{PASSWORD}@127.0.0.1:{port}");

    let trusting = replicas(&url, &[("SSL_CERT_FILE", &cert)]);
    wait_for_redis(&trusting);
    assert_eq!(served(&trusting, "203.0.113.1"), 6);
    let wary = replicas(&url, &[("SSL_CERT_FILE", &save("other", other.cert.pem()))]);
    assert_eq!(served(&wary, "203.0.113.2"), 12);
}
