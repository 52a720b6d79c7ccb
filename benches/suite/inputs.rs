//! Generated pipelines and repositories.

use crate::support::Project;

/// Reports and changes the code, so that each checkpoint after it has something to record.
const INSTANT: &str = r#"echo "$STEP $ATTEMPT $$" > work.txt; pass"#;

impl Project {
    /// A repository of one file whose pipeline is a chain of instant steps.
    pub fn with_steps(count: usize) -> Self {
        let project = Self::new();
        project.chain(count).commit("Add the pipeline");
        project
    }

    /// Writes a pipeline of instant steps `s1`, `s2` and so on, each reading the one before.
    pub fn chain(&self, count: usize) -> &Self {
        let steps = (1..=count).map(|n| {
            let reads = if n == 1 { String::new() } else { format!("reads: ['s{}']", n - 1) };
            (format!("s{n}"), format!("agent: 'instant', {reads}"))
        });
        let steps: Vec<_> = steps.collect();
        let steps: Vec<_> = steps.iter().map(|(id, fields)| (&**id, &**fields)).collect();
        self.scripted("instant", INSTANT).pipeline("", &steps)
    }

    /// Commits this many small files, in folders of 50 that are two levels deep.
    pub fn fill(&self, files: usize) -> &Self {
        for n in 0..files {
            let path = format!("src/part{}/module{}/file{n}.rs", n / 1000, n / 50);
            self.write(path, format!("pub const NUMBER: usize = {n};\n").repeat(8));
        }
        // One pack, as after a clone, and no `git gc` in the background of a measurement.
        self.git(&["config", "gc.auto", "0"]);
        self.git(&["-c", "core.bigFileThreshold=1", "add", "-A"]);
        self.commit("Add the code")
    }
}
