//! `check`, `ship` and `issue`, alone and in the built-in pipelines that call them.

mod ci;
mod contract;
mod delivery;
mod deployment;
mod exit_statuses;
mod interrupts;
mod issues;
mod proofs;
mod reviews;
mod secrets;
mod shipcheck;
mod stand_ins;

use crate::support::{Project, Ran};

impl Project {
    /// Installs the agent `stub`, which runs the first script that is given for its step.
    fn agent_does(&self, steps: &[(&str, &str)]) -> &Self {
        let cases = steps.iter().map(|(step, script)| format!("{step})\n{script}\n;;\n"));
        let say = r#"say() { printf '%s\n' "$@" '' '# Notes' "Attempt $ATTEMPT" > "$OUT"; }"#;
        self.stub(&format!("{say}\ncase $STEP in\n{}*) exit 9 ;;\nesac", cases.collect::<String>()))
    }

    fn built_in(&self, name: &str, flags: &[&str]) -> Ran {
        self.run(&[&["--config", name, "--agent", "*=stub"], flags].concat())
    }

    fn artifact(&self, name: &str) -> String {
        self.read(format!(".orca/artifacts/{name}"))
    }

    fn write_artifact(&self, name: &str, text: impl AsRef<[u8]>) -> &Self {
        self.write(".orca/artifacts/.gitignore", "*\n")
            .write(format!(".orca/artifacts/{name}"), text)
    }

    /// A shell program that ignores the name it is given, and a test runner for it.
    fn greeter() -> Self {
        let project = Self::new();
        project.write("greet.sh", "# Prints a greeting.\necho Hello\n");
        project.write("run-tests.sh", "for test in tests/*.sh; do sh \"$test\" || exit 1; done\n");
        project.commit("Greet");
        project
    }
}

const CONTRACT: &str = "# Work contract
Size: trivial
Full check: `sh run-tests.sh`

## Restatement
`greet.sh` greets the person whose name it is given.

## In scope
- `greet.sh`: use the name

## Integrations
- Mail: MOCKED, because the objective asks for no real mail

## Acceptance criteria
1. Given Ada, it prints Hello Ada.
   Tests: `tests/name.sh`
   Run: `sh tests/name.sh`
";
const TEST: &str = r#"test "$(sh greet.sh Ada)" = "Hello Ada""#;
const FIXED: &str = "# Prints a greeting.\necho Hello $1\n";

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    let mut rest = text;
    for part in parts {
        rest =
            rest.split_once(part).unwrap_or_else(|| panic!("no {part:?} in order in:\n{text}")).1;
    }
}
