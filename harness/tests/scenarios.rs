//! Each file under `scenarios/` as a test of its own, with its transcript as the snapshot beside it.

use std::path::Path;

use libtest_mimic::{Arguments, Failed, Trial};
use stellarsight_sim::{
    report::Status,
    scenario::find_files,
    suite::{Mode, play_file},
};

fn main() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("scenarios");
    let files = find_files(&root).expect("the scenarios are beside the harness");
    let trials = files.into_iter().map(|file| {
        let name = file.strip_prefix(&root).unwrap_or(&file).with_extension("");
        Trial::test(name.display().to_string(), move || play(&file))
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit();
}

fn play(file: &Path) -> Result<(), Failed> {
    let verdict = play_file(file, &Mode::Virtual);
    if verdict.status != Status::Passed {
        return Err(format!("{}\n{}", verdict.transcript, verdict.plain_message()).into());
    }
    let name = file.file_stem().unwrap_or_default().to_string_lossy();
    insta::with_settings!({
        snapshot_path => file.parent().unwrap_or(file),
        prepend_module_to_snapshot => false,
        omit_expression => true,
    }, {
        insta::assert_snapshot!(&*name, verdict.transcript);
    });
    Ok(())
}
