//! Parses a command line in the same way as Orca does.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::json;

use crate::state::Failure;

const GLOBAL: &str = "help json environment pairing-code";

const SWITCHES: &str = "help json full wait peek all unread screen enter interrupt tab force focus \
    activate no-parent run-hooks ready brief inject dry-run return-preamble";

/// The commands that the fake has, each with the flags that Orca takes for it.
const COMMANDS: &[(&str, &str)] = &[
    ("status", ""),
    ("repo add", "path"),
    ("repo list", ""),
    ("worktree current", ""),
    ("worktree show", "worktree"),
    ("worktree list", "repo limit"),
    (
        "worktree create",
        "repo name agent prompt base-branch issue comment setup parent-worktree no-parent \
         activate",
    ),
    ("worktree set", "worktree display-name comment workspace-status"),
    ("worktree rm", "worktree force"),
    ("terminal create", "worktree command title focus"),
    ("terminal list", "worktree limit"),
    ("terminal show", "terminal"),
    ("terminal read", "terminal cursor limit screen"),
    ("terminal send", "terminal text enter interrupt"),
    ("terminal wait", "terminal for timeout-ms"),
    ("terminal rename", "terminal title"),
    ("terminal close", "terminal tab"),
    ("agent hooks prepare-codex", ""),
    ("orchestration run-create", "objective from retry-request"),
    ("orchestration run-use", "id from retry-request"),
    ("orchestration run-current", "from"),
    ("orchestration run-list", "limit"),
    ("orchestration task-create", "spec task-title display-name run from retry-request"),
    ("orchestration task-update", "id status result run from retry-request"),
    ("orchestration task-list", "run from"),
    ("orchestration dispatch", "task to from run return-preamble retry-request"),
    ("orchestration check", "terminal run ack peek types wait timeout-ms retry-request"),
    ("orchestration reply", "id body run from retry-request"),
    (
        "orchestration ask",
        "question resume options timeout-ms from dispatch-capability retry-request",
    ),
    (
        "orchestration send",
        "to run from subject body type priority payload task-id dispatch-id dispatch-capability \
         retry-request outcome files-modified report-path phase",
    ),
];

pub struct Args {
    pub command: String,
    pub flags: BTreeMap<String, String>,
}

impl Args {
    pub fn parse(args: &[String]) -> Self {
        let (mut words, mut flags) = (Vec::new(), BTreeMap::new());
        let mut args = args.iter().peekable();
        while let Some(arg) = args.next() {
            let Some(flag) = arg.strip_prefix("--") else {
                words.push(arg.as_str());
                continue;
            };
            let (name, value) = flag.split_once('=').unwrap_or_else(|| {
                let takes_value = !SWITCHES.split(' ').any(|switch| switch == flag);
                let next = args.next_if(|next| takes_value && !next.starts_with("--"));
                (flag, next.map_or("", String::as_str))
            });
            flags.insert(name.to_owned(), value.to_owned());
        }
        Self { command: words.join(" "), flags }
    }

    /// Refuses unknown commands and flags. The real CLI does this before it connects to the app.
    pub fn check(&self, later: bool) -> Result<(), Failure> {
        let Some((_, own)) = COMMANDS.iter().find(|(name, _)| *name == self.command) else {
            return Err(Failure::invalid(format!("Unknown command: {}", self.command)));
        };
        let mut valid: Vec<_> = own.split_whitespace().chain(GLOBAL.split(' ')).collect();
        valid.extend(later.then_some("full"));
        valid.sort_unstable();
        if let Some(flag) = self.flags.keys().find(|flag| !valid.contains(&flag.as_str())) {
            let message = format!("Unknown flag --{flag} for command: {}", self.command);
            return Err(Failure::invalid(message).with(json!({ "validFlags": valid })));
        }
        if later && self.get("retry-request").is_some_and(|id| uuid::Uuid::parse_str(id).is_err()) {
            return Err(Failure::invalid("--retry-request must be a UUID"));
        }
        Ok(())
    }

    pub fn has(&self, flag: &str) -> bool {
        self.flags.contains_key(flag)
    }

    /// Returns the value of a flag. An empty value counts as a missing flag.
    pub fn get(&self, flag: &str) -> Option<&str> {
        self.flags.get(flag).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub fn need(&self, flag: &str) -> Result<&str, Failure> {
        self.get(flag).ok_or_else(|| Failure::invalid(format!("Missing required --{flag}")))
    }

    pub fn number(&self, flag: &str) -> Option<usize> {
        self.get(flag)?.parse().ok()
    }

    pub fn list(&self, flag: &str) -> Option<Vec<&str>> {
        Some(self.get(flag)?.split(',').map(str::trim).collect())
    }

    pub fn timeout(&self) -> Duration {
        Duration::from_millis(self.number("timeout-ms").unwrap_or(600_000) as u64)
    }
}
