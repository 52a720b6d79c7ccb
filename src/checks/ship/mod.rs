//! Delivers a change as a pull request, and checks that a commit is really in service.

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

use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};

pub(crate) use deliver::{DeliveryOptions, deliver};
pub(crate) use record::{Stage, verdict};

use self::live::served_commit;
use self::record::ShipRecord;
use super::context::read_document;
use super::markdown::{self, inline_list};
use super::{Context, Result, failed, needs_person};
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
    /// Checks one stage. `file` replaces the artifact that the stage reads.
    fn check(&self, stage: Stage, file: Option<&Path>, record: &mut ShipRecord) -> Result<String> {
        let document = |default_name| self.context.document(file.map(Into::into), default_name);
        match stage {
            Stage::Checklists => checklists(self, record, &document("DRAFT.md")),
            Stage::Ci => ci::run(self, record, &document("CI_FIX.md")),
            Stage::Secrets => secrets::run(self),
            Stage::Live => live::run(self, record),
            Stage::Smoke => smoke::run(self, record, &document("SMOKE.md")),
            Stage::Regressions => regressions::run(self, record, &document("TRIAGE.md")),
        }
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
        let problem = format!("the fix is for {short}, but another commit is checked out");
        Err(needs_person(problem).hint(format!("Run: git switch --detach {short}")))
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

type Validate = fn(&str) -> Result<()>;

/// Each file, its heading in a draft, and the function that validates it.
const CHECKLISTS: [(&str, &str, Validate); 2] = [
    (secrets::FILE, "Required secrets", |text| secrets::parse(text).map(drop)),
    (smoke_checklist::FILE, "Smoke checklist", |text| smoke_checklist::parse(text).map(drop)),
];

/// Checks both checklists, and records which commit is served before the deployment. A missing
/// checklist is taken from the draft, and an existing checklist is never overwritten.
fn checklists(check: &Shipcheck, record: &mut ShipRecord, draft: &Path) -> Result<String> {
    let root = &check.context.repo.root;
    let exists = |file: &str| root.join(file).symlink_metadata().is_ok();
    let (existing, missing): (Vec<_>, Vec<_>) =
        CHECKLISTS.into_iter().partition(|(file, ..)| exists(file));
    for (file, _, validate) in existing {
        check.read_checklist(file, validate)?;
    }
    let names = inline_list(missing.iter().map(|(file, ..)| file));
    if !missing.is_empty() && !draft.exists() {
        return Err(failed(format!("to be drafted, as they are missing: {names}")));
    }
    for (file, heading, validate) in &missing {
        let text = part_of(&read_document(draft)?, heading).ok_or_else(|| {
            failed(format!("the draft has no `# {heading}` part for the missing {file}"))
        })?;
        // If the repository does not contain the URL, only the user can supply it.
        validate(&text.replace("URL: unknown", "URL: https://unknown.invalid"))?;
        fs_err::create_dir_all(root.join(".claude"))?;
        fs_err::File::create_new(root.join(file))?.write_all(text.as_bytes())?;
    }
    let checklist = check.smoke_checklist()?;
    // The baseline only helps with triage. A later stage reports why it could not be read.
    record.baseline = record.baseline.take().or_else(|| served_commit(check, &checklist).ok());
    if missing.is_empty() {
        return Ok("Both checklists are in order.".into());
    }
    Ok(format!("Drafted by an agent; read them, then commit them: {names}"))
}

/// Returns the text from a top-level heading to the next top-level heading.
fn part_of(draft: &str, heading: &str) -> Option<String> {
    let top_level = markdown::sections(draft).into_iter().filter(|block| block.level == 1);
    let mut parts = top_level.skip_while(|block| block.titled(heading).is_none());
    let (first, end) = (parts.next()?.line, parts.next().map_or(usize::MAX, |next| next.line));
    let lines: Vec<&str> = draft.lines().take(end - 1).skip(first - 1).collect();
    Some(format!("{}\n", lines.join("\n").trim_end()))
}
