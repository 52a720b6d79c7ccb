//! A project on the fake Orca, with scripted agents that run in its tabs.

use std::ops::Deref;

use super::{BIN, FakeOrca, OrcaSettings, Project, Ran, Running, Tab};

/// The fields of a step whose agent is interactive, even if the coordinator has no terminal.
pub const INTERACTIVE: &str = "agent: 'claude', headless: false,";

/// The start of every scripted agent on Orca. It adds these shell functions:
///
/// - `title MARK` shows the agent's state in the title of the terminal, as claude does.
/// - `send TYPE FLAGS` sends a message to the coordinator.
/// - `tell OUTCOME` reports that the task has `succeeded` or `failed`.
/// - `finish` writes a passing artifact and reports success.
/// - `listen` waits for one typed line and logs it. `rest` does that without end.
/// - `show LINES` replaces the text on the screen.
const AGENT: &str = r#"
for PROMPT; do :; done
case " $* " in *" -p "* | " exec "*) PROMPT=$(cat) HEADLESS=1 ;; esac
printf '%s\n' "$@" > "$SCRATCH/arguments-$STEP"; printf '%s\n' "$PROMPT" >> "$SCRATCH/prompt-$STEP-$ATTEMPT"
IDS=$(printf %s "$PROMPT" | grep -o -m 1 -e '--task-id [^ ]* --dispatch-id [^ ]*')
title() { [ -n "$HEADLESS" ] || printf '\033]0;%s claude\007' "$1"; }
send() { type=$1; shift; orca orchestration send --type "$type" $IDS "$@" > /dev/null; }
tell() { [ -n "$HEADLESS" ] || send worker_done --subject Done --outcome "$1"; }
finish() { pass; tell succeeded; }
listen() { title ✳; read -r LINE || exit; title ⠋; log "$STEP heard $LINE"; }
show() { printf '\033[H\033[2J'; printf '%s\n' "$@"; }
rest() { while :; do listen; done; }
echo $$ > "$SCRATCH/pid-$STEP"; log "$STEP $ATTEMPT"; title ⠋; echo "At work on $STEP."
"#;

/// A project, and a fake Orca that knows the project.
pub struct OrcaProject {
    // This field is dropped first, so that the tabs end before their folder is removed.
    pub orca: FakeOrca,
    pub project: Project,
}

impl Deref for OrcaProject {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}

impl OrcaProject {
    /// The agent `claude` runs `script`, and then waits for input as the real claude does.
    pub fn new(script: &str) -> Self {
        Self::with(OrcaSettings::default(), script)
    }

    pub fn with(settings: OrcaSettings, script: &str) -> Self {
        let mut project = Project::new();
        let project = Self { orca: FakeOrca::start(&mut project, settings), project };
        project.agent("claude", script);
        project
    }

    /// The pipeline has one interactive step, `work`, with these further fields.
    pub fn one_step(fields: &str, script: &str) -> Self {
        let project = Self::new(script);
        project.pipeline("", &[("work", &format!("{INTERACTIVE} {fields}"))]);
        project
    }

    /// Installs a scripted agent under `name`.
    pub fn agent(&self, name: &str, script: &str) {
        self.scripted(name, &format!("{AGENT}{script}\n[ -n \"$HEADLESS\" ] || rest"));
    }

    /// Starts the pipeline in the main checkout, from outside Orca and with no terminal.
    pub fn start(&self, flags: &[&str]) -> Running {
        self.spawn(self.command(BIN).args(["--worktree", ".", "Build it"]).args(flags))
    }

    #[track_caller]
    pub fn run(&self, flags: &[&str]) -> Ran {
        self.start(flags).finish()
    }

    pub fn resume(&self) -> Running {
        self.spawn(self.command(BIN).arg("resume"))
    }

    /// Waits for an open tab with this title.
    #[track_caller]
    pub fn tab(&self, title: &str) -> Tab {
        self.orca.wait_for_tab(title, |tab| tab.open && tab.title == title)
    }

    pub fn titles(&self) -> Vec<String> {
        self.orca.tabs().into_iter().map(|tab| tab.title).collect()
    }

    /// Returns the lines that the coordinator has typed into agents.
    pub fn typed(&self) -> Vec<String> {
        let calls = self.orca.calls_of("terminal send").into_iter();
        calls.map(|call| call.flags["text"].clone()).collect()
    }

    /// Waits until the coordinator has asked for a screen `count` more times.
    #[track_caller]
    pub fn wait_for_screen_reads(&self, count: usize) {
        let reads_so_far = self.orca.calls_of("terminal read").len();
        self.orca.wait_for_calls("terminal read", reads_so_far + count);
    }

    /// Waits until every tab that orca-flow opened is closed.
    #[track_caller]
    pub fn wait_until_tabs_close(&self) {
        self.orca.wait_until_launcher_tabs_close();
    }
}
