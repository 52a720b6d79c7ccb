//! Shows the run's progress on its worktree's card in Orca, before any text that the user wrote.

use tokio::sync::watch;

use super::Session;
use crate::util::error::OkOrLog;
use crate::util::term;

const MARK: &str = "[orca-flow: ";

/// Shows each text of `progress` until its sender is dropped. If several texts wait, only the latest
/// is written.
pub(crate) async fn show_on_card(session: &Session, mut progress: watch::Receiver<String>) {
    let (client, worktree) = (&session.quick_client, &session.worktree);
    while progress.changed().await.is_ok() {
        // The card is read each time, because the user may have changed it.
        if let Some(Some(shown)) = client.worktree_show(worktree).await.ok_or_log() {
            let comment = comment(&progress.borrow_and_update(), &shown.comment);
            client.worktree_comment(worktree, &comment).await.ok_or_log();
        }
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
