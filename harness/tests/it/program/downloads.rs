//! Answers that stream, through the program and through the library.

use std::{fs, io::Read};

use futures_util::TryStreamExt;
use serde_json::json;
use stellarsight_wallet::{Cause, Env, Origin, PayRequest, Settings, Wallet};

use super::{host::Host, rig::Rig};

const EVENTS: &str = r#"sell."/chat" = { price = "0.01 USDC", events = ["one", "two"] }"#;

fn wallet(rig: &Rig) -> Wallet {
    Wallet::builder(Settings::from_env(&Env::from_pairs(rig.world.settings())).unwrap()).build()
}

#[test]
fn the_first_event_is_printed_while_the_stream_is_open_and_outlives_a_kill() {
    let rig = Rig::new(EVENTS);
    rig.fault("on = 'seller /chat paid'\ndo = 'stall'\nbytes = 11\ntimes = 1");
    let mut child = rig.spawn(&["pay", "{seller}/chat"]);
    let mut first = [0; 11];
    child.stdout.as_mut().unwrap().read_exact(&mut first).unwrap();
    assert_eq!(&first, b"data: one\n\n");

    let stored = || rig.json(&["pay", "--payment-id", "pay_1"]);
    assert!((0..1000).any(|_| stored()["incomplete"] == true));
    child.kill().unwrap();
    child.wait().unwrap();
    let repeat = rig.run(&["pay", "{seller}/chat"]);
    assert_eq!((repeat.status.code(), &repeat.stdout[..]), (Some(3), &first[..]));
    assert!(String::from_utf8_lossy(&repeat.stderr).contains("incomplete"), "{repeat:?}");
    assert_eq!(rig.signatures(), 1);
}

#[test]
fn an_output_file_is_checked_before_paying_and_left_alone_without_an_answer() {
    let rig = Rig::new(EVENTS);
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).display().to_string();
    let refused = rig.json(&["pay", "{seller}/chat", "-o", &path("missing/out")]);
    assert_eq!((&refused["code"], rig.signatures()), (&json!("STELLARSIGHT_BAD_REQUEST"), 0));

    fs::write(path("old"), "what was there before, and longer than the answer").unwrap();
    for name in ["old", "new"] {
        assert_eq!(rig.run(&["pay", "{seller}/gone", "-o", &path(name)]).status.code(), Some(3));
    }
    assert!(fs::read_to_string(path("old")).unwrap().starts_with("what was there"));
    assert!(!fs::exists(path("new")).unwrap());

    let saved = rig.run(&["pay", "{seller}/chat", "-o", &path("old")]);
    assert!(saved.status.success() && saved.stdout.is_empty(), "{saved:?}");
    assert_eq!(fs::read_to_string(path("old")).unwrap(), "data: one\n\ndata: two\n\n");
}

#[test]
fn an_output_that_fails_costs_nothing_twice() {
    let rig = Rig::new(r#"sell."/book" = { price = "0.01 USDC", answer-bytes = 3000000 }"#);
    let mut child = rig.spawn(&["pay", "{seller}/book"]);
    child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
    assert_eq!(child.wait_with_output().unwrap().status.code(), Some(141));
    assert_eq!(rig.run(&["pay", "{seller}/book"]).stdout.len(), 3_000_000);
    assert_eq!(rig.signatures(), 1);
}

#[test]
#[cfg(target_os = "linux")]
fn a_terminal_gets_a_notice_in_place_of_binary_and_the_answer_stays_owed() {
    use rustix::pty::{self, OpenptFlags};
    let rig = Rig::new(r#"sell."/art" = { price = "0.01 USDC", picture = true }"#);
    let screen =
        pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
    pty::unlockpt(&screen).unwrap();
    let name = pty::ptsname(&screen, Vec::new()).unwrap();
    let terminal = fs::File::options().write(true).open(name.to_str().unwrap()).unwrap();
    let output = rig.command(&["pay", "{seller}/art"]).stdout(terminal).output().unwrap();

    let mut shown = Vec::new();
    // It ends in an error, once the other side is closed.
    drop(fs::File::from(screen).read_to_end(&mut shown));
    let notice = String::from_utf8(output.stderr).unwrap();
    assert!(shown.is_empty() && notice.contains("pay --payment-id pay_1 -o FILE"), "{notice}");
    assert!(rig.run(&["pay", "{seller}/art"]).stdout.starts_with(b"\x89PNG"));
    assert_eq!(rig.signatures(), 1);
}

#[test]
fn a_host_gets_the_blocks_of_a_sellers_tool_and_can_read_only_what_was_linked() {
    let rig = Rig::new(
        r#"
        [sell."/mcp#speak"]
        price = "0.01 USDC"
        tool-result.content = [
            { type = "text", text = "Bom dia" },
            { type = "audio", mimeType = "audio/wav", data = "UklGRgD/" },
        ]
        "#,
    );
    let mut host = Host::of_2025(&rig, json!({}));
    host.begin_paying(&json!({"url": rig.seller("/mcp#speak")}));
    let result = host.read()["result"].take();
    assert_eq!(
        result["content"][1],
        json!({"type": "audio", "mimeType": "audio/wav", "data": "UklGRgD/"})
    );
    let blocks =
        json!([{"type": "text", "text": "Bom dia"}, {"type": "audio", "mimeType": "audio/wav"}]);
    assert_eq!(result["structuredContent"]["body"]["content"], blocks);

    host.request("resources/read", json!({"uri": format!("file://{}", rig.journal().display())}));
    assert_eq!(host.read()["error"]["code"], -32002);
}

#[test]
fn the_library_streams_an_answer_that_no_body_holds() {
    let rig = Rig::new(r#"sell."/book" = { price = "0.01 USDC", answer-bytes = 17000000 }"#);
    let request = || PayRequest::get(rig.seller("/book")).origin(Origin::Person);
    rig.block_on(async {
        let wallet = wallet(&rig);
        let held = wallet.pay_and_fetch(request()).await;
        assert!(matches!(held.rejection.unwrap().cause(), Some(Cause::TooLargeToHold { .. })));
        assert_eq!(held.answer.read(30, 12).await.unwrap(), "line 0000002");

        // The second time it is received, so the third call buys again.
        for is_repeat in [true, false] {
            let mut download = wallet.pay_and_stream(request());
            assert_eq!(download.answer().await.unwrap().status(), 200);
            let count = |sum, chunk: bytes::Bytes| async move { Ok(sum + chunk.len()) };
            assert_eq!(download.chunks().try_fold(0, count).await.unwrap(), 17_000_000);
            let result = download.finish().await;
            assert_eq!((result.is_ok(), result.repeat), (true, is_repeat));
        }
    });
    assert_eq!(rig.signatures(), 2);
}

#[test]
fn a_disk_that_takes_no_answer_loses_no_page() {
    let rig = Rig::new(r#"sell."/book" = { price = "0.01 USDC", answer-bytes = 300000 }"#);
    let in_the_way = rig.world.home().path().join("answers");
    fs::write(&in_the_way, "").unwrap();
    let mut host = Host::of_2025(&rig, json!({}));
    let first = host.pay(&json!({"url": rig.seller("/book")}));
    assert_eq!((&first["ok"], &first["file"]), (&json!(true), &json!(null)));
    assert_eq!(rig.run(&["pay", "--payment-id", "pay_1"]).stdout.len(), 300_000);
}
