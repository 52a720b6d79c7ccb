//! Which machine is meant, and where it keeps this repository.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Error, Result};
use crate::orca::{self, Client, Code, Repo, same_remote};
use crate::util::term::one_line;
use crate::workspace::Workspace;

const HERE: &str = "local";
/// Stands for the machine of the pairing code in the environment.
const PAIRED: &str = "paired";
/// A pairing code without its `orca://` is longer than any name.
const LONGEST_NAME: usize = 64;

/// A machine by its name in Orca. It is never a pairing code, so it may be shown and saved.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Machine(String);

impl Machine {
    pub fn here() -> Self {
        Self(HERE.into())
    }

    pub fn is_here(&self) -> bool {
        self.0 == HERE
    }

    /// The error is a problem and its fix, and does not repeat `name`.
    pub fn named(name: &str) -> std::result::Result<Self, (&'static str, &'static str)> {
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

    /// The machine of the pairing code in the environment, if there is one.
    pub fn paired() -> Option<Self> {
        pairing_code().map(|_| Self(PAIRED.into()))
    }

    /// Its Orca, through the CLI of this machine's.
    pub fn reach(&self, local: Client) -> Client {
        match pairing_code() {
            _ if self.is_here() => local,
            Some(code) if self.0 == PAIRED => local.paired(&code),
            _ => local.on(&self.0),
        }
    }
}

/// Orca takes an empty one to mean this machine.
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
pub struct RemoteRepo {
    pub(super) orca: Client,
    pub(super) path: PathBuf,
    pub(super) remote: Option<SharedRemote>,
}

/// A remote that both clones have, by what each calls it.
pub(super) struct SharedRemote {
    pub here: String,
    pub there: String,
}

impl RemoteRepo {
    pub async fn find(machine: &Machine, here: &Workspace) -> Result<Self> {
        let missing = "other machines are reached through Orca's CLI, which was not found; \
                       put it on PATH or in ORCA_CLI_COMMAND";
        let local = Client::new(orca::find()?.ok_or_else(|| Error::Refused(missing.into()))?);
        // Callers wait for a link that is down in their own way.
        let orca = machine.reach(local).with_patience(Duration::ZERO);
        let repos = match orca.repo_list().await {
            Err(error) if error.code() == Some(Code::InvalidArgument) => {
                let fix = match machine.0 == PAIRED {
                    true => "Put the whole pairing code in ORCA_PAIRING_CODE",
                    false => "`orca environment list` shows the paired machines",
                };
                return Err(Error::Refused(format!("{error} {fix}")));
            }
            repos => repos?,
        };
        let remotes = remotes(here);
        let repo = clone_of(here, &remotes, repos)?;
        Ok(Self { remote: shared_remote(&remotes, &repo), path: repo.path, orca })
    }
}

/// Each remote's name and address.
fn remotes(here: &Workspace) -> Vec<(String, String)> {
    let listed = here.git().run(&["config", "--get-regexp", r"^remote\..*\.url$"]);
    let listed = listed.unwrap_or_default();
    let remotes =
        listed.lines().filter_map(|line| line.strip_prefix("remote.")?.split_once(".url "));
    remotes.map(|(name, url)| (name.into(), url.into())).collect()
}

fn shared_remote(remotes: &[(String, String)], repo: &Repo) -> Option<SharedRemote> {
    let theirs = repo.remote_url()?;
    let (here, _) = remotes.iter().find(|(_, ours)| same_remote((ours, theirs)))?;
    Some(SharedRemote { here: here.clone(), there: repo.remote_name().unwrap_or("origin").into() })
}

/// By its remote; by its folder's name where the remotes cannot tell.
fn clone_of(here: &Workspace, remotes: &[(String, String)], mut repos: Vec<Repo>) -> Result<Repo> {
    let name = here.main_checkout().file_name().unwrap_or_default().to_string_lossy();
    let likeness = |repo: &Repo| {
        // The path may come from another operating system.
        let is_namesake = repo.path.to_string_lossy().rsplit(['/', '\\']).next() == Some(&name);
        match repo.remote_url().filter(|_| !remotes.is_empty()) {
            Some(_) if shared_remote(remotes, repo).is_some() => 2 + u8::from(is_namesake),
            Some(_) => 0,
            None => u8::from(is_namesake),
        }
    };
    let best = repos.iter().map(likeness).max().unwrap_or(0).max(1);
    repos.retain(|repo| likeness(repo) == best);
    let paths: Vec<_> = repos.iter().map(|repo| repo.path.to_string_lossy()).collect();
    match paths.len() {
        1 => Ok(repos.remove(0)),
        0 => Err(Error::Refused(format!(
            "its Orca has no clone of {name}; clone the repository there, \
             and add it with `orca repo add --path FOLDER`"
        ))),
        _ => Err(Error::Refused(format!(
            "its Orca has several clones of {name} ({}); keep one in a folder of that name",
            one_line(&paths.join(", "), 400)
        ))),
    }
}
