//! Reads the artifacts that a step needs. The engine says whether they are usable.

use std::sync::Arc;

use super::context::RunContext;
use super::{Result, evidence};
use crate::engine::{self, Action, InputCheck, checklist};
use crate::journal::{Event, Item};
use crate::model::plan::StepId;
use crate::util::files;

const MAX_CHECKLIST_BYTES: u64 = 4 << 20;

pub(super) async fn inspect(context: &Arc<RunContext>, step: &StepId) -> Result {
    let check = InputCheck::new(&context.store.state(), step);
    let inputs = context.blocking(move |context| {
        context.checkpoints.restore_wiped_artifacts()?;
        let size = |file: &str| match context.artifact(file).metadata() {
            Ok(found) if found.is_file() => Some(found.len()),
            _ => None,
        };
        let verdict = |file: &str| evidence::read_verdict(&context.artifact(file))?.verdict();
        let mut inputs = check.inputs(size, verdict);
        inputs.items = check.checklist().map(|file| read_checklist(context, file));
        Result::Ok(inputs)
    });
    let inputs = inputs.await?;
    // If a fix round has started meanwhile, it is rewriting the files that were read.
    if engine::actions(&context.store.state()).contains(&Action::Inspect(step.clone())) {
        context.record(Event::Inspected { step: step.clone(), inputs })?;
    }
    Ok(())
}

/// The error is text because the journal stores it.
fn read_checklist(context: &RunContext, file: &str) -> std::result::Result<Vec<Item>, String> {
    let unusable = |why: String| format!("the checklist {file} cannot be used: {why}");
    let text = files::read_text_file_unnamed(&context.artifact(file), MAX_CHECKLIST_BYTES)
        .map_err(|error| unusable(error.to_string()))?;
    checklist::parse(&text).map_err(|error| unusable(error.to_string()))
}
