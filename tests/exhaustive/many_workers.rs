//! More workers run at once than Orca has slots for long waits, of which there are 16.
//!
//! The suites `exhaustive` and `cli` both include this file, each with its own `MANY_WORKERS`.

use std::fs::File;
use std::io::Write;

use crate::MANY_WORKERS;
use crate::support::{INTERACTIVE, OrcaProject, eventually};

#[test]
fn most_wait_slots_stay_free() {
    // The workers wait on a named pipe, because so many scripts that poll would use all the CPU.
    let project = OrcaProject::new(r#"read -r GO < "$SCRATCH/pipe"; finish"#);
    let list = format!("run: 'seq {MANY_WORKERS} | sed \"s/^/- [ ] /\"'");
    let work = format!("{INTERACTIVE} forEach: 'list', maxParallel: {MANY_WORKERS}");
    project.pipeline("", &[("list", &list), ("work", &work)]);
    let pipe = project.root.join("pipe");
    assert!(project.command("mkfifo").arg(&pipe).status().unwrap().success());
    let mut pipe = File::options().read(true).write(true).open(pipe).unwrap();

    let running = project.start(&[]);
    eventually("all workers have started", || project.log().len() == MANY_WORKERS);
    pipe.write_all(&[b'\n'; MANY_WORKERS]).unwrap();
    running.finish().exits(0);

    assert_eq!(project.log().len(), MANY_WORKERS);
    assert!((2..=8).contains(&project.orca.snapshot().most_waits));
    project.wait_until_tabs_close();
}
