//! Asks the person at the terminal what starting or resuming a run needs to know.

use std::time::Duration;

use crate::platform::input;
use crate::runs::Questions;
use crate::runs::list::RunRow;
use crate::util::term::one_line;

/// A piped answer is there at once. A line that comes later is meant for another question.
const PIPED_ANSWER_WAIT: Duration = Duration::from_millis(100);

pub(crate) struct Person;

fn ask_at_terminal(prompt: &str) -> Option<String> {
    if input::is_terminal() { input::ask(prompt) } else { None }
}

impl Questions for Person {
    /// The Quick Command button in Orca starts a run with no objective.
    fn objective(&self) -> Option<String> {
        ask_at_terminal("Objective:")
    }

    fn wants_new_worktree(&self) -> Option<bool> {
        let prompt = "This is your main checkout. Work in a [n]ew worktree, or [h]ere? [N/h]";
        loop {
            match ask_at_terminal(prompt)?.to_lowercase().as_str() {
                "" | "n" | "new" => return Some(true),
                "h" | "here" => return Some(false),
                _ => {}
            }
        }
    }

    fn pick_earlier_run(&self, runs: &[RunRow]) -> Option<usize> {
        errln!("{}", list_earlier_runs(runs));
        let answer = if input::is_terminal() {
            input::ask("A number resumes that run; Enter starts a new one:")
        } else {
            // A piped yes or no is left for a gate.
            let is_for_us = |line: &str| !input::is_yes(line) && input::no_with(line).is_none();
            input::piped(PIPED_ANSWER_WAIT, is_for_us)
        };
        answer?.parse::<usize>().ok()?.checked_sub(1)
    }

    fn accepts_loss(&self, loss: &str) -> bool {
        let answer = ask_at_terminal(&format!("warning: {loss}. Go on without them? [y/N]"));
        answer.is_some_and(|answer| input::is_yes(&answer))
    }
}

pub(crate) fn list_earlier_runs(runs: &[RunRow]) -> String {
    let mut text = "Earlier runs in this worktree:".to_owned();
    for (run, number) in runs.iter().zip(1..) {
        let name = if run.current { "(current)" } else { run.id.as_deref().unwrap_or_default() };
        let (objective, status) = (one_line(&run.objective, 60), one_line(&run.status, 20));
        let (passed, total) = (run.succeeded, run.total);
        text += &format!("\n  {number:>2}. {name:<20}  {objective}  {passed}/{total} {status}");
    }
    text
}
