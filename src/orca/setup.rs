//! Waits for a new worktree's setup script. Orca types the script into a tab and does not report
//! its end. So the tab's shell is asked for the exit status once the script's process has ended.

use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::{Client, Result, Terminal, TerminalHandle, Worktree};
use crate::util::blocking::unblock;
use crate::util::error::OkOrLog;
use crate::{git, platform};

/// The name of the file into which Orca writes the script.
const SCRIPT_NAME: &str = "setup-runner";
const STATUS_MARKER: &str = "orca-flow-setup-status:";
const POLL_INTERVAL: Duration = Duration::from_millis(250);
/// How long the tab may take to open after Orca has answered, and its shell to start or answer.
const TAB_TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SetupEnd {
    /// The repository has no setup script, or the script was skipped.
    NotRun,
    Succeeded,
    /// The script failed, and its tab ends with this text.
    Failed(String),
    /// The end of the script was not seen in time. The script may still be running.
    Unknown,
}

impl Client {
    /// Waits up to `limit` for the setup script of a worktree just created on this machine.
    pub async fn wait_for_setup(&self, worktree: &Worktree, limit: Duration) -> Result<SetupEnd> {
        let path = worktree.path.clone();
        let Some(script) = unblock(move || script_of(&path)).await else {
            return Ok(SetupEnd::NotRun);
        };
        let wait = async {
            let (tab, found_at) = (self.setup_tab(worktree).await?, Instant::now());
            // Text that is typed too early would run before the script, or answer a question that
            // the script asks. PowerShell gets the command as an argument, and never shows it.
            while let Some(tab) = &tab
                && found_at.elapsed() < TAB_TIMEOUT
                && !is_running(&script).await
                && !self.shows_script_name(tab).await?
            {
                sleep(POLL_INTERVAL).await;
            }
            while is_running(&script).await {
                sleep(POLL_INTERVAL).await;
            }
            match tab {
                Some(tab) => self.last_status(&tab, &script).await,
                None => Ok(SetupEnd::Unknown),
            }
        };
        tokio::time::timeout(limit, wait).await.unwrap_or(Ok(SetupEnd::Unknown))
    }

    /// Returns whether Orca opened this terminal for a setup script. Many shells replace the title.
    pub(crate) async fn runs_setup(&self, terminal: &Terminal) -> Result<bool> {
        Ok(terminal.title.as_deref() == Some("Setup")
            || terminal.preview.contains(SCRIPT_NAME)
            || self.shows_script_name(&terminal.handle).await?)
    }

    async fn shows_script_name(&self, tab: &TerminalHandle) -> Result<bool> {
        Ok(self.read_output(tab).await?.replace('\n', "").contains(SCRIPT_NAME))
    }

    async fn setup_tab(&self, worktree: &Worktree) -> Result<Option<TerminalHandle>> {
        let start = Instant::now();
        while start.elapsed() < TAB_TIMEOUT {
            for tab in self.terminal_list(&worktree.selector()).await? {
                if self.runs_setup(&tab).await? {
                    return Ok(Some(tab.handle));
                }
            }
            sleep(POLL_INTERVAL).await;
        }
        Ok(None)
    }

    async fn last_status(&self, tab: &TerminalHandle, script: &Path) -> Result<SetupEnd> {
        self.terminal_send(tab, &status_command()).await?;
        let mut idle_since = Instant::now();
        loop {
            let screen = self.read_screen(tab).await?;
            if let Some(end) = status_on(&screen) {
                return Ok(end);
            }
            if is_running(script).await {
                idle_since = Instant::now();
            }
            if screen.is_empty() || idle_since.elapsed() > TAB_TIMEOUT {
                return Ok(SetupEnd::Unknown);
            }
            sleep(POLL_INTERVAL).await;
        }
    }
}

/// Returns the command that makes a shell print the status of its last command.
fn status_command() -> String {
    if cfg!(windows) {
        return format!("echo \"{STATUS_MARKER}$?\"");
    }
    // Fish refuses a line with `$?` in it, and drops a word that holds an unset variable.
    format!("eval echo {STATUS_MARKER} $status $no_such_name'$?'")
}

/// Reads the output of [`status_command`], as sh, zsh, fish, PowerShell and cmd print it.
fn status_on(screen: &str) -> Option<SetupEnd> {
    let answers = screen.lines().filter(|line| !line.contains("echo"));
    let answer = answers.filter_map(|line| line.split_once(STATUS_MARKER)).next_back()?.1;
    Some(match answer.split_whitespace().next()? {
        "0" | "True" => SetupEnd::Succeeded,
        unexpanded if unexpanded.starts_with('$') => SetupEnd::Unknown,
        _ => {
            let lines: Vec<_> = screen.lines().filter(|l| !l.contains(STATUS_MARKER)).collect();
            SetupEnd::Failed(lines[lines.len().saturating_sub(12)..].join("\n"))
        }
    })
}

/// Orca writes the script into the worktree's git folder before it answers `worktree create`.
fn script_of(worktree: &Path) -> Option<PathBuf> {
    let folder = git::git_dir_of(worktree).ok_or_log()?.join("orca");
    let scripts = ["sh", "cmd"].map(|extension| folder.join(SCRIPT_NAME).with_extension(extension));
    scripts.into_iter().find(|script| script.is_file())
}

async fn is_running(script: &Path) -> bool {
    let processes = unblock(platform::live_processes).await.unwrap_or_default();
    processes.iter().any(|process| process.command.iter().any(|word| script == word))
}
