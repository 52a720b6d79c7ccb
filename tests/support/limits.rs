//! Inputs that exceed the documented limits, and commands that read them with limited memory.

use std::fs::File;

use super::{BIN, Project};

/// The limit on the address space, which is larger than the memory that a process really uses.
/// Only Linux enforces it.
pub const MEMORY_CAP_MIB: u32 = 256;

/// An input that exceeds one limit.
pub struct Excess {
    pub name: &'static str,
    /// Text that the error message must contain.
    pub limit: &'static str,
    input: fn(&Project),
    /// The shell words that follow `orca-flow`.
    flags: &'static str,
}

impl Excess {
    /// Writes the input, and returns the words of the command.
    pub fn prepare(&self, project: &Project) -> [String; 4] {
        (self.input)(project);
        let cap = match cfg!(target_os = "linux") {
            true => format!("ulimit -v {} &&", MEMORY_CAP_MIB << 10),
            false => String::new(),
        };
        let line = format!(r#"{cap} exec "$0" --runtime local --worktree . {}"#, self.flags);
        ["/bin/sh".into(), "-c".into(), line, BIN.into()]
    }
}

const AS_CONFIG: &str = "--config ../input 'Build it'";

pub const HUGE_CONFIG: Excess =
    Excess { name: "A config of 8 GiB", limit: "limit of 4 MiB", input: huge, flags: AS_CONFIG };

pub const DEEP_CONFIG: Excess = Excess {
    name: "A config of 2,000,000 levels",
    limit: "limit of 64 levels",
    input: |project| pipeline(project, "[".repeat(2_000_000) + &"]".repeat(2_000_000)),
    flags: AS_CONFIG,
};

pub const ONE_STEP_TOO_MANY: Excess = Excess {
    name: "A config of 1,001 steps",
    limit: "limit of 1000",
    input: |project| {
        pipeline(project, (0..1001).map(|n| format!("{{ id: 's{n}', run: 'true' }},")).collect())
    },
    flags: AS_CONFIG,
};

/// This config has as many steps as fit in the limit on its size.
pub const COUNTLESS_STEPS: Excess = Excess {
    name: "A config of 1,300,000 steps",
    limit: "limit of 1000",
    input: |project| pipeline(project, "{},".repeat(1_300_000)),
    flags: AS_CONFIG,
};

pub const HUGE_OBJECTIVE: Excess = Excess {
    name: "An objective of 8 GiB",
    limit: "limit of 1 MiB",
    input: huge,
    flags: "--objective-file ../input",
};

pub const ENDLESS_OBJECTIVE: Excess = Excess {
    name: "An endless objective on stdin",
    limit: "limit of 1 MiB",
    input: |_| {},
    flags: "--objective-file - < /dev/zero",
};

pub const EXCESSES: [Excess; 6] = [
    HUGE_CONFIG,
    DEEP_CONFIG,
    ONE_STEP_TOO_MANY,
    COUNTLESS_STEPS,
    HUGE_OBJECTIVE,
    ENDLESS_OBJECTIVE,
];

/// Writes a sparse file, which uses no disk space.
fn huge(project: &Project) {
    File::create(project.root.join("input")).unwrap().set_len(8 << 30).unwrap();
}

fn pipeline(project: &Project, steps: String) {
    project.write("../input", format!("{{ pipeline: [{steps}] }}"));
}
