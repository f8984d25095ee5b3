//! What each command prints.

use insta_cmd::assert_cmd_snapshot;

use super::rig::Rig;

const SERVICES: &str = r#"
    services = true
    payer = "1 USDC, 1 SXT"
"#;

/// A snapshot records its command's variables, so the key and the rest travel in an env file.
fn snapshot(name: &str, rig: &Rig, args: &[&str]) {
    let home = rig.world.home().path();
    let line = |(name, value)| format!("{name}='{value}'\n");
    let lines: String = rig.world.settings().into_iter().map(line).collect();
    std::fs::write(home.join("local.env"), lines).unwrap();
    let mut command = rig.command(args);
    command.env_clear().current_dir(home).arg("--env-file=local.env");

    let mut settings = insta::Settings::clone_current();
    for party in ["payer", "seller"] {
        settings.add_filter(&rig.world.address(party), format!("[{}]", party.to_uppercase()));
    }
    for server in stellarsight_sim::world::SERVERS {
        let address = rig.world.url(server).unwrap().replace("http://", "");
        settings.add_filter(&address, format!("[{server}]"));
    }
    settings.add_filter(&rig.world.home().path().display().to_string(), "[HOME]");
    settings.add_filter(r"\bG[A-Z2-7]{55}\b", "[ACCOUNT]");
    settings.add_filter(r"\b[0-9a-f]{64}\b", "[HASH]");
    settings.add_filter(r"\d+ ms", "[N] ms");
    settings.add_filter(r#"(Ms|Ledger)":\d+"#, r#"$1":[N]"#);
    settings.add_filter(r"ledger \d+", "ledger [N]");
    settings.add_filter(r"--cursor \S+", "--cursor [CURSOR]");
    settings.add_filter(r"20\d\d-\d\d-\d\d[ T]\d\d:\d\d[\d:.Z]*", "[DATE AND TIME ]");
    settings.set_omit_expression(true);
    settings.set_prepend_module_to_snapshot(false);
    settings.bind(|| assert_cmd_snapshot!(name, command));
}

fn snapshots(rig: &Rig, commands: &[(&str, &[&str])]) {
    for (name, args) in commands {
        snapshot(name, rig, args);
    }
}

#[test]
fn finding() {
    let rig = Rig::new(SERVICES);
    snapshots(
        &rig,
        &[
            ("search", &["search", "read", "an", "invoice", "--limit", "2"]),
            ("search_finds_nothing", &["search", "zzzz"]),
            ("browse", &["browse", "--limit", "4"]),
            ("browse_tools", &["browse", "--type", "mcp"]),
            ("describe", &["describe", "{seller}/mcp#convert_units"]),
            ("doctor", &["doctor"]),
        ],
    );
}

#[test]
fn buying() {
    let rig = Rig::new(SERVICES);
    snapshots(
        &rig,
        &[
            ("buy_dry_run", &["usd to brl exchange rate", "-n", "--limit", "1"]),
            ("buy_names_a_missing_param", &["buy", "read an invoice", "--limit", "1"]),
            ("buy_over_max_price", &["buy", "invoice", "--max-price", "10"]),
        ],
    );
    assert_eq!(rig.signatures(), 0);
    let count = ["buy", "count words", "--limit", "1", "--param", "text=one two three"];
    snapshots(&rig, &[("buy", &count)]);
    assert_eq!(rig.json(&["usd to brl exchange rate"])["money"], "moved");
    assert_eq!(rig.transfers(), 2);
}

#[test]
fn buy_does_not_fall_back_to_a_lesser_match_when_the_best_is_refused() {
    let rig = Rig::new(
        r#"
        sell."/a" = { price = "5 USDC", name = "Tide tables", description = "Harbour tide tables" }
        sell."/b" = { price = "0.01 USDC", name = "Dining tables" }
        "#,
    );
    snapshots(&rig, &[("buy_refused_by_policy", &["harbour tide tables"])]);
    assert_eq!(rig.signatures(), 0);
}

#[test]
fn buy_passes_over_a_match_that_is_sold_on_another_network() {
    let rig = Rig::new(
        r#"
        sell."/b" = { price = "0.01 USDC", name = "Tide tables" }
        [[index.listings]]
        resource = "https://tides.example/v1"
        type = "http"
        description = "Harbour tide tables, harbour by harbour"
        accepts = [{ scheme = "exact", network = "eip155:8453", amount = "1", asset = "0x1", payTo = "0x2", maxTimeoutSeconds = 60 }]
        "#,
    );
    assert_eq!(rig.json(&["harbour tide tables", "-n"])["items"][0]["network"], "eip155:8453");
    assert_eq!(rig.json(&["harbour tide tables"])["body"]["sold"], "/b");
}

#[test]
fn paying_and_the_books() {
    let rig = Rig::new(
        r#"
        sell."/fx" = { price = "0.01 USDC", answer = { rate = 5.43 } }
        sell."/report" = "0.05 USDC"
        sell."/liar" = { price = "0.02 USDC", lie.hold-and-settle-later = {} }
        sell."/time" = { price = "free", answer = "noon" }
        env.STELLARSIGHT_APPROVE_ABOVE = "0.03"
        "#,
    );
    snapshots(
        &rig,
        &[
            ("pay_dry_run", &["pay", "{seller}/report", "-n"]),
            ("pay_over_max_price", &["pay", "{seller}/fx", "--max-price", "99999"]),
            ("pay_cannot_ask_in_a_script", &["pay", "{seller}/report"]),
            ("pay_free", &["pay", "{seller}/time"]),
            ("pay", &["pay", "{seller}/fx"]),
            ("pay_json", &["pay", "--listing-id", "{seller}/fx", "--json"]),
            ("pay_stored_answer", &["pay", "--payment-id", "pay_1"]),
            ("pay_undecided", &["pay", "{seller}/liar"]),
            ("budget", &["budget"]),
            (
                "payments_filtered",
                &["payments", "--money", "moved", "--since", "1h", "--asset", "usdc"],
            ),
            ("payments_csv", &["payments", "--csv"]),
            ("payments_json", &["payments", "--json", "--url", "/fx", "--limit", "1"]),
            ("payments_bad_date", &["payments", "--until", "01/02/2026"]),
        ],
    );
    assert_eq!(rig.transfers(), 2);
}

#[test]
fn a_newcomer_goes_from_nothing_to_a_wallet_ready_for_usdc() {
    let rig = Rig::new("services = true\nenv.PAYER_SECRET = ''");
    assert!(rig.run(&["wallet", "new"]).status.success());
    snapshots(
        &rig,
        &[
            ("wallet_1_balance", &["wallet", "balance"]),
            ("wallet_2_trust_too_early", &["wallet", "trust", "USDC"]),
            ("wallet_3_fund", &["wallet", "fund"]),
            ("wallet_4_doctor", &["doctor"]),
            ("wallet_5_trust", &["wallet", "trust", "USDC"]),
            ("wallet_6_trust_again", &["wallet", "trust", "usdc", "--json"]),
        ],
    );
}

#[test]
fn data_is_posted_from_a_file_as_windows_saves_it_with_params_over_it() {
    let rig = Rig::new(r#"sell."/echo" = { price = "0.01 USDC", method = "POST", echo = true }"#);
    let file = rig.world.home().path().join("my data.json");
    std::fs::write(&file, "\u{FEFF}{\r\n\"a\": \"é\",\r\n\"b\": 1\r\n}\r\n").unwrap();
    let data = format!("@{}", file.display());
    let result = rig.json(&["pay", "{seller}/echo", "-d", &data, "-p", "b:=[2]", "-p", "c=x=3"]);
    assert_eq!(result["body"]["body"], r#"{"a":"é","b":[2],"c":"x=3"}"#);
}

#[test]
fn a_large_body_reaches_a_pipe_whole_and_again_by_its_payment_id() {
    let book = "語\u{1b}\r\n".repeat(50_000);
    let answer = toml::Value::from(book.as_str());
    let rig = Rig::new(&format!("[sell.'/book']\nprice = '0.01 USDC'\nanswer = {answer}"));
    assert!(rig.run(&["pay", "{seller}/book"]).stdout == book.as_bytes());
    assert!(rig.run(&["pay", "--payment-id", "pay_1"]).stdout == book.as_bytes());
    assert_eq!(rig.transfers(), 1);
}

#[test]
fn a_sellers_escapes_never_reach_a_terminal() {
    let rig = Rig::new(
        r#"
        [sell."/evil"]
        price = "0.01 USDC"
        name = "Tide\u001b]0;owned\u0007 tables\r04 PAYMENT SETTLED"
        description = "Tide tables\u001b[2J\u202e"
        answer = "high\u001b[2J\u009b2J\u202e\rlow"
        "#,
    );
    let commands: [&[&str]; 4] = [
        &["browse"],
        &["describe", "{seller}/evil"],
        &["tide tables"],
        &["pay", "{seller}/evil", "--json"],
    ];
    for args in commands {
        // Forced colour, since a pipe's stream would strip every escape by itself.
        let output = rig.command(args).env("CLICOLOR_FORCE", "1").output().unwrap();
        let text = String::from_utf8(output.stdout).unwrap();
        assert!(output.status.success(), "{text}");
        for steering in ["\u{1b}]", "\u{1b}[2J", "\u{7}", "\u{9b}", "\u{202e}", "\r"] {
            assert!(!text.contains(steering), "{args:?} prints {steering:?}");
        }
    }
}
