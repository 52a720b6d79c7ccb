//! What a person types to take a far run further, and to bring its result here.

use super::RemoteRepo;
use crate::batch::job::{Command, Progress};
use crate::platform::{command_line, in_folder};

impl RemoteRepo {
    /// Makes the run's commands work from any folder over there, and adds the way home.
    pub(super) fn with_directions(&self, mut progress: Progress) -> Progress {
        let Some(run) = &mut progress.run else { return progress };
        if let Some(branch) = &run.result {
            let command = |label: &str, words: &[&str]| Command {
                label: label.into(),
                command: command_line(words),
            };
            let pull = |label, source: &str| {
                command(label, &["git", "pull", "--no-rebase", "--no-edit", source, branch])
            };
            let (there, here) = match &self.remote {
                Some(remote) => (
                    command("Send", &["git", "push", &remote.there, branch]),
                    pull("Here, after Send:", &remote.here),
                ),
                None => {
                    let file = format!("../{branch}.bundle");
                    let pack = command("Pack", &["git", "bundle", "create", &file, branch]);
                    (
                        pack,
                        pull("Here, after Pack, with that file copied beside this folder:", &file),
                    )
                }
            };
            run.next.insert(run.next.len().min(1), there);
            run.fetch = Some(here);
        }
        let asked = run.needs.iter_mut().flat_map(|need| &mut need.commands);
        for hint in run.next.iter_mut().chain(asked) {
            hint.command = in_folder(&self.path, &hint.command);
        }
        progress
    }
}
