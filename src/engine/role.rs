//! What a step asks of one of its workers.

use crate::model::Part;
use crate::model::plan::{FanKind, Step, Work};

#[derive(Clone, Copy)]
pub struct Role<'a> {
    pub step: &'a Step,
    pub part: Part,
}

impl<'a> Role<'a> {
    pub fn work(self) -> &'a Work {
        match (self.part, self.step.fan_kind()) {
            (Part::Check(_), Some(FanKind::Candidates { check: Some(work), .. }))
            | (Part::Judge, Some(FanKind::Candidates { judge: Some(work), .. })) => work,
            _ => &self.step.work,
        }
    }

    fn does_the_step(self) -> bool {
        !matches!(self.part, Part::Check(_) | Part::Judge)
    }

    /// It gives a verdict on other steps' work.
    pub fn judges(self) -> bool {
        // Every command has a status, but one that starts no fix round may well be a deployment.
        let only_acts = self.step.work.is_command() && self.step.on_fail_goto.is_none();
        self.step.judging && self.does_the_step() && !only_acts
    }

    pub fn read_only(self) -> bool {
        self.part == Part::Judge || self.step.read_only && self.does_the_step()
    }

    /// Each attempt works on a copy of the tree that is thrown away.
    pub fn on_snapshot(self) -> bool {
        self.read_only() && (self.step.snapshot || !self.part.is_whole())
    }

    /// Its work is merged back from a worktree that all its attempts share.
    pub fn on_branch(self) -> bool {
        matches!(self.part, Part::Item(_) | Part::Candidate(_)) && !self.read_only()
    }

    /// Its artifact, relative to the artifacts folder.
    pub fn artifact(self) -> String {
        self.part_file("md").unwrap_or_else(|| self.step.writes.clone())
    }

    /// Its checklist, relative to the artifacts folder.
    pub fn progress(self) -> Option<String> {
        let whole = self.step.progress.as_ref()?;
        Some(self.part_file("tasks.md").unwrap_or_else(|| whole.clone()))
    }

    /// The file that holds a rival's changes.
    pub fn patch(self) -> Option<String> {
        self.part_file("patch").filter(|_| matches!(self.part, Part::Candidate(_)))
    }

    /// A file of this part's own, relative to the artifacts folder.
    fn part_file(self, extension: &str) -> Option<String> {
        Some(format!("parts/{}/{}.{extension}", self.step.id, self.part.name()?))
    }
}
