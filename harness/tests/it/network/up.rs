use std::{fs, net::TcpListener, os::unix::fs::PermissionsExt, path::Path};

use rustix::process::Signal;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Running, Variables, call_rpc, finish, pay, sim, variables_in};

fn host_configuration(stdout: &str) -> Value {
    let configuration: Value = serde_json::from_str(&stdout[stdout.find('{').unwrap()..]).unwrap();
    configuration["mcpServers"]["stellarsight"].clone()
}

#[tokio::test]
async fn it_prints_its_variables_and_a_host_configuration_and_cleans_up() {
    let folder = TempDir::new().unwrap();
    let (mut up, written) = Running::up(&["--fee-bump", "--no-sim"], &folder.path().join("env"));
    let paid = pay(&written, "/v1/fx/usd-brl").await;
    let found = call_rpc(&written, "getTransaction", json!({ "hash": paid["txHash"] })).await;
    assert_eq!(found.unwrap()["feeBump"], true);
    let skipping = call_rpc(&written, "sim_advanceLedgers", json!({ "count": 1 })).await;
    assert!(skipping.unwrap_err().to_string().contains("method not found"));

    let (status, stdout) = up.end(Signal::INT);
    assert_eq!((status, &variables_in(&stdout)), (Some(0), &written));
    let server = host_configuration(&stdout);
    assert_eq!(server["args"], json!(["mcp"]));
    let settings: Variables = serde_json::from_value(server["env"].clone()).unwrap();
    for name in ["STELLAR_RPC_URL", "INDEX_URL", "SELLER_URL", "PAYER_SECRET", "STELLARSIGHT_HOME"]
    {
        assert_eq!(settings[name], written[name]);
    }
    assert!(!Path::new(&written["STELLARSIGHT_HOME"]).exists());
}

#[test]
fn a_port_in_use_is_named_with_the_way_out() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    let (status, stdout, stderr) = finish(&mut sim(&["up", "--port", &port]));
    assert_eq!((status, &*stdout), (Some(2), ""));
    assert!(stderr.contains(&port) && stderr.contains("--port 0"), "{stderr}");
}

#[tokio::test]
async fn on_an_outside_network_it_issues_a_token_and_keeps_the_keys_in_a_private_file() {
    let folder = TempDir::new().unwrap();
    let (_network, outside) = Running::up(&["--no-sim"], &folder.path().join("outside"));
    let env_file = folder.path().join("keys.env");
    let (mut up, written) = Running::up(&["--network", &outside["STELLAR_RPC_URL"]], &env_file);

    assert_eq!(written["STELLAR_RPC_URL"].trim_end_matches('/'), outside["STELLAR_RPC_URL"]);
    assert_ne!(written["ASSET_SAC"], outside["ASSET_SAC"]);
    for path in ["/v1/fx/usd-brl", "/v1/cep/01310100"] {
        let paid = pay(&written, path).await;
        assert_eq!([&paid["money"], &paid["asset"]], ["moved", &written["ASSET_SAC"]], "{paid}");
    }
    assert_eq!(fs::metadata(&env_file).unwrap().permissions().mode() & 0o777, 0o600);

    let (_, stdout) = up.end(Signal::TERM);
    assert!(!stdout.contains("SECRET"), "{stdout}");
    assert_eq!(host_configuration(&stdout)["args"], json!(["mcp", "--env-file", env_file]));
}

#[test]
fn it_never_writes_over_an_env_file_and_leaves_none_when_it_fails() {
    let folder = TempDir::new().unwrap();
    let nobody = format!("http://{}", super::live::closed_port());
    let up = || finish(sim(&["up", "--port", "0", "--network", &nobody]).current_dir(&folder));

    let (status, _, stderr) = up();
    assert!(status == Some(2) && stderr.contains("did not answer getNetwork"), "{stderr}");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 0);

    fs::write(folder.path().join(".env"), "PAYER_SECRET=precious").unwrap();
    let (status, _, stderr) = up();
    assert!(status == Some(2) && stderr.contains(".env exists"), "{stderr}");
    assert_eq!(fs::read_to_string(folder.path().join(".env")).unwrap(), "PAYER_SECRET=precious");
}
