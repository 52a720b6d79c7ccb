//! Refuses a name, an agent or a link that would make a spin-off fail halfway.

use std::path::{Component, Path, PathBuf};

use super::Repository;
use crate::agents::Agent;
use crate::handover::{Result, fail, fail_with_hint};
use crate::platform;

pub(super) async fn name(repo: &Repository, name: &str) -> Result<()> {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_well_formed =
        name.starts_with(is_plain) && name.chars().all(|c| is_plain(c) || "._-".contains(c));
    if !is_well_formed || name.len() > 100 || !repo.git.is_valid_branch_name(name) {
        let allowed = "lower-case letters, digits, `.`, `_` and `-`";
        return fail(format!("--name {name:?} must be a branch name of {allowed}"));
    }
    if name.contains("--") || name.ends_with('-') {
        let problem = format!("Orca would shorten --name {name}");
        return fail_with_hint(problem, "leave out a doubled or final `-`");
    }
    if let Some(taken) = repo.worktrees_named(name).await?.first() {
        let problem = format!("{} already has that name", taken.path.display());
        return fail_with_hint(problem, "choose another --name");
    }
    // Orca may put the user's login before the branch, and adds a number to a name on a remote.
    let prefixes = ["refs/heads", "refs/heads/*", "refs/remotes/*"];
    if let Some(branch) = repo.git.first_ref_matching(&prefixes.map(|it| format!("{it}/{name}")))? {
        let problem = format!("the branch {branch} exists");
        return fail_with_hint(problem, "choose another --name, or delete it");
    }
    Ok(())
}

/// Returns the words of the agent's command line.
pub(super) fn agent(repo: &Repository, line: &str) -> Result<Vec<String>> {
    let Some(command) = platform::split_command(line).filter(|words| !words.is_empty()) else {
        let problem = format!("--agent {line:?} is not a command line");
        return fail_with_hint(problem, "check its quotes");
    };
    let agent = Agent::named(&command[0]);
    if repo.is_local && agent.locate(repo.git.dir()).is_none() {
        return fail_with_hint(format!("{} is not on PATH", agent.name()), agent.install_hint());
    }
    Ok(command)
}

/// Returns the name of a file or folder at the top of the main checkout, however it was typed.
pub(super) fn link(repo: &Repository, typed: &Path) -> Result<PathBuf> {
    let (link, main) = (typed.display(), repo.git.dir());
    let parts: Vec<_> = typed.components().filter(|part| *part != Component::CurDir).collect();
    let [Component::Normal(name)] = parts[..] else {
        let rule = "must name a file or folder at the top of the main checkout";
        return fail(format!("--link {link} {rule}"));
    };
    if !repo.is_local {
        return fail("--link works only for a worktree on this machine");
    } else if !main.join(name).exists() {
        return fail(format!("--link {link}: there is no such file in {}", main.display()));
    }
    Ok(name.into())
}
