//! Headers, files and proxies, through the real program.

use std::{fs, io::Write, process::Stdio};

use serde_json::json;
use sha2::{Digest, Sha256};
use stellarsight_wallet::{Env, Method, Origin, PayRequest, Settings, Upload, Wallet};

use super::{
    host::Host,
    rig::{Rig, result_of},
};

const ECHO: &str = r#"sell."/in" = { price = "0.01 USDC", method = "POST", echo = true }"#;

#[test]
fn a_large_file_is_sent_whole_as_a_form() {
    let rig = Rig::new("services = true");
    let folder = tempfile::tempdir().unwrap();
    let (path, content) =
        (folder.path().join("scan 1.bin"), Vec::from_iter((0..=250).cycle().take(3_000_001)));
    fs::write(&path, &content).unwrap();
    let result = rig.json(&[
        "pay",
        "{seller}/v1/files/checksums",
        "-F",
        &format!("file=@{}", path.display()),
    ]);
    let told = result["body"].to_string();
    assert!(
        told.contains("scan 1.bin") && told.contains(&hex::encode(Sha256::digest(content))),
        "{result}"
    );
}

#[test]
fn standard_input_is_a_raw_body_and_no_header_value_reaches_the_disk() {
    let rig = Rig::new(r#"sell."/in" = { price = "0.01 USDC", method = "POST" }"#);
    let arguments =
        ["pay", "{seller}/in", "--data-binary", "@-", "-H", "X-Key: hunter2-token", "--json"];
    let mut command = rig.command(&arguments);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"a=1\r\n\xff").unwrap();
    assert_eq!(result_of(&child.wait_with_output().unwrap())["ok"], true);

    let paid = rig.world.recorder().read(|history| history.signatures()[0].0.request.clone());
    assert_eq!(
        (&paid.body[..], paid.headers["x-key"].as_bytes()),
        (&b"a=1\r\n\xff"[..], &b"hunter2-token"[..])
    );
    assert_eq!(paid.headers["content-type"], "application/x-www-form-urlencoded");
    for file in fs::read_dir(rig.world.home().path()).unwrap() {
        let stored = fs::read(file.unwrap().path()).unwrap_or_default();
        assert!(!String::from_utf8_lossy(&stored).contains("hunter2"));
    }
}

#[test]
#[cfg(unix)]
fn a_model_sends_files_from_the_operators_folder_and_nothing_that_leads_out_of_it() {
    use std::os::unix::fs::symlink;
    let rig = Rig::new(ECHO);
    let root = tempfile::tempdir().unwrap();
    let at = |name: &str| root.path().join(name);
    fs::create_dir(at("shared")).unwrap();
    for name in ["shared/scan.txt", "shared/.env", "shared/prod.env", "private.txt", "payer.key"] {
        fs::write(at(name), name).unwrap();
    }
    symlink(at("private.txt"), at("shared/link")).unwrap();
    symlink(root.path(), at("shared/up")).unwrap();
    symlink(at("shared/.env"), at("shared/notes.txt")).unwrap();
    fs::hard_link(at("payer.key"), at("shared/copy.txt")).unwrap();
    let [folder, key] = ["shared", "payer.key"].map(|name| at(name).display().to_string());
    rig.change(&format!(
        "env = {{ STELLARSIGHT_UPLOAD_DIRS = '{folder}', PAYER_SECRET_FILE = '{key}' }}"
    ));

    let mut host = Host::of_2025(&rig, json!({}));
    let mut send =
        |path: &str| host.pay(&json!({"url": rig.seller("/in"), "files": {"f": {"path": path}}}));
    let private = at("private.txt").display().to_string();
    for path in [
        &private,
        "../private.txt",
        "link",
        "up/private.txt",
        ".env",
        "prod.env",
        "notes.txt",
        "copy.txt",
        ".",
    ] {
        assert_eq!(send(path)["code"], "STELLARSIGHT_POLICY_REFUSED", "{path}");
    }
    assert_eq!(rig.signatures(), 0);
    assert_eq!(send("scan.txt")["body"]["parts"][0]["text"], "shared/scan.txt");
    let typed = rig.json(&["pay", "{seller}/in", "--data-binary", &format!("@{key}")]);
    assert_eq!(typed["code"], "STELLARSIGHT_POLICY_REFUSED");
}

#[test]
fn a_file_that_changes_after_it_named_the_purchase_is_not_paid_for() {
    let rig = Rig::new(ECHO);
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(&[b'a'; 600_000]).unwrap();
    let result = rig.block_on(async {
        let settings = Settings::from_env(&Env::from_pairs(rig.world.settings())).unwrap();
        let wallet = Wallet::builder(settings).build();
        let source = wallet.open_file(file.path(), Origin::Person).await.unwrap();
        fs::write(file.path(), [b'b'; 600_000]).unwrap();
        let request = PayRequest::new(Method::POST, rig.seller("/in"));
        wallet.pay_and_fetch(request.upload(Upload::raw("text/plain", source))).await
    });
    let reason = result.rejection.unwrap().reason;
    assert!(reason.contains("the file changed"), "{reason}");
    assert_eq!(rig.signatures(), 0);
}

/// The harness's doors take a request with an absolute URL, so each serves as a proxy to its server.
#[test]
fn the_rpc_the_bazaar_and_the_seller_are_reached_through_the_proxy() {
    let rig = Rig::new(r#"sell."/fx" = "0.01 USDC""#);
    let through = |party: &str, setting: (&str, &str), arguments: &[&str]| {
        let mut command = rig.command(arguments);
        command.env("http_proxy", rig.world.url(party).unwrap()).env(setting.0, setting.1);
        result_of(&command.arg("--json").output().unwrap())
    };
    let paid =
        through("seller", ("NO_PROXY", "other.invalid"), &["pay", "http://seller.invalid/fx"]);
    assert_eq!((&paid["ok"], &paid["money"]), (&json!(true), &json!("moved")), "{paid}");
    assert_eq!(through("index", ("INDEX_URL", "http://index.invalid"), &["browse"])["total"], 1);
    let budget = through("rpc", ("STELLAR_RPC_URL", "http://rpc.invalid"), &["budget"]);
    assert!(budget["assets"][0]["balance"].is_string(), "{budget}");

    let broken = through("rpc", ("HTTPS_PROXY", "ftp://user:hunter2@proxy"), &["budget"]);
    let reason = broken["reason"].as_str().unwrap();
    assert!(
        reason.starts_with("HTTPS_PROXY is invalid") && !reason.contains("hunter2"),
        "{reason}"
    );
}

#[test]
fn a_repeat_whose_file_is_gone_is_told_of_the_payment_that_it_may_stand_for() {
    let rig = Rig::new(
        r#"sell."/in" = { price = "0.01 USDC", method = "POST", status = 500, upfront = true }"#,
    );
    let file = tempfile::NamedTempFile::new().unwrap();
    let call = ["pay", "{seller}/in", "--data-binary", &format!("@{}", file.path().display())];
    assert_eq!(rig.json(&call)["money"], "moved");
    drop(file);
    let repeat = rig.json(&call);
    assert!(repeat["reason"].as_str().unwrap().contains("repeats the call of pay_1"), "{repeat}");
}
