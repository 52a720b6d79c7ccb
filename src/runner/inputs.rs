//! Looks at the artifacts that a step reads.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::context::RunContext;
use super::{Result, evidence};
use crate::engine::{self, Action, Phase, State, checklist};
use crate::journal::{Event, Gap, Inputs, Item};
use crate::model::plan::{FanKind, Plan, Selection, Step, StepId};
use crate::util::files;

const MAX_CHECKLIST: u64 = 4 << 20;

pub(super) async fn inspect(context: &Arc<RunContext>, id: &StepId) -> Result {
    context.blocking(|context| Ok(context.checkpoints.mend()?)).await?;
    let (mut inputs, plan) = {
        let run = context.store.state();
        (
            run.step(id).map(|(step, _)| look(context, &run, step)).unwrap_or_default(),
            run.plan.clone(),
        )
    };
    let step = id.clone();
    inputs.items = context.blocking(move |context| Ok(items(context, &plan, &step))).await?;
    // A fix round that began meanwhile is rewriting what was looked at.
    if engine::actions(&context.store.state()).contains(&Action::Inspect(id.clone())) {
        context.store.record(Event::Inspected { step: id.clone(), inputs })?;
    }
    Ok(())
}

fn look(context: &RunContext, run: &State, step: &Step) -> Inputs {
    let mut inputs = Inputs::default();
    let mut seen = BTreeSet::new();
    let mut readers = vec![step];
    while let Some(reader) = readers.pop() {
        for (producer, state) in
            reader.reads.iter().filter(|id| seen.insert(*id)).filter_map(|id| run.step(id))
        {
            let path = context.artifact(&producer.writes);
            let bytes = path.metadata().ok().filter(|file| file.is_file()).map(|file| file.len());
            // What has passed in this run was measured then, by the rules that apply to it.
            let is_usable = |bytes| {
                state.phase == Phase::Passed
                    || bytes >= producer.limits.min_bytes
                    || evidence::read(&path).is_some_and(|artifact| artifact.verdict.is_some())
            };
            if producer.selection == Selection::Disabled {
                inputs.absent.extend(bytes.is_none().then(|| producer.id.clone()));
            } else if !bytes.is_some_and(is_usable) {
                inputs.gaps.push(Gap { producer: producer.id.clone(), bytes });
                readers.push(producer);
            }
        }
    }
    inputs.gaps.sort_by_key(|gap| run.position(&gap.producer));
    inputs
}

fn items(
    context: &RunContext,
    plan: &Plan,
    step: &StepId,
) -> Option<std::result::Result<Vec<Item>, String>> {
    let FanKind::ForEach(source) = &plan.step(step.as_str())?.fan.as_ref()?.kind else {
        return None;
    };
    let file = &plan.step(source.as_str())?.writes;
    let text = files::read_text_file(&context.artifact(file), MAX_CHECKLIST)
        .map_err(|error| error.to_string());
    Some(
        text.and_then(|text| checklist::parse(&text))
            .map_err(|why| format!("the checklist {file} cannot be used: {why}")),
    )
}
