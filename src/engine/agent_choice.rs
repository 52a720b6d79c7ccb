//! Chooses the agent for a unit's next attempt.

use super::{Role, State, Unit};
use crate::journal::{AgentUnavailable, Cause, Event, ExplainedOutcome, Outcome};
use crate::model::{UnitId, UnitKind};

/// Starts the unit's next attempt with the first agent that is usable. If no agent is usable, waits
/// for a usage limit to reset or gives up the unit.
pub(super) fn pick_agent(state: &State, role: Role, unit: &Unit, cause: Cause) -> Event {
    let id = UnitId::new(&role.step.id, unit.part);
    let agents = role.work().agents();
    if agents.is_empty() {
        return Event::AttemptStarted { unit: id, cause, agent: None, session: None };
    }
    let mut slots: Vec<usize> = (0..agents.len()).collect();
    slots.retain(|&slot| !state.machine.missing.iter().any(|name| name == agents[slot].program()));
    // Each candidate starts with a different agent.
    if let (UnitKind::Candidate(n), count @ 1..) = (unit.part, slots.len()) {
        slots.rotate_left((n as usize - 1) % count);
    }
    let mut soonest: Option<i64> = None;
    let mut obstacle =
        ExplainedOutcome::new(Outcome::NeedsPerson, "none of its agents is installed");
    for slot in slots {
        // A crash in a continued conversation does not count: the conversation may be the cause.
        let fresh = state.settled(unit).filter(|it| it.slot == slot && !it.continues);
        let mut crashes: Vec<_> = fresh.filter_map(|attempt| attempt.result.as_ref()).collect();
        crashes.retain(|result| matches!(result.outcome, Outcome::Crashed | Outcome::Lost));
        let unavailable = state.unavailable_agents.iter().find(|(agent, _)| *agent == agents[slot]);
        match (crashes.last(), unavailable.map(|(_, unavailable)| unavailable)) {
            (Some(last), _) if crashes.len() > role.step.limits.start_retries as usize => {
                let count = crashes.len();
                let times = if count > 1 { format!(" {count} times") } else { String::new() };
                let note = format!("{} crashed{times}: {}", agents[slot].program(), last.note);
                obstacle = ExplainedOutcome::new(Outcome::Crashed, note);
            }
            (_, Some(AgentUnavailable::LoggedOut(note))) => {
                if obstacle.outcome == Outcome::NeedsPerson {
                    obstacle = ExplainedOutcome::new(Outcome::LoggedOut, note);
                }
            }
            (_, Some(&AgentUnavailable::Limited(until))) if until > state.now => {
                soonest = Some(soonest.map_or(until, |soonest| soonest.min(until)));
            }
            _ => {
                let session = conversation(state, &id, slot, cause);
                return Event::AttemptStarted { unit: id, cause, agent: Some(slot), session };
            }
        }
    }
    match soonest {
        Some(until) => Event::Waiting { unit: id, until },
        None => Event::GaveUp { unit: id, result: obstacle },
    }
}

/// Returns the session that the attempt continues. A judge always starts a new conversation.
fn conversation(state: &State, id: &UnitId, slot: usize, cause: Cause) -> Option<String> {
    let (role, last) = (state.role(id)?, state.latest_attempt(id)?);
    let builds_on_last = matches!(cause, Cause::Fix | Cause::Continue | Cause::Conflict);
    let same_agent = last.agent.as_ref() == role.work().agents().get(slot);
    // After a rewind, the agent would remember work that is not in the tree.
    let was_rewound = last.id.0 as usize <= state.step(&id.step)?.1.rewound_at;
    let fresh = role.judges() || role.read_only() || !builds_on_last || !same_agent || was_rewound;
    if fresh { None } else { last.session.clone() }
}
