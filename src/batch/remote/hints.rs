//! The commands that continue a remote run and bring its result to this machine.

use super::RemoteRepo;
use crate::batch::job::{Command, JobProgress};
use crate::platform::{command_line, in_folder};

impl RemoteRepo {
    /// Makes the run's commands work from any folder of the remote machine, and adds the commands
    /// that transfer the result.
    pub(super) fn with_remote_hints(&self, mut progress: JobProgress) -> JobProgress {
        let Some(run) = &mut progress.run else { return progress };
        if let Some(branch) = &run.result {
            let file = format!("../{branch}.bundle");
            let (there, here) = match &self.remote {
                Some(remote) => (
                    command("Send", &["git", "push", &remote.there, branch]),
                    pull("Here, after Send:", &remote.here, branch),
                ),
                None => (
                    command("Pack", &["git", "bundle", "create", &file, branch]),
                    pull(
                        "Here, after Pack, with that file copied beside this folder:",
                        &file,
                        branch,
                    ),
                ),
            };
            run.next.insert(run.next.len().min(1), there);
            run.fetch = Some(here);
        }
        let answers = run.needs.iter_mut().flat_map(|need| &mut need.commands);
        for hint in run.next.iter_mut().chain(answers) {
            hint.command = in_folder(&self.path, &hint.command);
        }
        progress
    }
}

fn command(label: &str, words: &[&str]) -> Command {
    Command { label: label.into(), command: command_line(words) }
}

fn pull(label: &str, source: &str, branch: &str) -> Command {
    command(label, &["git", "pull", "--no-rebase", "--no-edit", source, branch])
}
