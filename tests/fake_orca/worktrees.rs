//! The `repo` and `worktree` commands, on real git repositories.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::state::{Answer, Call, Failure, State, uuid};
use crate::terminals;

/// The command line that `--agent` starts for each agent. The prompt is added at the end.
const AGENTS: [(&str, &str); 4] = [
    ("claude", "claude --dangerously-skip-permissions"),
    ("codex", "codex --dangerously-bypass-approvals-and-sandbox"),
    ("gemini", "gemini --yolo --prompt-interactive"),
    ("opencode", "opencode --prompt"),
];

#[derive(Clone)]
pub struct Repo {
    id: String,
    path: PathBuf,
}

/// The facts about a worktree that Orca stores outside git.
#[derive(Clone, Default)]
pub struct Notes {
    made_by_orca: bool,
    label: Option<String>,
    comment: Option<String>,
    status: Option<String>,
    parent: Option<String>,
}

pub struct Worktree {
    repo: Repo,
    pub path: PathBuf,
    head: String,
    branch: String,
    notes: Notes,
}

impl Repo {
    fn row(&self) -> Value {
        let mut row =
            json!({ "id": self.id, "path": self.path, "displayName": name_of(&self.path) });
        if let Ok(url) = git(&self.path, &["config", "remote.origin.url"]) {
            row["gitRemoteIdentity"] = json!({ "remoteName": "origin", "remoteUrl": url });
        }
        row
    }

    fn has(&self, reference: &str) -> bool {
        git(&self.path, &["rev-parse", "--verify", "-q", reference]).is_ok()
    }
}

impl Worktree {
    pub fn id(&self) -> String {
        format!("{}::{}", self.repo.id, self.path.display())
    }

    fn is_main(&self) -> bool {
        self.path == self.repo.path
    }

    /// Orca does not list a worktree that plain git made. A selector can still find it.
    fn is_listed(&self) -> bool {
        self.is_main() || self.notes.made_by_orca
    }

    fn short_branch(&self) -> &str {
        self.branch.trim_start_matches("refs/heads/")
    }

    fn label(&self) -> &str {
        self.notes.label.as_deref().unwrap_or(self.short_branch())
    }

    fn row(&self) -> Value {
        json!({
            "id": self.id(),
            "repoId": self.repo.id,
            "hostId": "local",
            "path": self.path,
            "head": self.head,
            "branch": self.branch,
            "isMainWorktree": self.is_main(),
            "displayName": self.label(),
            "comment": self.notes.comment.as_deref().unwrap_or_default(),
            "workspaceStatus": self.notes.status.as_deref().unwrap_or("in-progress"),
            "parentWorktreeId": self.notes.parent,
        })
    }
}

fn git(dir: &Path, args: &[&str]) -> Result<String, Failure> {
    let output = Command::new("git").arg("-C").arg(dir).args(args).output().unwrap();
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        return Err(Failure::other(format!("Command failed: git {}\n{said}", args.join(" "))));
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim_end().to_owned())
}

fn name_of(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

fn all(state: &State) -> Vec<Worktree> {
    let mut found = Vec::new();
    for repo in &state.repos {
        let listing =
            git(&repo.path, &["worktree", "list", "--porcelain", "-z"]).unwrap_or_default();
        for entry in listing.split_terminator("\0\0") {
            let field = |name| entry.split('\0').find_map(|line| line.strip_prefix(name));
            let [path, head, branch] =
                ["worktree ", "HEAD ", "branch "].map(|name| field(name).unwrap_or("").to_owned());
            let notes = state.notes.get(Path::new(&path)).cloned().unwrap_or_default();
            found.push(Worktree { repo: repo.clone(), path: path.into(), head, branch, notes });
        }
    }
    found
}

pub fn select(state: &State, call: &Call, selector: Option<&str>) -> Result<Worktree, Failure> {
    let named = selector.and_then(|selector| selector.split_once(':'));
    let matching = all(state).into_iter().filter(|worktree| match named {
        Some(("id", id)) => worktree.id() == id,
        Some(("path", path)) => worktree.path == Path::new(path),
        Some(("name", name)) => worktree.label() == name,
        Some(("branch", branch)) => worktree.short_branch() == branch || worktree.branch == branch,
        _ if matches!(selector, None | Some("active" | "current")) => {
            worktree.is_listed() && call.caller.dir.starts_with(&worktree.path)
        }
        _ => false,
    });
    let innermost = matching.max_by_key(|worktree| worktree.path.as_os_str().len());
    innermost.ok_or_else(|| Failure::bare("selector_not_found"))
}

fn select_repo(state: &State, selector: &str) -> Result<Repo, Failure> {
    let found = state.repos.iter().find(|repo| match selector.split_once(':') {
        Some(("id", id)) => repo.id == id,
        Some(("path", path)) => repo.path == Path::new(path),
        Some(("name", name)) => name_of(&repo.path) == name,
        _ => false,
    });
    found.cloned().ok_or_else(|| Failure::bare("repo_not_found"))
}

/// Returns a listing with no more rows than the call's `--limit`.
pub fn page(name: &str, mut rows: Vec<Value>, call: &Call) -> Value {
    let total = rows.len();
    rows.truncate(call.args.number("limit").unwrap_or(200));
    json!({ "totalCount": total, "truncated": rows.len() < total, name: rows })
}

pub fn register(state: &mut State, path: &Path) -> Result<Repo, Failure> {
    let top = git(path, &["rev-parse", "--show-toplevel"])
        .map_err(|_| Failure::other(format!("Not a valid git repository: {}", path.display())))?;
    select_repo(state, &format!("path:{top}")).or_else(|_| {
        let repo = Repo { id: uuid(), path: top.into() };
        state.repos.push(repo.clone());
        Ok(repo)
    })
}

pub fn repo_add(state: &mut State, call: &Call) -> Answer {
    Ok(json!({ "repo": register(state, &call.caller.dir.join(call.args.need("path")?))?.row() }))
}

pub fn repo_list(state: &mut State, _: &Call) -> Answer {
    Ok(json!({ "repos": state.repos.iter().map(Repo::row).collect::<Vec<_>>() }))
}

pub fn show(state: &mut State, call: &Call) -> Answer {
    Ok(json!({ "worktree": select(state, call, call.args.get("worktree"))?.row() }))
}

pub fn list(state: &mut State, call: &Call) -> Answer {
    let only = call.args.get("repo").map(|selector| select_repo(state, selector)).transpose()?;
    let mut worktrees = all(state);
    worktrees.retain(|w| w.is_listed() && only.as_ref().is_none_or(|repo| repo.id == w.repo.id));
    Ok(page("worktrees", worktrees.iter().map(Worktree::row).collect(), call))
}

pub fn set(state: &mut State, call: &Call) -> Answer {
    let worktree = select(state, call, Some(call.args.need("worktree")?))?;
    let Notes { label, comment, status, .. } =
        state.notes.entry(worktree.path.clone()).or_default();
    for (flag, note) in
        [("display-name", label), ("comment", comment), ("workspace-status", status)]
    {
        *note = call.args.get(flag).map(str::to_owned).or(note.take());
    }
    Ok(json!({ "worktree": select(state, call, Some(&format!("id:{}", worktree.id())))?.row() }))
}

pub fn create(state: &mut State, call: &Call) -> Answer {
    let args = call.args;
    let (repo, wanted) = (select_repo(state, args.need("repo")?)?, args.need("name")?);
    let launch = args.get("agent").map(|agent| launch_command(call, agent)).transpose()?;
    let parent = args.get("parent-worktree").map(|parent| select(state, call, Some(parent)));
    let parent = parent.transpose()?.map(|parent| parent.id());

    let folder = std::env::home_dir().unwrap().join("orca/workspaces").join(name_of(&repo.path));
    let mut names = (1..).map(|n| if n == 1 { wanted.to_owned() } else { format!("{wanted}-{n}") });
    let free =
        |name: &String| !folder.join(name).exists() && !repo.has(&format!("refs/heads/{name}"));
    let name = names.find(free).unwrap();
    let usual =
        || ["origin/HEAD", "origin/main", "main", "master"].into_iter().find(|r| repo.has(r));
    let base = args.get("base-branch").or_else(usual).unwrap_or("HEAD");
    if let Some(branch) = args.get("base-branch").and_then(|base| base.strip_prefix("origin/")) {
        // Orca refreshes a remote base, and uses the old commit if the fetch fails.
        let _ = git(&repo.path, &["fetch", "origin", branch]);
    }
    let path = folder.join(&name);
    git(&repo.path, &["worktree", "add", "--no-track", "-b", &name, path.to_str().unwrap(), base])?;

    let comment = args.get("comment").map(str::to_owned);
    state
        .notes
        .insert(path.clone(), Notes { made_by_orca: true, comment, parent, ..Notes::default() });
    let worktree = select(state, call, Some(&format!("path:{}", path.display())))?;
    let mut result = json!({ "worktree": worktree.row(), "warnings": [] });
    let yaml = fs::read_to_string(worktree.path.join("orca.yaml")).unwrap_or_default();
    let defaults = default_tabs(&yaml);
    if launch.is_some() || defaults.is_empty() {
        let first_tab = terminals::open(state, call.orca, &worktree, None, launch.as_deref(), &[]);
        if launch.is_some() {
            result["startupTerminal"] = json!({ "spawned": true, "handle": first_tab });
            result["agentTerminalHandle"] = json!(first_tab);
        }
    }
    for command in &defaults {
        terminals::open(state, call.orca, &worktree, None, Some(command), &[]);
    }
    if !defaults.is_empty() {
        let tabs: Vec<_> = defaults.iter().map(|command| json!({ "command": command })).collect();
        result["defaultTabs"] = json!({ "tabs": tabs, "runCommands": true });
    }
    if args.get("setup") != Some("skip") {
        start_setup(state, call, &worktree, &yaml)?;
    }
    Ok(result)
}

fn launch_command(call: &Call, agent: &str) -> Result<String, Failure> {
    if call.caller.remote && call.orca.settings.later {
        return Err(Failure::bare("agent_launch_replay_unsupported"));
    }
    let known = AGENTS.iter().find(|(name, _)| *name == agent);
    let (_, command) =
        known.ok_or_else(|| Failure::invalid(format!("Unknown TUI agent {agent}")))?;
    Ok(format!("{command} {}", shlex::try_quote(call.args.get("prompt").unwrap_or("")).unwrap()))
}

/// Types the setup script of `orca.yaml` into a tab of its own, and does not wait for it.
fn start_setup(
    state: &mut State,
    call: &Call,
    worktree: &Worktree,
    yaml: &str,
) -> Result<(), Failure> {
    let Some(script) = setup_script(yaml) else { return Ok(()) };
    let runner = git(&worktree.path, &["rev-parse", "--git-path", "orca/setup-runner.sh"])?;
    fs::create_dir_all(Path::new(&runner).parent().unwrap()).unwrap();
    fs::write(&runner, format!("set -e\n{script}\n")).unwrap();
    let env = [
        ("ORCA_ROOT_PATH", worktree.repo.path.to_str().unwrap()),
        ("ORCA_WORKTREE_PATH", worktree.path.to_str().unwrap()),
        ("ORCA_WORKSPACE_NAME", name_of(&worktree.path)),
    ];
    let command = format!("sh {}", shlex::try_quote(&runner).unwrap());
    terminals::open(state, call.orca, worktree, Some("Setup"), Some(&command), &env);
    Ok(())
}

/// Returns the commands of `defaultTabs`. Each must be written as `- command: ...`.
fn default_tabs(yaml: &str) -> Vec<&str> {
    yaml.lines().filter_map(|line| line.trim().strip_prefix("- command: ")).collect()
}

/// Returns `scripts.setup`. It must be one line without quotes, or a `|` block.
fn setup_script(yaml: &str) -> Option<String> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let mut lines = yaml.lines().skip_while(|line| line.trim_end() != "scripts:");
    let first = lines.find(|line| line.trim_start().starts_with("setup:"))?;
    let value = first.split_once(':')?.1.trim();
    if !value.starts_with('|') {
        return Some(value.to_owned());
    }
    let block = lines.take_while(|line| line.trim().is_empty() || indent(line) > indent(first));
    Some(block.collect::<Vec<_>>().join("\n"))
}

pub fn remove(state: &mut State, call: &Call) -> Answer {
    let worktree = select(state, call, Some(call.args.need("worktree")?))?;
    let (main, path) = (&worktree.repo.path, worktree.path.to_str().unwrap());
    let changes = git(&worktree.path, &["status", "--porcelain"]).unwrap_or_default();
    if !changes.is_empty() && !call.args.has("force") {
        return Err(Failure::other(format!("Failed to delete worktree at {path}. {changes}")));
    }
    git(main, &["worktree", "remove", "--force", path])?;
    for terminal in state.terminals.iter_mut().filter(|terminal| terminal.dir == worktree.path) {
        let _ = terminal.close(true);
    }
    state.notes.remove(&worktree.path);
    let mut result = json!({ "removed": true });
    if git(main, &["branch", "-d", worktree.short_branch()]).is_err() {
        result["preservedBranch"] =
            json!({ "branchName": worktree.short_branch(), "head": worktree.head });
    }
    Ok(result)
}
