//! The endpoint holds no key by construction: it links nothing that could use one.

use std::{collections::BTreeSet, fs, path::Path};

/// Parts of the names of the crates that keep wallets, sign for Stellar, or store payments.
const FORBIDDEN: [&str; 7] =
    ["wallet", "ed25519", "curve25519", "stellar-", "soroban", "sqlite", "stellarsight-stub"];

/// Read from `Cargo.lock`, which needs no network and errs on the safe side: it has the optional
/// and development dependencies of every platform too.
fn forbidden_under(root: &str) -> Vec<String> {
    let folders = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors();
    let lock = folders.filter_map(|at| fs::read_to_string(at.join("Cargo.lock")).ok()).next();
    let lock: toml::Table = lock.unwrap().parse().unwrap();
    let packages = lock["package"].as_array().unwrap();

    let (mut reached, mut pending) = (BTreeSet::from([root]), vec![root]);
    while let Some(name) = pending.pop() {
        let versions = packages.iter().filter(|package| package["name"].as_str() == Some(name));
        let edges =
            versions.filter_map(|package| package.get("dependencies")?.as_array()).flatten();
        let names = edges.filter_map(|edge| edge.as_str()?.split(' ').next());
        pending.extend(names.filter(|name| reached.insert(name)));
    }
    assert!(reached.contains("tokio"), "{root} has no dependencies in Cargo.lock");
    let forbidden =
        reached.into_iter().filter(|name| FORBIDDEN.iter().any(|part| name.contains(part)));
    forbidden.map(str::to_owned).collect()
}

#[test]
fn no_wallet_signing_xdr_or_sqlite_crate_is_in_the_dependency_graph() {
    assert_eq!(forbidden_under("rail402-mcp"), [""; 0]);
}

#[test]
fn the_same_check_finds_them_under_the_paying_agent() {
    let found = forbidden_under("stellarsight");
    for name in ["stellarsight-wallet", "ed25519-dalek", "stellar-xdr", "libsqlite3-sys"] {
        assert!(found.iter().any(|found| found == name), "{name} is not in {found:?}");
    }
}
