//! Shows the run's progress on its worktree's card in Orca, before any text that the user wrote.

use std::sync::Arc;

use tokio::sync::watch;
use tokio::task::JoinHandle;

use super::Session;
use crate::util::error::OkOrLog;
use crate::util::term;

const MARK: &str = "[orca-flow: ";

pub(crate) struct Card {
    progress: watch::Sender<String>,
    writer: JoinHandle<()>,
}

impl Card {
    pub(crate) fn new(session: Arc<Session>) -> Self {
        let (progress, mut latest) = watch::channel(String::new());
        let writer = tokio::spawn(async move {
            let (client, worktree) = (&session.quick_client, &session.worktree);
            while latest.changed().await.is_ok() {
                // The card is read each time, because the user may have changed it.
                let Some(Some(shown)) = client.worktree_show(worktree).await.ok_or_log() else {
                    continue;
                };
                let comment = comment(&latest.borrow_and_update(), &shown.comment);
                client.worktree_comment(worktree, &comment).await.ok_or_log();
            }
        });
        Self { progress, writer }
    }

    /// Shows `progress` in the background. If several updates wait, only the latest is written.
    pub(crate) fn show(&self, progress: String) {
        self.progress
            .send_if_modified(|shown| std::mem::replace(shown, progress.clone()) != progress);
    }

    /// Waits for the last update.
    pub(crate) async fn close(self) {
        drop(self.progress);
        self.writer.await.ok_or_log();
    }
}

fn comment(progress: &str, old: &str) -> String {
    let around_mark =
        old.split_once(MARK).and_then(|(before, rest)| Some((before, rest.split_once(']')?.1)));
    let users_text = around_mark
        .map_or(old.to_owned(), |(before, after)| format!("{before}{}", after.trim_start()));
    let progress = term::one_line(progress, 80).replace(']', ")");
    format!("{MARK}{progress}] {users_text}").trim_end().to_owned()
}

#[cfg(test)]
mod tests {
    use super::comment;

    #[test]
    fn an_update_keeps_the_users_text() {
        let first = comment("1/3 Plan [v2]", "ask [ops] first");
        assert_eq!(
            comment("done", &format!("urgent! {first}")),
            "[orca-flow: done] urgent! ask [ops] first"
        );
    }
}
