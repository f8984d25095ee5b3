//! Tells the grader where the scenario files are that it embeds.

use std::{env, path::Path};

fn main() {
    let package = env::var("CARGO_MANIFEST_DIR").expect("cargo sets it");
    // A checkout has them beside this package. `cargo package` copies them in through the link.
    let folders = ["../scenarios", "scenarios"].map(|folder| Path::new(&package).join(folder));
    let folder = folders.iter().find(|folder| folder.join("controls").is_dir());
    println!(
        "cargo::rustc-env=SCENARIOS={}",
        folder.expect("the scenario files are here").display()
    );
    println!("cargo::rerun-if-changed=build.rs");
}
