//! The hosted endpoint's scenarios show every code and every reason for a refusal.

use std::fs;

use rail402_mcp::{Code, refusal_reasons};

/// No request can cause these. The endpoint's own tests pin their wording.
const NOT_CAUSED_BY_REQUESTS: [Code; 5] = [
    Code::ConfigHostedKeyPresent,
    Code::ConfigHostedInvalid,
    Code::ListenFailed,
    Code::RpcInternalError,
    Code::ToolInternalError,
];

#[test]
fn every_code_and_refusal_reason_has_a_snapshot() {
    let paths = fs::read_dir("../scenarios/hosted").unwrap().map(|entry| entry.unwrap().path());
    let snapshots = paths.filter(|path| path.extension().is_some_and(|ending| ending == "snap"));
    let shown: String = snapshots.map(|path| fs::read_to_string(path).unwrap()).collect();

    let codes = Code::ALL.iter().filter(|code| !NOT_CAUSED_BY_REQUESTS.contains(code));
    let codes = codes.map(|code| format!("code = \"{code}\""));
    let reasons = refusal_reasons().into_iter().map(|reason| format!("refusal = \"{reason}\""));
    let missing: Vec<_> = codes.chain(reasons).filter(|field| !shown.contains(field)).collect();
    assert_eq!(missing, [""; 0]);
}
