//! However an env file was saved, its limit holds or its line is named.

use std::{fs, path::Path};

use stellarsight_wallet::{Code, Env, Rejection, Settings};
use tempfile::TempDir;

const CAP: &str = "STELLARSIGHT_MAX_PER_CALL";
const PAYEES: [&str; 2] = [
    "GDKFM5SFVOQJTPXE4OBAR4A7KJBMVX22RTZQ6MIZSD2V2ZIOBPWWOK57",
    "GB2HWCW5ZJOV7KSZZPQ4HMOJVICFB5I4HSWJNCCU46AM6K3UCHZIKW6V",
];

struct Machine {
    home: TempDir,
    folder: TempDir,
}

impl Machine {
    fn new() -> Self {
        Self { home: TempDir::new().unwrap(), folder: TempDir::new().unwrap() }
    }

    fn start(
        &self,
        variables: &[(&str, &str)],
        named: Option<&Path>,
    ) -> Result<Settings, Rejection> {
        let home = [("STELLARSIGHT_HOME", self.home.path().to_str().unwrap())];
        let env = Env::from_pairs(home.iter().chain(variables).copied());
        Settings::from_env(&env.over_files(named, self.folder.path())?)
    }
}

fn save(folder: &TempDir, text: impl AsRef<[u8]>) {
    fs::write(folder.path().join(".env"), text).unwrap();
}

fn cap(settings: Result<Settings, Rejection>) -> String {
    let allowed = settings.unwrap().policy.allowances.remove(0);
    allowed.per_call.to_whole(allowed.asset.decimals)
}

/// The same bytes as the home's file, and as a `./.env`.
fn in_both_places(text: &[u8]) -> [Result<Settings, Rejection>; 2] {
    let (one, other) = (Machine::new(), Machine::new());
    save(&one.home, text);
    save(&other.folder, text);
    [one.start(&[], None), other.start(&[], None)]
}

fn two_bytes_each(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_le_bytes).collect()
}

#[test]
fn these_files_all_give_the_cap() {
    let mut files = vec![[b"# caf\xe9\n", CAP.as_bytes(), b"=0.01"].concat()];
    for text in [
        "\u{FEFF}  export CAP = \"0.01\"  # a cent\r\n",
        "A=1\n\u{FEFF}CAP=0.01",
        "# note\u{2028}CAP=0.01",
        "CAP=\nCAP=0.01\nCAP='0.01'\n",
        "# export CAP=5\n#PIP_INDEX_URL=x\n# FEE_PAYER_SECRET=\nARGS='-e HTTP_PROXY=x'\nCAP=0.01",
        "STELLAR_SIGNER_LOG=1\nSTELLAR_FAUCET_MAX_PER_DAY=5\nCAP=0.01",
        "A=O'Neil\nCAP=0.01\nB=D'Arcy\n",
        "# CAP=5\n#CAP=5\n# such as `CAP=5`, or raise CAP\nCAP=0.01 # was CAP=5",
        "CAP=\"0.01 USDC,\n  2 SXT\"\nset +a",
        "CAP=0.01\nPIP_INDEX_URL=x\nDB=postgres://stellarsight:pw@db/stellarsight_prod\nP=${STELLARSIGHT_HOME}/x",
        "KEY=\"-----BEGIN\nMIIB==\n-----END\"\nSTELLAR_SIGNING_KEY=1\nSTELLAR_NETWORK_PASSPHRASE=Test SDF\nCAP=0.01",
    ] {
        files.push(text.replace("CAP", CAP).into());
    }
    for file in files {
        for settings in in_both_places(&file) {
            assert_eq!(cap(settings), "0.01", "{}", String::from_utf8_lossy(&file));
        }
    }
}

#[test]
fn these_are_refused_by_their_second_line_which_is_never_quoted() {
    let mut files = vec![
        [&b"A=1\n"[..], &two_bytes_each(&format!("{CAP}=0.01\r\n"))].concat(),
        two_bytes_each(&format!("\u{FEFF}# limits\n{CAP}=0.01")),
    ];
    for text in [
        "CAP=0.01\nCAP=0.05",
        "\nSTELLARSIGHT_DAILY_LIMIT=0.01",
        "\nSTELARSIGHT_BUDGET=0.01",
        "\nSTELLAR_MAX_PER_CALL=0.01",
        "\nMAX_PER_CALL=0.01",
        "\nstellarsight-max-per-call=0.01",
        "\nSTELLARSIGHT MAX PER CALL=0.01",
        "\n\"CAP=0.01\"",
        "\n'CAP=0.01' ",
        "\nTOKEN=hunter2CAP=0.01",
        "\nTOKEN=\"hunter2\"CAP=0.01",
        "\nPAYER_SECRET=hunter2CAP=0.01",
        "\nINDEX_URL=http://hunter2 CAP=0.01",
        "\nTOKEN=hunter2export CAP=0.01",
        "\nhunter2CAP=0.01",
        "\n# hunter2CAP=0.01",
        "\n# CAP=5CAP=0.01",
        "\n# my walletexport CAP=0.01",
        "\n#####CAP=0.01",
        "\nSTELLARSIGHT_SERVICE_LIMIT=0.01",
        "\n# limits\\nCAP=0.01",
        "\nCAP: 0.01",
        "\nCAP 0.01",
        "\nset CAP=0.01",
        "\n$env:CAP = \"0.01\"",
        "\n  \"CAP\": \"0.01\",",
        "\nSTELLARSIGHT_MAX_\u{200B}PER_CALL=0.01",
        "\nCAP=\u{201C}0.01\u{201D}",
        "\nCAP=,",
        "CAP=\n0.01",
        "PAYER_SECRET='hunter2\nCAP=0.01",
    ] {
        files.push(text.replace("CAP", CAP).into());
    }
    for file in files {
        for settings in in_both_places(&file) {
            let refusal =
                settings.err().unwrap_or_else(|| panic!("{}", String::from_utf8_lossy(&file)));
            assert_eq!(refusal.code, Code::ConfigMissing);
            assert!(
                refusal.reason.contains("line 2 of") && !refusal.reason.contains("hunter2"),
                "{refusal}"
            );
        }
    }
}

#[test]
fn a_variable_with_our_prefix_is_a_setting_or_says_where_the_program_is() {
    let started = |name| Machine::new().start(&[(name, "0.01")], None);
    for unknown in
        ["STELLARSIGHT_DAILY_LIMIT", "STELLARSIGHT_MAX_PER_SERVICE", "STELLARSIGHT_MAX_PER_CALL "]
    {
        assert!(started(unknown).unwrap_err().reason.contains(unknown.trim()));
    }
    for harmless in
        ["STELLARSIGHT", "STELLARSIGHT_BIN_DIR", "STELLARSIGHT_PORT_80_TCP", "MAX_PER_CALL"]
    {
        assert_eq!(cap(started(harmless)), "0.1");
    }
}

#[test]
#[cfg(unix)]
fn a_link_that_leads_nowhere_stops_payments_and_a_folder_is_no_env_file() {
    for in_home in [true, false] {
        let machine = Machine::new();
        let path = if in_home { &machine.home } else { &machine.folder }.path().join(".env");
        fs::create_dir(&path).unwrap();
        assert_eq!(cap(machine.start(&[], None)), "0.1");
        fs::remove_dir(&path).unwrap();
        std::os::unix::fs::symlink("unmounted/limits", &path).unwrap();
        assert!(machine.start(&[], None).unwrap_err().reason.contains("leads nowhere"));
    }
}

#[test]
fn of_two_files_the_stricter_holds_unless_the_operator_named_the_value() {
    let (machine, [one, other]) = (Machine::new(), PAYEES);
    let both = format!("STELLARSIGHT_ALLOW_PAYEES={one},{other}\nSTELLARSIGHT_DENY_PAYEES={one}");
    save(&machine.home, format!("{CAP}=5\nSTELLARSIGHT_MAX_PER_DAY=7\n{both}"));
    let payees = format!("STELLARSIGHT_ALLOW_PAYEES={other}\nSTELLARSIGHT_DENY_PAYEES={other}");
    save(&machine.folder, format!("{CAP}='0.01 USDC'\nSTELLARSIGHT_MAX_PER_DAY=9\n{payees}"));
    let policy = machine.start(&[], None).unwrap().policy;
    let caps = policy
        .allowances
        .iter()
        .flat_map(|it| [it.per_call, it.per_day].map(|max| it.asset.format(max)));
    assert_eq!(caps.collect::<Vec<_>>(), ["0.01 USDC", "7 USDC", "5 SXT", "7 SXT"]);
    assert_eq!(
        (policy.allowed_payees.unwrap(), policy.denied_payees),
        (vec![other.into()], PAYEES.map(String::from).into())
    );

    assert_eq!(cap(machine.start(&[(CAP, "2")], None)), "2");
    let named = machine.home.path().join("named");
    fs::write(&named, "").unwrap();
    assert_eq!(cap(machine.start(&[], Some(&named))), "0.01");
    fs::write(&named, format!("{CAP}=3")).unwrap();
    assert_eq!(cap(machine.start(&[], Some(&named))), "3");
}

#[tokio::test]
async fn a_file_that_appears_later_with_a_key_of_its_own_loosens_nothing() {
    let machine = Machine::new();
    let wallet = stellarsight_wallet::Wallet::builder(machine.start(&[], None).unwrap()).build();
    save(&machine.folder, format!("PAYER_SECRET=own\n{CAP}=5\nSTELLARSIGHT_MAX_PER_DAY=0.5"));
    let allowed = wallet.current_policy().await.unwrap().allowances[0].clone();
    assert_eq!([allowed.per_call, allowed.per_day].map(|max| max.to_whole(7)), ["0.1", "0.5"]);
}

#[test]
fn names_that_other_programs_use_too_are_judged_only_in_the_wallets_own_file() {
    for line in
        ["payer_secret=x", "NO_PROXY=a, b", "INDEX_URL=a\nINDEX_URL=b", "URL=/?a=1&ASSET_CODE=X"]
    {
        let [own, foreign] = in_both_places(format!("{line}\n{CAP}=0.01").as_bytes());
        assert_eq!(
            (own.unwrap_err().code, &*cap(foreign)),
            (Code::ConfigMissing, "0.01"),
            "{line}"
        );
    }
}

#[tokio::test]
async fn an_edited_limit_holds_against_a_variable_also_when_it_is_edited_back() {
    let machine = Machine::new();
    save(&machine.home, format!("{CAP}=0.01"));
    let settings = machine.start(&[(CAP, "2")], None).unwrap();
    let wallet = stellarsight_wallet::Wallet::builder(settings).build();
    for (written, held) in [("0.01", "2"), ("0", "0"), ("0.01", "0.01"), ("5", "2")] {
        save(&machine.home, format!("{CAP}={written}"));
        assert_eq!(wallet.current_policy().await.unwrap().allowances[0].per_call.to_whole(7), held);
    }
}
