//! Each file under `scenarios/` as a test of its own, with its transcript as the snapshot beside it.
//!
//! A live story is two tests: a rehearsal on virtual time, and the play on the network in
//! `STELLARSIGHT_LIVE`, which is ignored without one.

#[path = "scenarios/containers.rs"]
mod containers;

use std::{
    path::Path,
    sync::{Arc, LazyLock},
};

use libtest_mimic::{Arguments, Completion, Failed, Trial};
use stellarsight_sim::{
    live::{NO_TARGET, Target},
    report::{Status, Verdict},
    scenario::find_files,
    suite::{Mode, is_live, play_file},
};

use self::containers::Quickstart;

/// Started by the first test that needs it.
type Container = LazyLock<Result<Quickstart, String>>;

fn main() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("scenarios");
    let files = find_files(&root).expect("the scenarios are beside the harness");
    let container = Arc::new(Container::new(Quickstart::start));
    let mut trials = Vec::new();
    for file in files {
        let mut name =
            file.strip_prefix(&root).unwrap_or(&file).with_extension("").display().to_string();
        if is_live(&file) {
            let (file, container) = (file.clone(), container.clone());
            trials.push(Trial::ignorable_test(&name, move || play_live(&file, &container)));
            name.push_str("::rehearsal");
        }
        trials.push(Trial::test(name, move || play(&file)));
    }
    trials.push(Trial::ignorable_test("live/hosted-image-beside-redis", || {
        if Target::from_env()? != Some(Target::Docker) {
            return Ok(Completion::ignored_with("set STELLARSIGHT_LIVE to docker"));
        }
        containers::replicas_of_the_hosted_image_share_a_limit()?;
        Ok(Completion::Completed)
    }));
    let conclusion = libtest_mimic::run(&Arguments::from_args(), trials);
    // Exiting runs no destructor, and this one removes the container.
    drop(container);
    conclusion.exit();
}

fn play_live(file: &Path, container: &Container) -> Result<Completion, Failed> {
    let rpc_url = match Target::from_env()? {
        None => return Ok(Completion::ignored_with(NO_TARGET)),
        Some(Target::Rpc(url)) => url,
        Some(Target::Docker) => container.as_ref()?.rpc_url.clone(),
    };
    passed(play_file(file, &Mode::Live { rpc_url })).map(|_| Completion::Completed)
}

fn passed(verdict: Verdict) -> Result<Verdict, Failed> {
    match verdict.status {
        Status::Passed => Ok(verdict),
        _ => Err(format!("{}\n{}", verdict.transcript, verdict.plain_message()).into()),
    }
}

fn play(file: &Path) -> Result<(), Failed> {
    let verdict = passed(play_file(file, &Mode::Virtual))?;
    if !verdict.warnings.is_empty() {
        return Err(verdict.warnings.join("\n\n").into());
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
