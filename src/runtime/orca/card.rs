//! The run's progress on its worktree's card in Orca, in front of whatever the user wrote there.

use std::sync::Arc;

use tokio::sync::watch;
use tokio::task::JoinHandle;

use super::Session;
use crate::util::term;

const MARK: &str = "[orca-flow: ";

pub struct Card {
    progress: watch::Sender<String>,
    writer: JoinHandle<()>,
}

impl Card {
    pub fn new(session: Arc<Session>) -> Self {
        let (progress, mut latest) = watch::channel(String::new());
        let writer = tokio::spawn(async move {
            while latest.changed().await.is_ok() {
                // Read afresh each time: the user may have written since.
                let Ok(Some(worktree)) = session.brisk.worktree_show(&session.worktree).await
                else {
                    continue;
                };
                let comment = comment(&latest.borrow_and_update(), &worktree.comment);
                let _ = session.brisk.worktree_set(&session.worktree, Some(&comment), None).await;
            }
        });
        Self { progress, writer }
    }

    /// Shows `progress` in the background. Only the latest is ever written.
    pub fn show(&self, progress: String) {
        self.progress
            .send_if_modified(|shown| std::mem::replace(shown, progress.clone()) != progress);
    }

    /// Waits for the last update.
    pub async fn close(self) {
        drop(self.progress);
        let _ = self.writer.await;
    }
}

fn comment(progress: &str, old: &str) -> String {
    let ours =
        old.split_once(MARK).and_then(|(before, rest)| Some((before, rest.split_once(']')?.1)));
    let theirs =
        ours.map_or(old.to_owned(), |(before, after)| format!("{before}{}", after.trim_start()));
    let progress = term::one_line(progress, 80).replace(']', ")");
    format!("{MARK}{progress}] {theirs}").trim_end().to_owned()
}

#[cfg(test)]
mod tests {
    use super::comment;

    #[test]
    fn the_users_words_outlast_every_update() {
        let first = comment("1/3 Plan [v2]", "ask [ops] first");
        assert_eq!(
            comment("done", &format!("urgent! {first}")),
            "[orca-flow: done] urgent! ask [ops] first"
        );
    }
}
