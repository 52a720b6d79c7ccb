//! Names a machine, finds its clone of this repository, and gives the commands that work there.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::batch::job::JobProgress;
use crate::orca::{self, Client, Code, Repo, is_same_repository};
use crate::platform::in_folder;
use crate::report::hints::Hint;
use crate::util::blocking::unblock;
use crate::util::error::UserError;
use crate::util::term::one_line;
use crate::workspace::Workspace;

const HERE: &str = "local";
/// The name for the machine of the pairing code in the environment.
const PAIRED: &str = "paired";
/// A pairing code without its `orca://` is longer than any name.
const LONGEST_NAME: usize = 64;

/// The name of a machine in Orca. It is never a pairing code, so it may be shown and saved.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Machine(String);

impl Machine {
    pub(crate) fn here() -> Self {
        Self(HERE.into())
    }

    pub(crate) fn is_here(&self) -> bool {
        self.0 == HERE
    }

    /// The error is a problem and its fix. It does not repeat `name`, which may be a secret.
    pub(crate) fn named(name: &str) -> Result<Self, (&'static str, &'static str)> {
        let name = name.trim();
        if name.to_lowercase().contains("orca://") || name.len() > LONGEST_NAME {
            return Err((
                "the environment looks like a pairing code, which is a secret",
                "save it under a name with `orca environment add`, \
                 or put it in ORCA_PAIRING_CODE and name the environment `paired`",
            ));
        }
        if name.is_empty() || name.contains(char::is_control) {
            return Err(("the environment has no name", "`orca environment list` shows the names"));
        }
        Ok(Self(name.into()))
    }

    /// Returns the machine of the pairing code in the environment, if there is a code.
    pub(crate) fn paired() -> Option<Self> {
        pairing_code().map(|_| Self(PAIRED.into()))
    }

    /// Returns a client that reaches this machine's Orca through the local CLI.
    pub(crate) fn reach(&self, local: Client) -> Client {
        match pairing_code() {
            _ if self.is_here() => local,
            Some(code) if self.0 == PAIRED => local.paired(&code),
            _ => local.on(&self.0),
        }
    }
}

/// Skips an empty code, which Orca takes to mean the local machine.
fn pairing_code() -> Option<String> {
    let mut codes = crate::orca::CODE_VARIABLES.iter().flat_map(std::env::var);
    codes.find(|code| !code.trim().is_empty())
}

impl fmt::Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// This repository's clone on another machine.
pub(crate) struct RemoteRepo {
    pub(super) orca: Client,
    pub(super) path: PathBuf,
    remote: Option<SharedRemote>,
}

/// A git remote that both clones have, with its name in each clone.
struct SharedRemote {
    here: String,
    there: String,
}

impl RemoteRepo {
    pub(crate) async fn find(machine: &Machine, here: &Workspace) -> super::Result<Self> {
        let cli = unblock(orca::find).await?.ok_or_else(|| {
            UserError::new("other machines are reached through Orca's CLI, which was not found")
                .hint("put it on PATH or in ORCA_CLI_COMMAND")
        })?;
        // The client does not retry, because the callers handle an outage themselves.
        let orca = machine.reach(Client::new(cli)).with_retry_time(Duration::ZERO);
        let repos = match orca.repo_list().await {
            Err(error) if error.code() == Some(Code::InvalidArgument) => {
                let fix = if machine.0 == PAIRED {
                    "Put the whole pairing code in ORCA_PAIRING_CODE"
                } else {
                    "`orca environment list` shows the paired machines"
                };
                return Err(UserError::new(format!("{error} {fix}")).into());
            }
            repos => repos?,
        };
        let remotes = here.git().remote_urls();
        let repo = find_clone(here, &remotes, repos)?;
        Ok(Self { remote: shared_remote(&remotes, &repo), path: repo.path, orca })
    }

    /// Makes the run's commands work from any folder of the remote machine, and adds the commands
    /// that transfer the result.
    pub(super) fn with_remote_hints(&self, mut progress: JobProgress) -> JobProgress {
        let Some(run) = &mut progress.run else { return progress };
        if let Some(branch) = &run.result {
            let file = format!("../{branch}.bundle");
            let (send, label, source) = if let Some(SharedRemote { here, there }) = &self.remote {
                (Hint::new("Send", ["git", "push", there, branch]), "Here, after Send:", here)
            } else {
                let label = "Here, after Pack, with that file copied beside this folder:";
                (Hint::new("Pack", ["git", "bundle", "create", &file, branch]), label, &file)
            };
            run.next.insert(run.next.len().min(1), send);
            let pull = ["git", "pull", "--no-rebase", "--no-edit", source, branch];
            run.fetch = Some(Hint::new(label, pull));
        }
        let answers = run.needs.iter_mut().flat_map(|need| &mut need.commands);
        for hint in run.next.iter_mut().chain(answers) {
            hint.command = in_folder(&self.path, &hint.command);
        }
        progress
    }
}

fn shared_remote(remotes: &[(String, String)], repo: &Repo) -> Option<SharedRemote> {
    let theirs = repo.remote_url()?;
    let (here, _) = remotes.iter().find(|(_, ours)| is_same_repository(ours, theirs))?;
    Some(SharedRemote { here: here.clone(), there: repo.remote_name().unwrap_or("origin").into() })
}

/// Finds the clone by its git remote, or by its folder's name if the remotes do not decide.
fn find_clone(
    here: &Workspace,
    remotes: &[(String, String)],
    mut repos: Vec<Repo>,
) -> Result<Repo, UserError> {
    let name = here.main_checkout().file_name().unwrap_or_default().to_string_lossy();
    let score = |repo: &Repo| {
        // The path may come from another operating system.
        let has_same_name = repo.path.to_string_lossy().rsplit(['/', '\\']).next() == Some(&name);
        if remotes.is_empty() || repo.remote_url().is_none() {
            u8::from(has_same_name)
        } else if shared_remote(remotes, repo).is_some() {
            2 + u8::from(has_same_name)
        } else {
            0
        }
    };
    let best = repos.iter().map(score).max().unwrap_or(0).max(1);
    repos.retain(|repo| score(repo) == best);
    let paths: Vec<_> = repos.iter().map(|repo| repo.path.to_string_lossy()).collect();
    let paths = one_line(&paths.join(", "), 400);
    match repos.len() {
        1 => Ok(repos.remove(0)),
        0 => Err(UserError::new(format!("its Orca has no clone of {name}"))
            .hint("clone the repository there, and add it with `orca repo add --path FOLDER`")),
        _ => Err(UserError::new(format!("its Orca has several clones of {name} ({paths})"))
            .hint("keep one in a folder of that name")),
    }
}
