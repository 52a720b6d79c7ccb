//! Kills the coordinator after a chosen event, resumes the run, and checks the result.

use std::io::Write;
use std::process::{Command, Stdio};

use super::{BIN, Project, Ran, eventually};

/// How many runs the whole matrix performs at once. Runs with interactive agents mostly wait.
const PARALLEL_RUNS: u32 = 6;

/// How many crashes a sample has.
const SAMPLE_SIZE: u32 = 3;

/// Chooses the events of a sample. Any number gives a valid sample.
const SEED: u32 = 2027;

/// Steps for [`Project::pipeline`] with a nudge, a gate, a parallel group and a fix round.
pub const CRASH_STEPS: [(&str, &str); 5] = [
    ("plan", "gate: true"),
    ("code", "reads: ['plan']"),
    ("review", "reads: ['code'], onFailGoto: 'code', readOnly: true"),
    ("audit", "reads: ['code'], onFailGoto: 'code', readOnly: true, parallelWith: 'review'"),
    ("ship", "run: 'echo \"ship $ORCA_FLOW_ATTEMPT\" >> $SCRATCH/log; cp code.txt shipped.txt'"),
];

/// The script of every agent in [`CRASH_STEPS`]. It logs `overlap` if its step has a second worker.
pub const CRASH_SCRIPT: &str = r#"
mkdir "$SCRATCH/busy-$STEP" || log overlap
case $STEP in
  plan) if nudged; then report; fi ;;
  code) echo "round $ATTEMPT" >> code.txt; report ;;
  review) if grep -q "round 2" code.txt; then pass; else fail; fi ;;
  audit) pass ;;
esac
rmdir "$SCRATCH/busy-$STEP"
"#;

/// The sorted log of a run of [`CRASH_STEPS`] in which every turn happens exactly once.
pub const CRASH_LOG: [&str; 9] = [
    "audit 1",
    "audit 2",
    "code 1",
    "code 2",
    "plan 1",
    "plan 1 nudged",
    "review 1",
    "review 2",
    "ship 1",
];

/// The events after which a test kills the coordinator.
#[derive(Clone, Copy)]
pub enum CrashPoints {
    EveryEvent,
    /// The run is divided into [`SAMPLE_SIZE`] parts, and [`SEED`] chooses one event in each part.
    Sample,
}

/// Performs one run for each crash point, and one run with no crash. Each run has its own project.
///
/// `make` returns a project, the command that starts its run, and a value that must live as long
/// as the run. `check` examines the finished run. Its last argument is the number of the event.
pub fn crash_and_resume<T>(
    points: CrashPoints,
    make: impl Fn() -> (Project, Command, T) + Sync,
    check: impl Fn(&Project, &T, u32) + Sync,
) {
    // Returns the length of the journal if the run ended before it reached the event.
    let crash_at = |event: u32| -> Option<u32> {
        let (project, run, kept) = make();
        let has_crashed = run_to_the_end(&project, run, event);
        check(&project, &kept, event);
        if has_crashed {
            return None;
        }
        let length = journal_length(&project);
        assert!(event >= length, "the run has {length} events, but did not crash after {event}");
        assert!(length > 10, "the run has only {length} events");
        Some(length)
    };
    std::thread::scope(|scope| match points {
        CrashPoints::EveryEvent => {
            for first in 1..=PARALLEL_RUNS {
                scope.spawn(move || (first..).step_by(PARALLEL_RUNS as usize).find_map(crash_at));
            }
        }
        CrashPoints::Sample => {
            let part_length = crash_at(u32::MAX).unwrap() / SAMPLE_SIZE;
            for part in 0..SAMPLE_SIZE {
                let event = 1 + part * part_length + SEED / (part + 1) % part_length;
                scope.spawn(move || crash_at(event));
            }
        }
    });
}

/// Kills the run after `event`, kills the first resume too, and lets the second resume finish.
/// Returns false if the run ended before it reached the event.
fn run_to_the_end(project: &Project, run: Command, event: u32) -> bool {
    let first = run_until_crash(project, run, Some(event));
    if first.code.is_some() {
        first.exits(0);
        return false;
    }
    let resume = |crash_after| {
        // A child that the coordinator was starting when it died holds a copy of its lock, until
        // the child has loaded its program. On a busy machine that can outlast the start of a resume.
        eventually("the lock is free", || project.status()["overall"] != "running");
        let mut command = project.command(BIN);
        command.arg("resume");
        run_until_crash(project, command, crash_after)
    };
    let second = resume(Some(1 + event * 7 % 11));
    let last = resume(None);
    let output = [&first, &second, &last].map(Ran::output).join("---\n");
    assert!(
        matches!(second.code, None | Some(0)) && last.code == Some(0),
        "killed after event {event}:\n{output}"
    );
    true
}

/// Runs `command` and answers yes at a gate. The coordinator kills itself after that many events.
fn run_until_crash(project: &Project, mut command: Command, crash_after: Option<u32>) -> Ran {
    command.envs(crash_after.map(|events| ("ORCA_FLOW_CRASH_AFTER", events.to_string())));
    let mut running = project.spawn(command.stdin(Stdio::piped()));
    let _ = running.child.stdin.take().unwrap().write_all(b"yes\n");
    running.finish()
}

/// Returns the number of records in the journal of the project's only run.
fn journal_length(project: &Project) -> u32 {
    let entries = project.path(".git/orca-flow/runs").read_dir().unwrap();
    let run = entries.map(|entry| entry.unwrap().path()).find(|path| path.is_dir()).unwrap();
    project.read(run.join("journal.jsonl")).lines().count() as u32
}
