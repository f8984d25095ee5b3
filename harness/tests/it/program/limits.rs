//! An operator edits the limits under a running server.

use std::{fs, path::PathBuf};

use serde_json::{Value, json};

use super::{host::Host, rig::Rig};

const ITEM: &str = r#"sell."/item" = { price = "0.05 USDC", name = "Item" }"#;
const TOO_DEAR: &str = "STELLARSIGHT_PRICE_EXCEEDS_BUDGET";

struct Shop {
    rig: Rig,
    file: PathBuf,
    bought: usize,
}

impl Shop {
    fn new(world: &str, settings: &str) -> Self {
        let rig = Rig::new(world);
        let file = rig.world.home().path().join(".env");
        fs::create_dir_all(rig.world.home().path()).unwrap();
        fs::write(&file, settings).unwrap();
        Self { rig, file, bought: 0 }
    }

    fn order(&mut self) -> Value {
        self.bought += 1;
        json!({"url": self.rig.seller(&format!("/item?n={}", self.bought))})
    }
}

fn call(host: &mut Host, tool: &str, arguments: Value) -> Value {
    host.begin_calling(tool, &arguments);
    host.result()
}

#[test]
fn an_edit_holds_from_the_next_payment_in_every_process() {
    let mut shop = Shop::new(ITEM, "STELLARSIGHT_MAX_PER_DAY=1\n");
    let mut hosts = [(); 2].map(|()| Host::of_2025(&shop.rig, json!({})));
    let first = shop.order();
    assert_eq!(hosts[0].pay(&first)["money"], "moved");

    fs::write(&shop.file, "STELLARSIGHT_MAX_PER_DAY=0\nSTELLARSIGHT_MAX_PER_CALL=0\n").unwrap();
    for host in &mut hosts {
        assert_eq!(host.pay(&shop.order())["code"], TOO_DEAR);
        assert_eq!(call(host, "budget", json!({}))["assets"][0]["perDay"], "0");
        assert_eq!(call(host, "browse", json!({}))["items"][0]["withinPolicy"], false);
    }
    assert_eq!(hosts[0].pay(&first)["ok"], true, "what was paid for is still given");

    fs::write(&shop.file, "STELLARSIGHT_MAX_PER_DAY=2\n").unwrap();
    assert_eq!(hosts[1].pay(&shop.order())["money"], "moved");
    assert_eq!(shop.rig.transfers(), 2);
}

#[test]
fn a_file_that_is_gone_empty_or_broken_brings_no_default_back() {
    let mut shop = Shop::new(ITEM, "STELLARSIGHT_MAX_PER_CALL=0.01\n");
    let mut host = Host::of_2025(&shop.rig, json!({}));
    fs::write(&shop.file, "").unwrap();
    assert_eq!(host.pay(&shop.order())["code"], TOO_DEAR);
    fs::remove_file(&shop.file).unwrap();
    assert_eq!(host.pay(&shop.order())["code"], TOO_DEAR);

    for edit in [
        "STELLARSIGHT_MAX_PER_CAL=1",
        "STELLARSIGHT_ALLOW_PAYEES='G",
        "STELLARSIGHT_UPLOAD_DIRS=/srv",
    ] {
        fs::write(&shop.file, edit).unwrap();
        let refused = host.pay(&shop.order());
        assert_eq!(
            (&refused["code"], &refused["money"]),
            (&json!("STELLARSIGHT_CONFIG_MISSING"), &json!("none"))
        );
    }
    assert_eq!(shop.rig.signatures(), 0);
    fs::write(&shop.file, "STELLARSIGHT_MAX_PER_CALL=0.05").unwrap();
    assert_eq!(host.pay(&shop.order())["money"], "moved");
}

#[test]
fn an_edit_while_the_seller_is_quoting_holds_too_and_also_against_a_variable() {
    let mut shop = Shop::new(&format!("{ITEM}\nenv.STELLARSIGHT_MAX_PER_CALL = '1'"), "");
    let (mut host, order) = (Host::of_2025(&shop.rig, json!({})), shop.order());
    let (held, _) = shop.rig.hold("quoted", || host.begin_paying(&order));
    fs::write(&shop.file, "STELLARSIGHT_MAX_PER_CALL=0.01").unwrap();
    drop(held);
    assert_eq!(host.result()["code"], TOO_DEAR);
    assert_eq!(shop.rig.signatures(), 0);
}

#[test]
fn an_old_payment_keeps_the_label_of_an_asset_that_is_no_longer_allowed() {
    let rig = Rig::new("payer = '5 SXT'\nsell.'/item' = '0.05 SXT'");
    let sxt = stellarsight_wallet::Policy::testnet().allowances[1].asset.contract.clone();
    let mut paying = rig.command(&["pay", "{seller}/item"]);
    assert!(
        paying.env("STELLARSIGHT_ASSETS", format!("GEM:{sxt}")).output().unwrap().status.success()
    );
    let listed = rig.command(&["payments"]).env("STELLARSIGHT_ASSETS", "USDC").output().unwrap();
    assert!(String::from_utf8_lossy(&listed.stdout).contains("0.05 GEM"), "{listed:?}");
}
