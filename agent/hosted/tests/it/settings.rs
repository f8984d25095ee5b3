//! Which settings are taken, and what is said of the others.

use rail402_mcp::{Code, Settings, StartError};

use crate::fixture::{Fixture, REQUIRED, access_key, post};

fn read(name: &str, value: &str) -> Result<Settings, StartError> {
    Settings::from_variables(REQUIRED.into_iter().chain([(name, value)]))
}

#[test]
fn values_at_their_bounds_are_taken_and_an_empty_one_is_unset() {
    for (name, values) in [
        ("RAIL402_MCP_UPSTREAM", &["https://bazaar.example", " http://[::1]:4022/v1/ \r"][..]),
        ("PUBLIC_HOSTS", &["a.example, [::1] ,127.0.0.1,", "mcp_1"]),
        ("RAIL402_MCP_NETWORKS", &["", "stellar:pubnet , stellar:testnet"]),
        ("HOST", &["", "::", "[::1]", "localhost"]),
        ("PORT", &[" ", "0", "65535"]),
        ("TRUSTED_PROXY_HOPS", &["0", "5"]),
        ("RAIL402_MCP_RATE_PER_MINUTE", &["1", "10000"]),
        ("RAIL402_MCP_UPSTREAM_PER_MINUTE", &["1", "100000"]),
        ("RAIL402_MCP_UPSTREAM_KEY_FILE", &[""]),
        (
            "RAIL402_MCP_REDIS_URL",
            &["redis://localhost", "rediss://u:p@localhost:1/2", "valkey://localhost"],
        ),
    ] {
        for value in values {
            assert!(read(name, value).is_ok(), "{name}={value}");
        }
    }
}

#[test]
fn a_bad_value_is_refused_by_name_and_no_secret_is_repeated() {
    let key = access_key();
    let mut reasons = Vec::new();
    for (name, values) in [
        (
            "RAIL402_MCP_UPSTREAM",
            &[
                "",
                "bazaar.example",
                "ftp://a",
                "\"https://a\"",
                "https://u:hunter2@a",
                "https://a?",
                "https://a#b",
            ][..],
        ),
        (
            "PUBLIC_HOSTS",
            &["", ",", "a.example:443", "https://a.example", "::1", "*.example", "a b", "${HOSTS}"],
        ),
        ("RAIL402_MCP_NETWORKS", &["testnet", ",", "stellar:testnet,eip155:1"]),
        ("HOST", &["0.0.0.0:8080"]),
        ("PORT", &["65536", "-1", "80.0"]),
        ("METRICS_PORT", &["8080"]),
        ("TRUSTED_PROXY_HOPS", &[" ", "6", "true"]),
        ("RAIL402_MCP_RATE_PER_MINUTE", &["0", "10001"]),
        ("RAIL402_MCP_UPSTREAM_PER_MINUTE", &["0", "100001"]),
        ("RAIL402_MCP_MAX_CONNECTIONS", &["15", "20001"]),
        (
            "RAIL402_MCP_ALLOWANCES",
            &[
                "192.0.2.0/24",
                "a b=1@192.0.2.0/24",
                "a=0@192.0.2.0/24",
                "a=1@192.0.2.0/33",
                "a=1@2001:db8::1",
            ],
        ),
        ("RAIL402_MCP_UPSTREAM_KEY", &["", &key]),
        ("RAIL402_MCP_UPSTREAM_KEY_FILE", &[&key, "Cargo.toml"]),
        ("RAIL402_MCP_REDIS_URL", &["localhost:6379", "redis://:hunter2@localhost/x"]),
    ] {
        for value in values {
            let Err(error) = read(name, value) else { panic!("{name}={value} was taken") };
            assert_eq!(
                (error.code, &error.details["setting"]),
                (Code::ConfigHostedInvalid, &name.into())
            );
            reasons.push(error.reason);
        }
    }
    reasons.dedup();
    let reasons = reasons.join("\n");
    assert!(!reasons.contains(&key) && !reasons.contains("hunter2"));
    insta::assert_snapshot!("refusals", reasons);
}

#[tokio::test]
async fn a_public_host_matches_in_any_case_and_on_any_port() {
    let fixture =
        Fixture::new(&[("PUBLIC_HOSTS", "MCP.example.com,[2001:DB8:0::1]")], || unreachable!());
    for (hosts, status) in [
        (&["mcp.EXAMPLE.com:8443"][..], 202),
        (&["[2001:db8::1]:80"], 202),
        (&["mcp.example.com.evil.example"], 403),
        (&["evil.example@mcp.example.com"], 403),
        (&["mcp.example.com", "evil.example"], 403),
        (&[""], 403),
        (&[], 403),
    ] {
        let mut head = post("/mcp/testnet");
        head.headers_mut().unwrap().remove("host");
        let head = hosts.iter().fold(head, |head, host| head.header("host", *host));
        let response =
            fixture.send(head, r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#).await;
        assert_eq!(response.status(), status, "{hosts:?}");
    }
}
