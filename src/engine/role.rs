//! What a step requires of one of its units.

use crate::model::UnitKind;
use crate::model::plan::{FanKind, Step, Work};

#[derive(Clone, Copy)]
pub(crate) struct Role<'a> {
    pub step: &'a Step,
    pub part: UnitKind,
}

impl<'a> Role<'a> {
    pub(crate) fn work(self) -> &'a Work {
        match (self.part, self.step.fan_kind()) {
            (UnitKind::Check(_), Some(FanKind::Candidates { check: Some(work), .. }))
            | (UnitKind::Judge, Some(FanKind::Candidates { judge: Some(work), .. })) => work,
            _ => &self.step.work,
        }
    }

    fn does_the_step(self) -> bool {
        !matches!(self.part, UnitKind::Check(_) | UnitKind::Judge)
    }

    /// Returns whether the unit gives a verdict on the work of other steps.
    pub(crate) fn judges(self) -> bool {
        // Every command has an exit status, but a command without `onFailGoto` may be a deployment.
        let only_acts = self.step.work.is_command() && self.step.on_fail_goto.is_none();
        self.step.judging && self.does_the_step() && !only_acts
    }

    pub(crate) fn read_only(self) -> bool {
        self.part == UnitKind::Judge || self.step.read_only && self.does_the_step()
    }

    /// Returns whether each attempt works on a copy of the tree that is deleted afterwards.
    pub(crate) fn on_snapshot(self) -> bool {
        self.read_only() && (self.step.snapshot || !self.part.is_whole())
    }

    /// Returns whether all attempts share a worker worktree, whose changes are merged afterwards.
    pub(crate) fn on_branch(self) -> bool {
        matches!(self.part, UnitKind::Item(_) | UnitKind::Candidate(_)) && !self.read_only()
    }

    /// Returns the unit's artifact, relative to the artifacts folder.
    pub(crate) fn artifact(self) -> String {
        self.part_file("md").unwrap_or_else(|| self.step.writes.clone())
    }

    /// Returns the unit's checklist, relative to the artifacts folder.
    pub(crate) fn progress(self) -> Option<String> {
        let whole = self.step.progress.as_ref()?;
        Some(self.part_file("tasks.md").unwrap_or_else(|| whole.clone()))
    }

    /// Returns the file that holds a candidate's changes.
    pub(crate) fn patch(self) -> Option<String> {
        if matches!(self.part, UnitKind::Candidate(_)) { self.part_file("patch") } else { None }
    }

    /// Returns a file that belongs to this unit alone, relative to the artifacts folder.
    fn part_file(self, extension: &str) -> Option<String> {
        Some(format!("parts/{}/{}.{extension}", self.step.id, self.part.name()?))
    }
}
