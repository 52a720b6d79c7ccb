//! Ctrl-C while a batch is still being checked.

use super::project;
use crate::support::eventually;

#[test]
fn ctrl_c_while_issues_are_fetched_ends_the_batch_and_gh() {
    let project = project("");
    project.scripted("gh", "echo $$ > $SCRATCH/gh; log gh; hold gh");
    project.list("{ entries: [{ issue: 1 }, { issue: 2 }] }");
    let batch = project.start_batch(&[]);
    project.held_at("gh");
    batch.end_with("INT").exits(130);
    eventually("gh has ended", || !project.is_alive("gh"));
    assert_eq!(project.log(), ["gh"]);
    assert_eq!((project.run_count(), project.worktree_count()), (0, 0));
}
