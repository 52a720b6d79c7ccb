//! Creates a spin-off, and undoes every step if one step fails.

use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};

use super::brief::{Handoff, HandoffBranch};
use super::terminal::{start_agent, wait_for_title, without_setup};
use super::{Brief, Repository, remove};
use crate::agents::Agent;
use crate::handover::{Error, Result, fail, fail_with_hint};
use crate::orca::{Code, NewWorktree, Selector, Setup, TerminalHandle, Worktree};
use crate::platform::{self, Signals};

/// How long an interrupted spin-off waits for Orca to create the worktree, in order to remove it.
const CREATE_TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) struct CreationOptions {
    pub name: String,
    /// An agent that Orca knows, or a command line.
    pub agent: String,
    pub base: Option<String>,
    /// The parent of the worktree in Orca's sidebar.
    pub parent: Option<String>,
    pub setup: Setup,
    pub issue: Option<u64>,
    pub comment: Option<String>,
    pub label: Option<String>,
    pub activate: bool,
    /// The files of the main checkout to link into the worktree.
    pub links: Vec<PathBuf>,
    /// Whether to fetch first, so that a handoff is committed on the remote's newest commit.
    pub fetch: bool,
}

/// A spin-off that has passed every check.
pub(crate) struct Creation {
    repo: Repository,
    brief: Brief,
    options: CreationOptions,
    command: Vec<String>,
    parent: Option<Selector>,
    handoff_branch: Option<HandoffBranch>,
    warnings: Vec<String>,
}

/// The steps that have been taken, and that may have to be undone.
#[derive(Default)]
struct StepsTaken {
    created_handoff_branch: bool,
    /// Orca was asked for a worktree and has not refused.
    requested_worktree: bool,
    worktree: Option<Worktree>,
}

impl Creation {
    pub(crate) async fn check(
        repo: Repository,
        brief: Brief,
        mut options: CreationOptions,
    ) -> Result<Self> {
        check_name(&repo, &options.name).await?;
        let command = agent_command(&repo, &options.agent)?;
        for link in &mut options.links {
            *link = link_name(&repo, link)?;
        }
        let mut warnings = Vec::new();
        if options.fetch
            && brief.handoff.is_some()
            && let Ok(remote) = repo.remote()
            && let Err(error) = repo.git.fetch(&remote)
        {
            warnings.push(format!("the base is as it was last fetched: {error}"));
        }
        if let Some(base) = &options.base
            && repo.is_local
            && repo.git.commit_of(base).is_err()
        {
            let problem = format!("--base {base} is not a branch, tag or commit here");
            return fail_with_hint(problem, "fetch it, or name another");
        }
        let mut parent = None;
        if let Some(typed) = &options.parent {
            let Some(found) = repo.orca.worktree_show(&Selector::raw(typed)).await? else {
                let problem = format!("--parent {typed} matches no worktree");
                return fail_with_hint(problem, "try name:NAME, path:DIR or current");
            };
            parent = Some(found.selector());
        }
        let check_branch = |it: &Handoff| HandoffBranch::check(&repo, &options, &it.path);
        let handoff_branch = brief.handoff.as_ref().map(check_branch).transpose()?;
        Ok(Self { repo, brief, options, command, parent, handoff_branch, warnings })
    }

    pub(crate) fn describe(&self) -> Value {
        let handoff_base = self.handoff_branch.as_ref().map(|branch| &branch.base);
        json!({
            "name": self.options.name,
            "repo": self.repo.orca_repo.id,
            "base": handoff_base.or(self.options.base.as_ref()),
            "parent": self.parent.as_ref().map(Selector::to_string),
            "agent": self.options.agent,
            "handoff": self.brief.handoff.as_ref().map(|handoff| &handoff.path),
            "prompt": self.prompt(),
        })
    }

    pub(crate) async fn perform(mut self) -> Result<Value> {
        let mut interrupts = Signals::interrupts()?;
        let mut taken = StepsTaken::default();
        let started = tokio::select! {
            biased;
            () = interrupts.next() => Err(Error::Interrupted),
            started = self.start(&mut taken) => started,
        };
        let mut leftovers = Vec::new();
        if taken.created_handoff_branch
            && let Some(branch) = &self.handoff_branch
            && let Err(error) = branch.delete(&self.repo)
        {
            leftovers.push(format!("the branch {} may be left: {error}", branch.name));
        }
        if started.is_err()
            && let Err(error) = self.remove_worktree(taken).await
        {
            leftovers.push(format!("the worktree {} may be left: {error}", self.options.name));
        }
        match started {
            Ok((worktree, terminal)) => {
                self.warnings.extend(leftovers);
                Ok(self.finish(&worktree, terminal.as_ref()).await)
            }
            Err(error) if leftovers.is_empty() => Err(error),
            Err(error) => fail(format!("{error}; {}", leftovers.join("; "))),
        }
    }

    fn prompt(&self) -> String {
        self.brief.prompt(|handoff| handoff.path.clone())
    }

    async fn start(&self, taken: &mut StepsTaken) -> Result<(Worktree, Option<TerminalHandle>)> {
        let Self { repo, options, command, brief, .. } = self;
        let (mut base, prompt) = (options.base.clone(), self.prompt());
        if let (Some(branch), Some(handoff)) = (&self.handoff_branch, &brief.handoff) {
            base = Some(branch.create(repo, handoff)?);
            taken.created_handoff_branch = true;
        }
        // Orca starts an agent that it knows with the user's settings, but it accepts no flags.
        let agent = Agent::named(&command[0]);
        let orca_can_start = !agent.is_custom() && *command == [agent.name()];
        let mut request = NewWorktree {
            name: &options.name,
            base: base.as_deref(),
            parent: self.parent.as_ref(),
            setup: options.setup,
            agent: orca_can_start.then(|| (command[0].trim_end_matches("-cli"), &*prompt)),
            comment: options.comment.as_deref(),
            issue: options.issue,
            activate: options.activate,
        };
        taken.requested_worktree = true;
        let selector = repo.orca_repo.selector();
        let mut created = repo.orca.worktree_create(&selector, &request).await;
        if created.as_ref().is_err_and(|it| it.code() == Some(Code::AgentLaunchReplayUnsupported)) {
            request.agent = None;
            created = repo.orca.worktree_create(&selector, &request).await;
        }
        let created = created.inspect_err(|it| taken.requested_worktree = it.may_have_applied())?;
        taken.worktree = Some(created.worktree.clone());
        if created.renamed {
            let problem = format!("Orca found the name {} taken", options.name);
            return fail_with_hint(problem, "choose another --name");
        }
        // Newer versions of Orca may open the agent as a chat, which has no terminal.
        if created.agent_terminal.is_some() || request.agent.is_some() {
            return Ok((created.worktree, created.agent_terminal));
        }
        let terminal = start_agent(&repo.orca, &created, command, &brief.title, &prompt).await?;
        Ok((created.worktree, Some(terminal)))
    }

    async fn remove_worktree(&self, taken: StepsTaken) -> Result<()> {
        let (repo, name) = (&self.repo, &self.options.name);
        let mut worktrees = Vec::from_iter(taken.worktree);
        if worktrees.is_empty() && taken.requested_worktree {
            // Orca continues a call whose caller has gone, and would start the agent.
            repo.orca.wait_for_worktree(&repo.orca_repo.selector(), name, CREATE_TIMEOUT).await?;
            // The name was free before, so a worktree with this name is the requested one.
            worktrees = repo.worktrees_named(name).await?;
            if worktrees.is_empty() {
                return fail("Orca may still be making it");
            }
        }
        for worktree in worktrees {
            repo.orca.worktree_rm(&worktree.selector(), true).await?;
            remove::delete_local_branch(repo, &worktree).await?;
        }
        Ok(())
    }

    /// Takes the last steps. The agent is working already, so a failure here is only a warning.
    async fn finish(mut self, worktree: &Worktree, terminal: Option<&TerminalHandle>) -> Value {
        let (mut result, mut errors) = (self.describe(), Vec::new());
        let Self { repo, options, brief, handoff_branch, warnings, .. } = &mut self;
        let (orca, branch, selector) = (&repo.orca, worktree.branch_name(), worktree.selector());
        if let Some(handoff_branch) = handoff_branch
            && repo.is_local
        {
            // Orca has recorded the deleted handoff branch as the base to compare with.
            let set = repo.git.set_config(&format!("branch.{branch}.base"), &handoff_branch.base);
            errors.extend(set.err().map(|error| error.to_string()));
        }
        for link in &options.links {
            let (from, to) = (repo.git.dir().join(link), worktree.path.join(link));
            let linked = platform::link(&from, &to);
            errors.extend(linked.err().map(|error| format!("{}: {error}", to.display())));
        }
        if let Some(label) = &options.label {
            let labelled = orca.worktree_label(&selector, label).await;
            errors.extend(labelled.err().map(|error| error.to_string()));
        }
        let find_prompt = async {
            if let Some(tab) = terminal {
                return wait_for_title(orca, tab, &brief.title, warnings).await;
            }
            let warning = "Orca named no terminal for the agent; look at the worktree in Orca";
            warnings.push(warning.into());
            Ok(false)
        };
        let count_tabs = async {
            let tabs = orca.terminal_list(&selector).await?;
            without_setup(orca, &tabs).await.map(|tabs| tabs.len())
        };
        let (is_seen, tabs) = tokio::join!(find_prompt, count_tabs);
        let is_seen = is_seen.map_err(|error| errors.push(error.to_string())).unwrap_or(false);
        let tabs = tabs.map_err(|error| errors.push(error.to_string())).ok();
        if let Some(count) = tabs.filter(|count| *count != 1) {
            warnings.push(format!("the worktree has {count} tabs, not one"));
        }
        warnings.extend(errors);
        result["worktree"] = json!(worktree.id);
        result["path"] = json!(worktree.path);
        result["branch"] = json!(branch);
        result["terminal"] = json!(terminal);
        result["terminals"] = json!(tabs);
        result["prompt_seen"] = json!(is_seen);
        result["warnings"] = json!(warnings);
        result
    }
}

/// Refuses a name that would make the spin-off fail halfway.
async fn check_name(repo: &Repository, name: &str) -> Result<()> {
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

fn agent_command(repo: &Repository, line: &str) -> Result<Vec<String>> {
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
fn link_name(repo: &Repository, typed: &Path) -> Result<PathBuf> {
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
