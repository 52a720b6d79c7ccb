//! Checkpoints in a large repository, against `git status` there.

use super::stopwatch::median;
use super::table::{Table, time};
use crate::support::Project;

const FILES: usize = 50_000;
const FURTHER_STEPS: u32 = 10;

pub fn run(table: &mut Table) {
    table.columns("orca-flow", "`git status`");
    let project = Project::with_steps(1);
    project.fill(FILES);
    // Git reads a file again for as long as it is no older than the index.
    std::thread::sleep(std::time::Duration::from_secs(1));
    project.git(&["status"]);
    let status = median(9, || project.time_program(&["git", "status", "--porcelain"]));
    let short = median(3, || project.time_run(&[]));
    project.chain(1 + FURTHER_STEPS as usize);
    let long = median(3, || project.time_run(&[]));

    // Each further step takes one checkpoint. All else that the step costs is counted in too.
    let each = long.wall.saturating_sub(short.wall) / FURTHER_STEPS;
    let factor = each.div_duration_f64(status.wall);
    let figures = (format!("{} ({factor:.1}×)", time(each)), status);
    table.judged("A checkpoint of 50,000 files", figures, "at most 3×", factor <= 3.0);
    table.row("A whole run of one step there", short, "");
}
