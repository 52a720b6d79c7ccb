//! Ten times the steps, and ten times the journal.

use orca_flow::journal::{Event, Record};
use orca_flow::model::Usage;

use super::stopwatch::{Sample, median};
use super::table::{Memory, Table};
use crate::support::Project;

pub fn run(table: &mut Table) {
    table.columns("100 steps", "1,000 steps");
    let projects = [100, 1000].map(|steps| (Project::with_steps(steps), format!("s{steps}")));
    let mut compare = |case, measure: &dyn Fn(&Project, &str) -> Sample| {
        let samples = projects.each_ref().map(|(project, last)| measure(project, last));
        table.tenfold(case, samples, Memory::MayGrow);
    };
    compare("`--dry-run`", &|project, _| median(5, || project.time(&["--dry-run"])));
    compare("`run`", &|project, _| median(3, || project.time_run(&[])));
    compare("`status`", &|project, _| median(5, || project.time(&["status"])));
    compare("`rewind LAST`, then `resume`", &|project, last| median(3, || redo(project, last)));

    table.columns("20,000 records", "200,000 records");
    let projects = [20_000, 200_000].map(with_journal);
    let statuses = projects.each_ref().map(|project| median(5, || project.time(&["status"])));
    table.tenfold("`status`", statuses, Memory::MayGrow);
    let resumes = projects.each_ref().map(|project| median(3, || redo(project, "s9")));
    table.tenfold("`rewind LAST`, then `resume`", resumes, Memory::MayGrow);
}

fn redo(project: &Project, step: &str) -> Sample {
    let (rewind, resume) = (project.time(&["rewind", step]), project.time(&["resume"]));
    Sample { wall: rewind.wall + resume.wall, peak: rewind.peak.max(resume.peak) }
}

/// A run of nine steps whose journal is filled up with what long runs are full of: usage.
fn with_journal(records: u64) -> Project {
    let project = Project::with_steps(9);
    project.time_run(&[]);
    let run = project.path(".git/orca-flow/runs").read_dir().unwrap().next().unwrap().unwrap();
    let path = run.path().join("journal.jsonl");
    let mut journal = String::new();
    for line in project.read(&path).lines() {
        journal.extend([line, "\n"]);
        let Ok(Record { at, clock, event: Event::Prepared { attempt, .. } }) =
            serde_json::from_str(line)
        else {
            continue;
        };
        for n in 0..records / 9 {
            let usage = Usage { input: 100 * n, output: 10 * n, ..Usage::default() };
            let record = Record { at, clock, event: Event::Spent { attempt, launch: 1, usage } };
            journal += &(serde_json::to_string(&record).unwrap() + "\n");
        }
    }
    project.write(path, journal);
    project
}
