//! Delivers a change as a pull request, and checks that a commit is really in service.

mod checklists;
mod ci;
mod deliver;
mod live;
mod record;
mod regressions;
mod remote;
mod secrets;
mod smoke;
mod smoke_checklist;
mod web;

use std::time::{Duration, Instant};

pub(crate) use checklists::checklists;
pub(crate) use ci::ci;
pub(crate) use deliver::{DeliveryOptions, deliver};
pub(crate) use live::live;
pub(crate) use record::verdict;
pub(crate) use regressions::regressions;
pub(crate) use secrets::secrets;
pub(crate) use smoke::smoke;

use super::context::read_document;
use super::gh::Gh;
use super::{Context, Result, needs_person};
use crate::git::CommitId;

/// What the stages of a shipcheck share.
pub(crate) struct Shipcheck<'a> {
    pub context: &'a Context,
    /// The commit or branch to check, if it is not `HEAD`.
    pub revision: Option<String>,
    /// The time between two requests to CI or to the deployment.
    pub interval: Duration,
    /// A time limit that replaces the limit of the stage.
    pub limit: Option<Duration>,
}

impl Shipcheck<'_> {
    fn gh(&self) -> Gh<'_> {
        Gh(&self.context.repo.root)
    }

    /// Calls `ask` until it returns a value. Returns `None` if the time limit passes first.
    fn poll<T>(
        &self,
        limit: Duration,
        mut ask: impl FnMut() -> Result<Option<T>>,
    ) -> Result<Option<T>> {
        let (started, limit) = (Instant::now(), self.limit.unwrap_or(limit));
        loop {
            let answer = ask()?;
            if answer.is_some() || started.elapsed() >= limit {
                return Ok(answer);
            }
            std::thread::sleep(self.interval.min(limit.saturating_sub(started.elapsed())));
        }
    }

    /// Fails unless `commit` is checked out, because a fix for it is committed on top of `HEAD`.
    fn require_checked_out(&self, commit: &CommitId) -> Result<()> {
        let (repo, short) = (&self.context.repo, commit.short());
        let is_fix_branch = |name: String| name.starts_with("fix/") && name.ends_with(short);
        let is_checked_out = self.revision.is_none() || repo.commit_of("HEAD")? == *commit;
        if is_checked_out || repo.workspace.branch().is_some_and(is_fix_branch) {
            return Ok(());
        }
        let error =
            needs_person(format!("the fix is for {short}, but another commit is checked out"));
        Err(error.hint(format!("Run: git switch --detach {short}")))
    }

    /// Reads one of the two checklists. They are the user's files, so a fault needs the user.
    fn read_checklist<T>(&self, file: &str, parse: fn(&str) -> Result<T>) -> Result<T> {
        let path = self.context.repo.root.join(file);
        if !path.exists() {
            let hint = "To draft it, run: orca-flow --config shipcheck \"Check the release\"";
            return Err(needs_person(format!("{file} is missing")).hint(hint));
        }
        read_document(&path).and_then(|text| parse(&text)).map_err(needs_person)
    }

    fn smoke_checklist(&self) -> Result<smoke_checklist::SmokeChecklist> {
        self.read_checklist(smoke_checklist::FILE, smoke_checklist::parse)
    }
}
