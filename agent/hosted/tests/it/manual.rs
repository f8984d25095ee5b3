//! `docs/hosted.md` keeps up with the program.

use std::process::Command;

use rail402_mcp::{Code, refusal_reasons};

#[test]
fn the_manual_has_every_code_reason_and_variable() {
    let manual = std::fs::read_to_string("../../docs/hosted.md").unwrap();
    let help = Command::new(env!("CARGO_BIN_EXE_rail402-mcp")).arg("--help").output().unwrap();
    let help = String::from_utf8(help.stdout).unwrap();
    let variables: Vec<_> = help.split_whitespace().filter(|word| word.contains('_')).collect();
    assert!(variables.contains(&"RAIL402_MCP_REDIS_URL"));

    let mut names = variables;
    names.extend(Code::ALL.iter().map(|code| code.as_str()));
    names.extend(refusal_reasons());
    for name in names {
        assert!(manual.contains(&format!("`{name}`")), "{name} is missing from the manual");
    }
}
