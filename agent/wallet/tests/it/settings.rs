use std::fs;

use stellarsight_wallet::{
    Allowance, Amount, Asset, Code, Env, Network, PayRequest, Policy, Rejection, Settings, Wallet,
};
use tempfile::TempDir;

const PUBNET: (&str, &str) = ("STELLAR_NETWORK", "stellar:pubnet");
const PER_CALL: &str = "STELLARSIGHT_MAX_PER_CALL";
const PER_DAY: &str = "STELLARSIGHT_MAX_PER_DAY";
const RPC: &str = "STELLAR_RPC_URL";
const TOKEN: &str = "CCLNIKT3EFMP4TPJLNJFVQDQW6WW3XCUYVFUWEMW6PQJK2BYNIYEHR2D";

/// The settings of a process with these variables, started in a folder with this `./.env`.
fn started(variables: &[(&str, &str)], stray: &str) -> Result<Settings, Rejection> {
    let (home, folder) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    fs::write(folder.path().join(".env"), stray).unwrap();
    let home = [("STELLARSIGHT_HOME", home.path().to_str().unwrap())];
    let env = Env::from_pairs(home.iter().chain(variables).copied());
    Settings::from_env(&env.over_files(None, folder.path())?)
}

fn ceilings(settings: &Settings) -> Vec<String> {
    settings
        .policy
        .allowances
        .iter()
        .map(|allowed| allowed.asset.format(allowed.per_call))
        .collect()
}

#[test]
fn limits_are_whole_units_for_all_assets_or_for_each() {
    let read = |variables: &[_]| ceilings(&started(variables, "").unwrap());
    assert_eq!(read(&[]), ["0.1 USDC", "0.1 SXT"]);
    assert_eq!(read(&[(PER_CALL, "0.05")]), ["0.05 USDC", "0.05 SXT"]);
    assert_eq!(read(&[(PER_CALL, " 2 sxt ,0.05  USDC")]), ["0.05 USDC", "2 SXT"]);
    assert_eq!(
        read(&[("ASSET_SAC", TOKEN), ("ASSET_CODE", "TKN")]),
        ["0.1 USDC", "0.1 SXT", "0.1 TKN"]
    );
    let listed = format!("TKN:{TOKEN}:2, usdc");
    assert_eq!(
        read(&[("STELLARSIGHT_ASSETS", &listed), (PER_CALL, "3 TKN")]),
        ["3 TKN", "0.1 USDC"]
    );
}

#[test]
fn a_bad_setting_is_named_and_never_guessed_at() {
    for setting in [
        (PER_CALL, "0,05"),
        (PER_CALL, "0,05 USDC"),
        (PER_CALL, "1 USDC, 2 USDC"),
        (PER_CALL, "1 USD"),
        (PER_CALL, "$1"),
        (PER_DAY, "-1"),
        (PER_DAY, "1000000000000"),
        (PER_DAY, "${LIMIT}"),
        (RPC, "localhost:4020"),
        ("STELLARSIGHT_HOME", "${HOME}/wallet"),
        ("STELLARSIGHT_HOME", "$HOME/wallet"),
        ("STELLARSIGHT_ASSETS", "DOGE"),
        ("STELLARSIGHT_DENY_PAYEES", "GABC"),
        ("STELLARSIGHT_AUTH_LIFETIME_SECONDS", "0"),
        ("STELLARSIGHT_ALLOW_ORIGINS", "*"),
    ] {
        let rejection = started(&[setting], "").unwrap_err();
        assert_eq!(rejection.code, Code::ConfigMissing);
        assert!(rejection.reason.starts_with(setting.0), "{rejection}");
    }
}

#[test]
fn pubnet_has_no_defaults() {
    let whole = [PUBNET, (RPC, "https://rpc.example"), (PER_CALL, "1"), (PER_DAY, "5")];
    assert_eq!(ceilings(&started(&whole, "").unwrap()), ["1 USDC"]);
    for (missing, _) in &whole[1..] {
        let rest: Vec<_> = whole.into_iter().filter(|(name, _)| name != missing).collect();
        assert!(started(&rest, "").unwrap_err().reason.contains(missing));
    }
}

#[test]
fn a_stray_file_only_tightens_for_a_key_from_elsewhere() {
    let stray =
        format!("{RPC}=http://127.0.0.1:9\n{PER_CALL}='5 USDC, 0.01 SXT'\nPAYER_SECRET=own\n");
    let foreign = started(&[("PAYER_SECRET", "other")], &stray).unwrap();
    assert_eq!(ceilings(&foreign), ["0.1 USDC", "0.01 SXT"]);
    assert_eq!(foreign.rpc_url.scheme(), "https");

    let own = started(&[], &stray).unwrap();
    assert_eq!(ceilings(&own), ["5 USDC", "0.01 SXT"]);
    assert_eq!(own.rpc_url.port(), Some(9));
    assert_eq!(ceilings(&started(&[(PER_CALL, "2")], &stray).unwrap()), ["2 USDC", "2 SXT"]);
}

#[test]
fn a_stray_file_cannot_claim_a_key_that_it_does_not_know() {
    // Cargo sets this variable, so a reader that expands variables would find it.
    let expanding = (("PAYER_SECRET", env!("CARGO_PKG_NAME")), "${CARGO_PKG_NAME}");
    let guessing = (("PAYER_SECRET_FILE", "/keys/payer.key"), "/keys/payer.key");
    for (key, claim) in [expanding, guessing] {
        let settings = started(&[key], &format!("PAYER_SECRET={claim}\n{PER_CALL}=5\n")).unwrap();
        assert_eq!(ceilings(&settings), ["0.1 USDC", "0.1 SXT"]);
    }
}

#[test]
fn a_dollar_sign_or_a_misspelling_never_drops_a_limit() {
    let reason = |line| started(&[], &format!("PAYER_SECRET=own\n{line}\n")).unwrap_err().reason;
    assert!(reason("STELLARSIGHT_APPROVE_ABOVE=$1").contains(r#""$1" is no amount"#));
    assert!(reason("STELLARSIGHT_DENY_PAYEES=${BLOCKED}").contains("placeholder"));
    assert!(reason("STELLARSIGHT_DENIED_PAYEES=G").contains("to STELLARSIGHT_DENY_PAYEES"));
    assert!(reason("stellarsight_max_per_day=1").contains("to STELLARSIGHT_MAX_PER_DAY"));
    assert!(started(&[("STELLARSIGHT_LIVE", "1"), ("STELLARSIGHT_LOG", "info")], "").is_ok());
}

#[test]
fn an_env_file_may_come_from_windows_and_its_errors_quote_no_value() {
    let saved = format!("\u{FEFF}export {PER_CALL} = \"0.02\"\r\nOTHER=two words\r\n# note\r\n");
    assert_eq!(ceilings(&started(&[], &saved).unwrap()), ["0.02 USDC", "0.02 SXT"]);
    let returns_only = format!("# note\r{PER_CALL}=0.02\r");
    assert_eq!(ceilings(&started(&[], &returns_only).unwrap()), ["0.02 USDC", "0.02 SXT"]);
    let rejection = started(&[], "PAYER_SECRET=SECRET WORDS\n").unwrap_err();
    assert!(rejection.reason.contains("PAYER_SECRET") && !rejection.reason.contains("WORDS"));
}

#[tokio::test]
async fn settings_in_code_are_held_to_the_same_rules_before_anything_is_paid() {
    let usdc = Asset::well_known(Network::Pubnet, "USDC").unwrap();
    let policy =
        Policy::new(Network::Pubnet, [Allowance::new(usdc, Amount::new(5), Amount::new(9))]);
    let home = TempDir::new().unwrap();
    let sound = Settings::new(policy, "https://rpc.example".parse().unwrap(), home.path());
    assert_eq!(sound.check(), Ok(()));

    type Mistake = fn(&mut Settings);
    let mistakes: [(&str, Mistake); 5] = [
        ("rpc_url", |it| it.rpc_url = "http://rpc.example".parse().unwrap()),
        ("authorization_lifetime", |it| it.policy.authorization_lifetime *= 100),
        ("allowances", |it| it.policy.allowances[0].per_day = Amount::new(u64::MAX)),
        ("allowances", |it| it.policy.allowances[0].asset.contract = "USDC".into()),
        ("policy", |it| it.policy.denied_payees.push("a typo".into())),
    ];
    for (field, mistake) in mistakes {
        let mut settings = sound.clone();
        mistake(&mut settings);
        let wallet = Wallet::builder(settings).build();
        let result = wallet.pay_and_fetch(PayRequest::get("https://127.0.0.1/")).await;
        let rejection = result.rejection.unwrap();
        assert_eq!((rejection.code, rejection.reason.contains(field)), (Code::ConfigMissing, true));
    }
}

#[test]
fn a_stray_file_cannot_lead_a_providers_key_to_its_own_rpc() {
    let stray = format!("PAYER_SECRET=own\n{RPC}=http://127.0.0.1:9");
    let refusal = started(&[("STELLAR_RPC_HEADERS", "X-Key: hunter2")], &stray).unwrap_err();
    assert!(refusal.reason.contains("would get the process's STELLAR_RPC_HEADERS"), "{refusal}");
}
