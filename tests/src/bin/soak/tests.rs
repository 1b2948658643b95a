//! These run in one process, because a test under QEMU cannot start another AArch64 program.

use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use clap::Parser;
use pleach_tests::{Checks, Numbers, Program};

use crate::options::Options;
use crate::runner::{Outcome, run};
use crate::{TIMEOUT, describe, soak};

fn parse(arguments: &str) -> Result<Options, clap::Error> {
    Options::try_parse_from(["soak"].into_iter().chain(arguments.split_whitespace()))
}

fn options(arguments: &str) -> Options {
    parse(arguments).unwrap()
}

fn seeds_run(arguments: &str) -> Vec<u64> {
    let (record, seeds) = mpsc::channel();
    run(options(arguments), TIMEOUT, move |seed| {
        record.send(seed).unwrap()
    });
    seeds.iter().collect()
}

#[test]
fn real_programs_pass_with_each_choice_of_checks_and_numbers() {
    for choices in [
        "",
        "--checks hierarchy",
        "--numbers hostile",
        "--checks hierarchy --numbers hostile",
    ] {
        let summary = soak(options(&format!("--seed 5 --programs 3 {choices}")));
        assert_eq!(summary.unwrap(), "3 passed: seeds 5 to 7");
    }
}

#[test]
fn a_seed_decides_its_program() {
    let program = |seed| {
        format!(
            "{:?}",
            Program::from_seed(seed, Numbers::Ordinary, Checks::All)
        )
    };
    assert_eq!(program(1), program(1));
    assert_ne!(program(1), program(2));
}

#[test]
fn seeds_count_up_and_wrap_round() {
    assert_eq!(seeds_run("--programs 3 --seconds 1000"), [0, 1, 2]);
    let from_the_last = format!("--seed {} --programs 2", u64::MAX);
    assert_eq!(seeds_run(&from_the_last), [u64::MAX, 0]);
}

#[test]
fn a_run_stops_when_its_time_is_up() {
    let (start, pause) = (Instant::now(), Duration::from_millis(100));
    let outcome = run(options("--seconds 1 --programs 50"), TIMEOUT, move |_| {
        thread::sleep(pause)
    });
    assert!(
        matches!(outcome, Outcome::Passed { programs: 1..=10 }),
        "{outcome:?}"
    );
    assert!(start.elapsed() >= Duration::from_secs(1));
}

#[test]
fn a_failure_gives_the_command_that_runs_just_that_program() {
    let long_run = options("--seed 40 --seconds 1000 --checks hierarchy --numbers hostile");
    let outcome = run(long_run, TIMEOUT, |seed| {
        assert!(seed < 43, "a planted failure")
    });
    let message = describe(outcome, long_run).unwrap_err();
    assert!(message.contains("seed 43 failed"), "{message}");

    let (_, arguments) = message.split_once("-p pleach-tests --bin soak --").unwrap();
    assert_eq!(seeds_run(arguments), [43]);
    assert_eq!(options(arguments).checks, Checks::Hierarchy);
    assert_eq!(options(arguments).numbers, Numbers::Hostile);
}

#[test]
fn a_program_that_never_ends_is_named() {
    let options = options("--seed 7 --programs 5");
    let (_never_sent, blocker) = mpsc::channel::<()>();
    let outcome = run(options, Duration::from_millis(50), move |_| {
        _ = blocker.recv()
    });
    let message = describe(outcome, options).unwrap_err();
    assert!(message.contains("seed 7 did not end"), "{message}");
}

#[test]
fn bad_arguments_are_explained() {
    for (arguments, explanation) in [
        ("--seed 1", "--programs <N>|--seconds <N>"),
        ("--programs 0", "invalid value '0' for '--programs <N>'"),
        ("--seconds soon", "invalid value 'soon' for '--seconds <N>'"),
        (
            "--programs 1 --seed=-1",
            "invalid value '-1' for '--seed <N>'",
        ),
        (
            "--programs 1 --checks rays",
            "possible values: hierarchy, all",
        ),
        (
            "--programs 1 --numbers odd",
            "possible values: ordinary, hostile",
        ),
        ("--programs 1 --fast", "unexpected argument '--fast'"),
    ] {
        let message = parse(arguments).unwrap_err().to_string();
        assert!(message.contains(explanation), "{arguments}: {message}");
    }
}
