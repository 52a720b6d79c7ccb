//! `spinoff create` and `spinoff remove`, on the fake Orca.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::{BIN, FakeOrca, Fault, OrcaSettings, Project, Ran, eventually};

/// Keeps its arguments, one a line, and the handoff as it was when it started.
const AGENT: &str = r#"cat docs/handoff/* > "$SCRATCH/handoff" 2>/dev/null
printf '%s\n' "$@" > "$SCRATCH/draft"; mv "$SCRATCH/draft" "$SCRATCH/arguments"; read never"#;

/// An agent that waits for a typed prompt.
const OPEN_AGENT: &str = r#"printf '\033]0;✳ agent\007ready\n'; read prompt; printf '\033]0;⠋ agent\007'
echo "$prompt" > "$SCRATCH/draft"; mv "$SCRATCH/draft" "$SCRATCH/arguments"; read never"#;

struct Setup {
    orca: FakeOrca,
    p: Project,
}

impl Setup {
    fn new() -> Self {
        Self::with(OrcaSettings::default())
    }

    fn with(settings: OrcaSettings) -> Self {
        let mut p = Project::new();
        p.program("claude", AGENT).program("codex", AGENT).program("helper", OPEN_AGENT);
        Self { orca: FakeOrca::start(&mut p, settings), p }
    }

    /// Gives the repository a remote, and pushes `main` there.
    fn publish(&self) -> PathBuf {
        let remote = self.p.root.join("remote.git");
        self.p.git(&["clone", "-q", "--bare", ".", remote.to_str().unwrap()]);
        self.track(&remote);
        remote
    }

    fn track(&self, remote: &Path) {
        self.p.git(&["remote", "add", "origin", remote.to_str().unwrap()]);
        self.p.git(&["fetch", "-q", "origin"]);
    }

    fn create(&self, flags: &[&str]) -> Ran {
        self.p.flow(
            &[&["spinoff", "create", "--name", "login", "--title", "Fix login"], flags].concat(),
        )
    }

    fn remove(&self, flags: &[&str]) -> Ran {
        self.p.flow(&[&["spinoff", "remove", "--name", "login"], flags].concat())
    }

    fn folder(&self) -> PathBuf {
        self.p.root.join("home/orca/workspaces/repo/login")
    }

    fn git_there(&self, args: &[&str]) -> String {
        self.p.git(&[&["-C", self.folder().to_str().unwrap()], args].concat())
    }

    fn told(&self) -> String {
        eventually("the agent started", || self.p.root.join("arguments").exists());
        self.p.read("../arguments")
    }

    #[track_caller]
    fn assert_untouched(&self) {
        assert_eq!(self.p.git(&["branch", "--format=%(refname:short)"]), "main");
        assert_eq!(self.p.git(&["worktree", "list"]).lines().count(), 1);
        self.orca.wait_for("no tab", |now| now.tabs.iter().all(|tab| !tab.open).then_some(()));
    }
}

#[test]
fn one_agent_starts_in_one_tab_with_the_prompt_as_written_and_nobody_supervises() {
    let d = Setup::new();
    let prompt = "--keep 'this' $(touch ran) \"é\"";
    let made = d.create(&["--prompt", prompt]).exits(0).json();

    assert_eq!(d.told(), format!("--dangerously-skip-permissions\nFix login\n\n{prompt}\n"));
    assert_eq!((&made["branch"], &made["prompt_seen"]), (&"login".into(), &true.into()));
    assert_eq!(made["path"].as_str(), d.folder().to_str());
    assert_eq!(made["warnings"], Value::Array(vec![]));
    let tabs = d.orca.open_tabs();
    assert_eq!((tabs.len(), tabs[0].handle.as_str()), (1, made["terminal"].as_str().unwrap()));
    assert!(d.orca.calls_of("run-create").is_empty() && d.orca.snapshot().tasks.is_empty());
}

#[test]
fn a_handoff_is_in_the_worktree_before_the_agent_and_its_staging_branch_goes() {
    let d = Setup::new();
    let remote = d.publish();
    d.p.write("local.txt", "").commit("Not pushed");
    d.p.write("../notes é.md", "\u{feff}The cookie expires.\n").write("dirty.txt", "");
    d.create(&["--handoff", "../notes é.md"]).exits(0);

    assert!(d.told().contains("Read docs/handoff/notes é.md first"));
    assert_eq!(d.p.read("../handoff"), "The cookie expires.\n");
    assert_eq!(d.git_there(&["rev-parse", "HEAD~"]), d.p.git(&["rev-parse", "origin/main"]));
    assert_eq!(d.p.git(&["config", "branch.login.base"]), "origin/main");
    assert_eq!(d.p.git(&["branch", "--format=%(refname:short)"]), "login\nmain");
    assert_eq!(d.p.git(&["ls-remote", "--heads", remote.to_str().unwrap()]).lines().count(), 1);
    assert_eq!(d.p.git(&["status", "--porcelain"]), "?? dirty.txt");
}

#[test]
fn a_parent_in_the_sidebar_is_not_the_git_base() {
    let d = Setup::new();
    d.p.git(&["checkout", "-q", "-b", "feature"]);
    d.p.commit("On the feature");
    d.create(&["--parent", "current", "--display-name", "Login work"]).exits(0);

    let record = d.orca.worktree(&d.folder());
    assert_eq!(record["parentWorktreeId"], d.orca.worktree(&d.p.dir)["id"]);
    assert_eq!(record["displayName"], "Login work");
    assert_eq!(d.git_there(&["rev-parse", "HEAD"]), d.p.git(&["rev-parse", "main"]));
}

#[test]
fn an_agent_with_flags_replaces_the_empty_shell() {
    let d = Setup::new();
    let made = d.create(&["--agent", "codex --model 'big one'"]).exits(0).json();
    assert_eq!(d.told(), "--model\nbig one\n--\nFix login\n");
    assert_eq!(made["terminals"], 1);
}

#[test]
fn an_unknown_agent_has_its_prompt_typed_once_it_is_idle() {
    let d = Setup::new();
    d.create(&["--agent", "helper"]).exits(0);
    assert_eq!(d.told(), "Fix login\n");
}

#[test]
fn a_dry_run_shows_the_plan_and_changes_nothing() {
    let d = Setup::new();
    d.p.write("../notes.md", "Notes");
    let plan = d.create(&["--handoff", "../notes.md", "--dry-run"]).exits(0).json();
    assert_eq!((&plan["dry_run"], &plan["base"]), (&true.into(), &"main".into()));
    d.assert_untouched();
}

#[test]
fn a_prompt_file_reads_the_same_however_it_was_saved() {
    let d = Setup::new();
    for saved in ["One\ntwo\n", "\u{feff}One\r\ntwo\r\n\r\n", "One\rtwo"] {
        d.p.write("../task.md", saved);
        let plan = d.create(&["--prompt-file", "../task.md", "--dry-run"]).exits(0).json();
        assert_eq!(plan["prompt"], "Fix login\n\nOne\ntwo");
    }
}

#[test]
fn bad_requests_are_refused_before_anything_changes() {
    let d = Setup::new();
    d.p.write("docs/handoff/old.md", "Old").commit("A handoff").write("../empty.md", "\n");
    for (flags, cause) in [
        (["--base", "nope"], "--base nope is not"),
        (["--handoff", "missing.md"], "missing.md: No such file"),
        (["--handoff", "docs/handoff/old.md"], "already has docs/handoff/old.md"),
        (["--prompt-file", "../empty.md"], "is empty"),
        (["--agent", "gemini"], "gemini is not on PATH"),
        (["--parent", "name:nope"], "matches no worktree"),
        (["--link", ".env"], "no such file"),
        (["--link", "../home"], "top of the main checkout"),
        (["--remote", "fork"], "no remote"),
    ] {
        let refusal = d.create(&flags).exits(2).json();
        assert!(refusal["error"].as_str().unwrap().contains(cause), "{refusal}");
    }
    for name in ["Login", "a..b", "a/b", "x.lock", ""] {
        d.p.flow(&["spinoff", "create", "--title", "T", "--name", name])
            .exits(2)
            .says("a branch name");
    }
    for name in ["a--b", "a-"] {
        d.p.flow(&["spinoff", "create", "--title", "T", "--name", name]).exits(2).says("shorten");
    }
    d.assert_untouched();
}

#[test]
fn a_taken_name_is_refused_where_orca_would_number_it() {
    let d = Setup::new();
    d.p.git(&["branch", "me/login"]);
    d.create(&[]).exits(2).says("the branch me/login exists");
    d.p.git(&["branch", "-D", "me/login"]);
    d.create(&[]).exits(0);
    d.create(&[]).exits(2).says("already has that name");
}

#[test]
fn without_a_running_orca_that_knows_the_repository_it_says_what_to_do() {
    let d = Setup::with(OrcaSettings { registered: false, ..OrcaSettings::default() });
    d.create(&[]).exits(2).says("orca repo add --path");
    d.orca.go_down();
    d.create(&[]).exits(2).says("orca open");
}

#[test]
fn a_failure_at_any_step_leaves_nothing_behind() {
    let refused = || Fault::Error("runtime_error".into());
    for (command, fault) in [("worktree create", refused()), ("terminal create", refused())] {
        let d = Setup::new();
        d.p.write("../notes.md", "Notes");
        d.orca.inject(command, fault, 1);
        let failure =
            d.create(&["--handoff", "../notes.md", "--agent", "codex -x"]).exits(1).json();
        assert_eq!(failure["ok"], false);
        d.assert_untouched();
    }
}

#[test]
fn a_worktree_that_outlasts_orcas_link_gets_its_one_agent() {
    let d = Setup::new();
    d.p.write("../notes.md", "Notes");
    d.orca.inject("worktree create", Fault::Slow, 1);
    assert_eq!(d.create(&["--handoff", "../notes.md"]).exits(0).json()["terminals"], 1);
    assert!(d.told().contains("Fix login"));
    assert_eq!(d.p.read("../handoff"), "Notes");
}

#[test]
fn ctrl_c_takes_back_a_worktree_that_orca_is_still_making() {
    let d = Setup::new();
    d.orca.inject("worktree create", Fault::Slow, 1);
    let args = ["spinoff", "create", "--name=login", "--title=T", "--agent=codex -x"];
    d.orca.inject("terminal create", Fault::Hang, 1);
    let live = d.p.spawn(d.p.command(BIN).args(args));
    d.orca.wait_for_calls("worktree list", 2);
    live.end_with("INT").exits(130);
    assert_eq!(d.orca.calls_of("worktree rm").len(), 1);
    d.assert_untouched();
}

#[test]
fn the_repositorys_one_default_tab_is_not_taken_for_an_empty_shell() {
    let d = Setup::new();
    d.p.write("orca.yaml", "defaultTabs:\n  - command: read never\n").commit("A tab");
    assert_eq!(d.create(&["--agent", "codex -x"]).exits(0).json()["terminals"], 2);
}

#[test]
fn a_name_that_orca_numbers_after_all_is_taken_back() {
    let d = Setup::new();
    d.p.write(d.folder().join("someone-elses"), "");
    d.create(&[]).exits(1).says("found the name login taken");
    d.assert_untouched();
    assert!(d.folder().join("someone-elses").exists());
}

#[test]
fn ctrl_c_leaves_nothing_behind() {
    let d = Setup::new();
    d.orca.inject("terminal create", Fault::Hang, 1);
    let args = ["spinoff", "create", "--name=login", "--title=T", "--agent=codex -x"];
    let live = d.p.spawn(d.p.command(BIN).args(args));
    d.orca.wait_for_calls("terminal create", 1);
    live.end_with("INT").exits(130);
    d.assert_untouched();
}

#[test]
fn an_open_agent_gets_the_task_but_a_shell_or_a_dialog_never_does() {
    let d = Setup::new();
    let give =
        |tab: &str| d.p.flow(&["spinoff", "create", "--title", "Fix login", "--terminal", tab]);
    let shell = d.orca.open_tab(&d.p.dir, "");
    d.orca.wait_for_text("$");
    give(&shell).exits(2).says("shows a shell");
    d.p.program("asks", "echo 'Trust this folder?'; echo '› 1. Trust and continue'; read answer");
    d.orca.open_tab(&d.p.dir, "asks");
    give(&d.orca.wait_for_text("and continue").handle).exits(2).says("trust dialog");
    give("term_gone").exits(2).says("no open terminal");
    assert!(d.orca.calls_of("terminal send").is_empty());

    d.orca.open_tab(&d.p.dir, "helper");
    give(&d.orca.wait_for_text("ready").handle).exits(0);
    assert_eq!(d.told(), "Fix login\n");
}

#[test]
fn on_a_paired_orca_the_handoff_travels_by_the_remote_and_the_code_stays_secret() {
    let later = || OrcaSettings { later: true, ..OrcaSettings::default() };
    let (mut local, remote_machine) = (Setup::with(later()), Setup::with(later()));
    let remote = local.publish();
    remote_machine.track(&remote);
    local.orca.pair("s3cret", &remote_machine.orca);
    local.p.set_env("ORCA_PAIRING_CODE", "s3cret").write("../notes.md", "From afar");

    local.create(&["--handoff", "../notes.md"]).exits(0).never_says("s3cret");
    assert!(remote_machine.told().contains("Fix login"));
    assert_eq!(remote_machine.p.read("../handoff"), "From afar");
    assert!(!local.p.git(&["ls-remote", "origin"]).contains("handoff"));
    assert!(!format!("{:?}", local.orca.calls()).contains("s3cret"));
    local.assert_untouched();

    local.remove(&[]).exits(2).says("another machine");
    local.remove(&["--force"]).exits(0).says("may remain");
    assert!(!remote_machine.folder().exists());
}

#[test]
fn removal_keeps_work_that_exists_nowhere_else() {
    let d = Setup::new();
    d.publish();
    d.create(&[]).exits(0);
    d.p.write(d.folder().join("fix.txt"), "A fix");
    d.remove(&[]).exits(2).says("uncommitted changes (fix.txt)");
    d.git_there(&["add", "."]);
    d.git_there(&["commit", "-qm", "Fix"]);
    d.remove(&[]).exits(2).says("1 commit neither pushed nor merged");
    d.git_there(&["push", "-q", "origin", "login"]);
    d.remove(&["--delete-remote-branch"]).exits(2).says("neither pushed nor merged");
    d.remove(&["--dry-run"]).exits(0);
    assert!(d.folder().exists());

    d.remove(&[]).exits(0);
    d.assert_untouched();
    assert!(d.p.git(&["ls-remote", "origin"]).contains("login"));
    d.remove(&[]).exits(2).says("no worktree");
}

#[test]
fn a_forced_removal_names_what_it_overrode_and_the_commit_to_get_it_back() {
    let d = Setup::new();
    d.publish();
    d.create(&[]).exits(0);
    d.git_there(&["commit", "-qm", "Fix", "--allow-empty"]);
    d.git_there(&["push", "-q", "origin", "login"]);
    let head = d.git_there(&["rev-parse", "HEAD"]);

    let removed =
        d.remove(&["--force", "--delete-remote-branch"]).exits(0).says("warning: it has 1 commit");
    assert_eq!(removed.json()["head"], head);
    assert!(!d.p.git(&["ls-remote", "origin"]).contains("login"));
    d.assert_untouched();
}

#[test]
fn a_branch_that_the_agent_switched_to_is_not_deleted() {
    let d = Setup::new();
    d.publish();
    d.create(&[]).exits(0);
    d.git_there(&["checkout", "-q", "-b", "release"]);
    d.git_there(&["commit", "-qm", "Fix", "--allow-empty"]);
    d.git_there(&["push", "-q", "origin", "release"]);
    d.remove(&["--force", "--delete-remote-branch"]).exits(0).says("not on its own branch");
    assert!(d.p.git(&["branch"]).contains("release"));
    assert!(d.p.git(&["ls-remote", "origin"]).contains("release"));
}

#[test]
fn commits_on_a_detached_head_are_guarded_too() {
    let d = Setup::new();
    d.create(&[]).exits(0);
    d.git_there(&["checkout", "-q", "--detach"]);
    d.git_there(&["commit", "-qm", "Fix", "--allow-empty"]);
    d.remove(&[]).exits(2).says("1 commit neither pushed nor merged");
}

#[test]
fn links_are_made_and_removed_without_touching_what_they_lead_to() {
    let d = Setup::new();
    d.p.write("secrets/key", "k");
    d.create(&["--link", "secrets/"]).exits(0);
    assert_eq!(d.p.read(d.folder().join("secrets/key")), "k");
    d.remove(&[]).exits(0);
    assert_eq!(d.p.read("secrets/key"), "k");
}

#[test]
fn a_worktree_with_a_live_run_is_kept() {
    let mut d = Setup::new();
    d.p.stub("hold work; report").pipeline("", &[("work", "")]).commit("A pipeline");
    d.create(&[]).exits(0);
    let main = std::mem::replace(&mut d.p.dir, d.p.root.join("home/orca/workspaces/repo/login"));
    let run = d.p.start(&[]);
    d.p.held_at("work");
    d.p.dir = main;
    d.remove(&[]).exits(2).says("is working in it");
    d.p.release("work");
    run.finish().exits(0);
}

#[test]
fn a_remote_branch_with_somebody_elses_commits_is_not_deleted() {
    let d = Setup::new();
    d.publish();
    d.create(&[]).exits(0);
    let theirs = d.p.git(&["commit-tree", "-p", "login", "-m", "Theirs", "login^{tree}"]);
    d.p.git(&["push", "-q", "origin", &format!("{theirs}:refs/heads/login")]);
    d.remove(&["--delete-remote-branch"]).exits(2).says("has commits that it lacks");
    assert!(d.p.git(&["ls-remote", "origin"]).contains(&theirs));
}
