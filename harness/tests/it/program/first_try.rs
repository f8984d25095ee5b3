//! What a person types in haste, what their terminal shows, and what a model has to read.

use serde_json::{Value, json};

use super::{host::Host, rig::Rig};

#[test]
fn a_slip_never_spends() {
    let rig = Rig::new("services = true");
    for (typed, status, told) in [
        (&["search exchange rate"][..], 64, "the command `search`"),
        (&["serach exchange rate"], 64, "the command `search`"),
        (&["Describe exchange rate"], 64, "the command `describe`"),
        (&["exchange rate --dry-run"], 64, "\"--dry-run\""),
        (&["buy", "exchange rate -n"], 64, "\"-n\""),
        (&["buy", "exchange", "rate", "\u{2014}dry-run"], 64, "option"),
        (&["exchange rate dry-run"], 64, "option"),
        (&["stock price of apple"], 2, "match for \"stock apple\""),
        (&["usd to brl exchange rate dry run"], 64, "option"),
        (&["usd to brl exchange rate (--json)"], 64, "option"),
        (&["usd to brl exchange rate max-price 100"], 64, "option"),
        (&["stellarsight search usd to brl exchange rate"], 64, "the command `search`"),
        (&["usd to eur exchange rate"], 2, "\"eur\""),
        (&["what is the price"], 2, "poor match"),
        (&["buy", "bitcoin", "price"], 2, "USD/BRL exchange rate"),
        (&["eur to jpy exchange rate", "--json"], 2, "eur jpy"),
    ] {
        let output = rig.run(typed);
        let shown = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(shown.replace('\n', " ").contains(told), "{shown}");
        assert_eq!((output.status.code(), rig.signatures()), (Some(status), 0), "{typed:?}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn on_a_terminal_a_poor_match_is_bought_only_after_a_yes() {
    use std::{fs::File, io::Write};

    use rustix::pty::{self, OpenptFlags};
    let rig = Rig::new("services = true");
    for (answer, status, signatures) in [("\n", 2, 0), ("y\n", 0, 1)] {
        let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
        let mut keyboard = File::from(pty::openpt(flags).unwrap());
        pty::unlockpt(&keyboard).unwrap();
        let name = pty::ptsname(&keyboard, Vec::new()).unwrap();
        let terminal =
            || File::options().read(true).write(true).open(name.to_str().unwrap()).unwrap();
        let mut buy = rig.command(&["stock price of apple"]);
        buy.stdin(terminal()).stderr(terminal());
        keyboard.write_all(answer.as_bytes()).unwrap();
        assert_eq!(
            (buy.output().unwrap().status.code(), rig.signatures()),
            (Some(status), signatures)
        );
    }
}

#[test]
fn the_specifications_queries_buy_their_services() {
    let rig = Rig::new("services = true");
    assert_eq!(rig.json(&["usd to brl exchange rate"])["price"], "0.01 USDC");
    let invoice = rig.json(&["an agent that reads invoices", "-p", "text=Tea 2.00\nTotal 2.00"]);
    assert_eq!(invoice["body"]["addsUp"], true, "{invoice}");
}

#[test]
fn nothing_breaks_in_mid_word_on_eighty_columns() {
    let rig =
        Rig::new("services = true\nsell.'/v2/tides/:port' = { price = '0.01 USDC', name = '' }");
    let shown = |typed: &[&str]| {
        let output = rig.command(typed).env("COLUMNS", "80").output().unwrap();
        let shown = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        for line in shown.lines() {
            let is_one_link = line.trim().starts_with("http") && !line.trim().contains(' ');
            assert!(line.chars().count() <= 80 || is_one_link, "{typed:?}: {line}");
        }
        shown
    };
    assert!(shown(&["search", "exchange rate"]).contains("Exchange rate from US dollars"));
    assert!(shown(&["browse"]).contains("tides at 127.0.0.1"));
    assert!(shown(&["describe", "{seller}/v1/loans/payment"]).contains(" \\\n"));
    shown(&["pay", "{seller}/v1/fx/usd-brl", "--max-price", "1"]);
    for typed in [
        &["usd to brl exchange rate"][..],
        &["payments"],
        &["budget"],
        &["doctor"],
        &["pay", "--help"],
        &["--help"],
    ] {
        shown(typed);
    }
}

/// Whether `brief` only leaves things out.
fn is_part_of(brief: &Value, whole: &Value) -> bool {
    match (brief, whole) {
        (Value::Object(brief), Value::Object(whole)) => brief
            .iter()
            .all(|(name, value)| whole.get(name).is_some_and(|it| is_part_of(value, it))),
        (Value::Array(brief), Value::Array(whole)) => {
            brief.len() == whole.len() && brief.iter().zip(whole).all(|(a, b)| is_part_of(a, b))
        }
        _ => brief == whole,
    }
}

/// What the model reads, and how many bytes that is.
fn read(host: &mut Host, tool: &str, arguments: Value) -> (Value, usize) {
    host.begin_calling(tool, &arguments);
    let result = host.read()["result"].take();
    let text = result["content"][0]["text"].as_str().unwrap();
    let brief: Value = serde_json::from_str(text).unwrap();
    assert!(is_part_of(&brief, &result["structuredContent"]), "{result}");
    assert_eq!(brief["body"], result["structuredContent"]["body"]);
    (brief, text.len())
}

#[test]
fn a_model_buys_from_three_services_in_six_calls_and_under_seven_kilobytes() {
    let rig = Rig::new("services = true");
    let (mut host, mut bytes) = (Host::of_2025(&rig, json!({})), 0);
    for query in ["usd to brl exchange rate", "monthly payment of a loan", "convert miles to km"] {
        let (found, search_bytes) = read(&mut host, "search", json!({"query": query}));
        let best = &found["items"][0];
        let parameters = best["parameters"].as_array().unwrap().iter();
        let params: Value =
            parameters.map(|it| (it["name"].as_str().unwrap(), it["example"].clone())).collect();
        let order = json!({"id": best["id"], "params": params, "maxPrice": best["price"]});
        let (paid, pay_bytes) = read(&mut host, "pay", order);
        assert_eq!((&paid["ok"], &paid["money"]), (&json!(true), &json!("moved")), "{paid}");
        bytes += search_bytes + pay_bytes;
    }
    assert!(bytes < 7000, "{bytes}");

    let listing = json!({"listingId": rig.seller("/v1/holidays/:country")});
    let (described, _) = read(&mut host, "describe", listing);
    assert_eq!(read(&mut host, "pay", described["howToCall"].clone()).0["money"], "moved");
    assert_eq!(read(&mut host, "budget", json!({})).0["recent"][0]["price"], "0.003 USDC");
}

#[test]
fn the_tools_describe_themselves_in_under_six_kilobytes_and_keep_their_objects_open() {
    let rig = Rig::new("");
    let mut host = Host::of_2025(&rig, json!({}));
    host.request("tools/list", json!({}));
    let tools = host.read()["result"]["tools"].take();
    let size = |tool: &Value| {
        tool["description"].to_string().len() + tool["inputSchema"].to_string().len()
    };
    let bytes: usize = tools.as_array().unwrap().iter().map(size).sum();
    assert!(bytes < 6000, "{bytes}");
    let open = &tools[3]["inputSchema"]["properties"]["params"]["additionalProperties"];
    assert!(open.as_object().is_some_and(|schema| !schema.is_empty()), "{open}");
}
