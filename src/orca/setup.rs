//! Waits for a new worktree's setup script. Orca types it into a tab and gives no sign of its end,
//! so the tab's shell is asked for the exit status once the script's process has gone.

use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::{Client, Result, Terminal, TerminalHandle, Worktree, blocking};
use crate::platform;

/// The name of the file into which Orca writes the script.
const RUNNER: &str = "setup-runner";
const MARK: &str = "orca-flow-setup-status:";
const PAUSE: Duration = Duration::from_millis(250);
/// For the tab to open, which is after Orca has answered, and for its shell to start or answer.
const TAB_TIME: Duration = Duration::from_secs(15);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SetupEnd {
    /// The repository has no setup script, or it was skipped.
    NotRun,
    Succeeded,
    /// It failed, and its tab ends with this text.
    Failed(String),
    /// Its end was not seen in time. It may still be running.
    Unknown,
}

impl Client {
    /// Waits up to `limit` for the setup script of a worktree just created on this machine.
    pub async fn wait_for_setup(&self, worktree: &Worktree, limit: Duration) -> Result<SetupEnd> {
        let path = worktree.path.clone();
        let Some(script) = blocking(move || script_of(&path)).await else {
            return Ok(SetupEnd::NotRun);
        };
        let wait = async {
            let (tab, found) = (self.setup_tab(worktree).await?, Instant::now());
            // Text typed too early would run before the script, or answer a question of its own.
            // PowerShell gets the command as an argument, and never shows it.
            while let Some(tab) = &tab
                && found.elapsed() < TAB_TIME
                && !is_running(&script).await
                && !self.shows_runner(tab).await?
            {
                sleep(PAUSE).await;
            }
            while is_running(&script).await {
                sleep(PAUSE).await;
            }
            match tab {
                Some(tab) => self.last_status(&tab, &script).await,
                None => Ok(SetupEnd::Unknown),
            }
        };
        tokio::time::timeout(limit, wait).await.unwrap_or(Ok(SetupEnd::Unknown))
    }

    /// Whether Orca opened this terminal for a setup script. Many shells replace its title.
    pub async fn runs_setup(&self, terminal: &Terminal) -> Result<bool> {
        Ok(terminal.title.as_deref() == Some("Setup")
            || terminal.preview.contains(RUNNER)
            || self.shows_runner(&terminal.handle).await?)
    }

    async fn shows_runner(&self, tab: &TerminalHandle) -> Result<bool> {
        Ok(self.read_output(tab).await?.replace('\n', "").contains(RUNNER))
    }

    async fn setup_tab(&self, of: &Worktree) -> Result<Option<TerminalHandle>> {
        let start = Instant::now();
        while start.elapsed() < TAB_TIME {
            for tab in self.terminal_list(&of.selector()).await? {
                if self.runs_setup(&tab).await? {
                    return Ok(Some(tab.handle));
                }
            }
            sleep(PAUSE).await;
        }
        Ok(None)
    }

    async fn last_status(&self, tab: &TerminalHandle, script: &Path) -> Result<SetupEnd> {
        self.terminal_send(tab, &question()).await?;
        let mut free_since = Instant::now();
        loop {
            let screen = self.read_screen(tab).await?;
            if let Some(end) = status_on(&screen) {
                return Ok(end);
            }
            if is_running(script).await {
                free_since = Instant::now();
            }
            if screen.is_empty() || free_since.elapsed() > TAB_TIME {
                return Ok(SetupEnd::Unknown);
            }
            sleep(PAUSE).await;
        }
    }
}

/// Asks a shell for the status of its last command.
fn question() -> String {
    if cfg!(windows) {
        return format!("echo \"{MARK}$?\"");
    }
    // Fish refuses a line with `$?` in it, and drops a word that holds an unset variable.
    format!("eval echo {MARK} $status $no_such_name'$?'")
}

/// The answer to [`question`], as sh, zsh, fish, PowerShell and cmd give it.
fn status_on(screen: &str) -> Option<SetupEnd> {
    let answers = screen.lines().filter(|line| !line.contains("echo"));
    let answer = answers.filter_map(|line| line.split_once(MARK)).next_back()?.1;
    Some(match answer.split_whitespace().next()? {
        "0" | "True" => SetupEnd::Succeeded,
        unexpanded if unexpanded.starts_with('$') => SetupEnd::Unknown,
        _ => {
            let lines: Vec<_> = screen.lines().filter(|line| !line.contains(MARK)).collect();
            SetupEnd::Failed(lines[lines.len().saturating_sub(12)..].join("\n"))
        }
    })
}

/// Orca writes the script into the worktree's git folder before it answers `worktree create`.
fn script_of(worktree: &Path) -> Option<PathBuf> {
    let link = std::fs::read_to_string(worktree.join(".git")).ok()?;
    let folder = worktree.join(link.strip_prefix("gitdir:")?.trim()).join("orca");
    let scripts = ["sh", "cmd"].map(|extension| folder.join(RUNNER).with_extension(extension));
    scripts.into_iter().find(|script| script.is_file())
}

async fn is_running(script: &Path) -> bool {
    let processes = blocking(platform::live_processes).await.unwrap_or_default();
    processes.iter().any(|process| process.command.iter().any(|word| script == word))
}
