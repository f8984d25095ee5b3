//! The seeded simulation.

use std::{
    path::Path,
    process::{Command, Output},
};

use stellarsight_sim::{
    scenario::ScenarioFile,
    simulation::{Coverage, Failure, Section, generate, play},
    suite::{cores, in_parallel},
};

const FIXED_SEEDS: usize = 16;

fn sim(folder: &Path, arguments: &str) -> (Option<i32>, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_stellarsight-sim"));
    let Output { status, stdout, .. } =
        command.current_dir(folder).args(arguments.split(' ')).output().unwrap();
    (status.code(), String::from_utf8(stdout).unwrap())
}

#[test]
fn the_fixed_seeds_hold_and_reach_every_outcome() {
    let mut coverage = Coverage::default();
    let play_seed = |seed| {
        let scenario = generate(seed as u64).scenario();
        let run = play(&scenario);
        (seed, Failure::of(&run), run.map(|record| Coverage::of(&scenario, &record.history)))
    };
    in_parallel(FIXED_SEEDS, cores(), play_seed, |(seed, failure, reached)| {
        assert!(failure.is_none(), "seed {seed}: {failure:?}");
        coverage.add(reached.unwrap());
        true
    });

    let outcomes = [
        "ok, money moved",
        "ok, money moved, as a repeat",
        "ok, money unknown",
        "refused, money none",
        "refused, money moved",
        "refused, money moved, as a repeat",
        "refused, money unknown",
        "refused, money unknown, as a repeat",
        "cut off by a crash or restart",
    ];
    let reached = coverage.reached(Section::Outcomes);
    for outcome in outcomes {
        assert!(reached.contains_key(outcome), "no call ended `{outcome}`:\n{coverage}");
    }
    assert_eq!(reached.values().sum::<u64>(), coverage.payments);
    for manner in ["over MCP", "by a host that gave up", "with reordered parameters"] {
        assert!(coverage.reached(Section::Callers).contains_key(manner), "no call {manner}");
    }
    for step in ["journal locked", "journal move", "journal restore", "network reset"] {
        assert!(coverage.reached(Section::Steps).contains_key(step), "no step `{step}`");
    }
    for section in [Section::Codes, Section::Faults, Section::Lies, Section::Crashes] {
        assert!(coverage.reached(section).len() >= 5, "too few {section}:\n{coverage}");
    }
}

#[test]
fn generated_scenarios_are_valid_files() {
    for seed in 0..100 {
        let scenario = generate(seed).scenario();
        let file = ScenarioFile { path: "generated.toml".into(), text: scenario.to_toml() };
        assert_eq!(file.parse(), Ok(scenario), "seed {seed}");
    }
}

#[test]
fn a_seed_replays_byte_for_byte_alone_or_beside_others() {
    let folder = tempfile::tempdir().unwrap();
    let simulate = |options: &str| sim(folder.path(), &format!("simulate --transcript {options}"));
    let (status, both) = simulate("--seed 3 --runs 2 --jobs 1");
    assert_eq!(status, Some(0));
    assert_eq!(simulate("--seed 3 --runs 2 --jobs 2").1, both);

    let (_, second) = simulate("--seed 4 --runs 1");
    let (story, _summary) = second.split_once("\noutcomes\n").unwrap();
    assert!(story.starts_with("Generated from seed 4.") && story.contains("ledger:"));
    assert!(both.contains(story) && !both.starts_with(story));
}

#[test]
fn a_failure_replays_and_shrinks_to_a_file_that_fails() {
    let folder = tempfile::tempdir().unwrap();
    let (status, report) = sim(folder.path(), "simulate --seed 7 --runs 20 --jobs 1 --lying-rpc");
    assert_eq!(status, Some(1), "{report}");
    let line = |start: &str| report.lines().find(|line| line.starts_with(start)).unwrap();
    let follow = |start| sim(folder.path(), line(start).split_once("stellarsight-sim ").unwrap().1);

    let (status, replay) = follow("replay it");
    assert_eq!(status, Some(1));
    assert!(replay.contains(line("seed ")), "{replay}");

    let (status, verdict) = follow("shrunk to");
    assert_eq!(status, Some(1), "{verdict}");
    let file = line("shrunk to").rsplit(' ').next().unwrap();
    let mut shrunk = ScenarioFile::read(&folder.path().join(file)).unwrap().parse().unwrap();
    let storm = shrunk.steps.iter().take_while(|step| !step.heal).count();
    assert!(storm <= 4 && shrunk.world.sell.len() == 1, "{}", shrunk.to_toml());

    let lie = shrunk.steps.remove(0);
    assert_eq!(lie.fault.unwrap().on.to, "rpc");
    assert!(play(&shrunk).unwrap().passed(), "the lie is not the cause");
}
