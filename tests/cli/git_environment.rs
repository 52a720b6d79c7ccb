//! Git gives a hook variables such as `GIT_DIR`. They must not redirect orca-flow's git commands.

use crate::support::Project;

const CONFIG: &str = r#"{
  mcpServers: { files: { command: "serve" } },
  pipeline: [{ id: "a", agent: "gemini", spec: "Work.", writes: "a.md", mcp: ["files"] }],
}"#;

/// Records how the worktree and the other repository list the settings file during the step.
const AGENT: &str = r#"unset GIT_DIR GIT_INDEX_FILE
for repo in . ../other; do git -C $repo ls-files -t .gemini; done > "$SCRATCH/listed"
yes Done | head -n 50 > "$ORCA_FLOW_OUT""#;

#[test]
fn added_servers_are_hidden_in_the_index_of_the_worktree_and_in_no_other() {
    let mut project = Project::new();
    project.config(CONFIG).program("gemini", AGENT);
    project.write(".gemini/settings.json", "{}").commit("Set up");
    project.git(&["clone", "-q", ".", "../other"]);
    let other = project.root.join("other/.git");
    project.set_env("GIT_DIR", &other).set_env("GIT_INDEX_FILE", other.join("index"));

    project.run(&[]).exits(0);

    let listed = project.read(project.root.join("listed"));
    assert_eq!(listed, "S .gemini/settings.json\nH .gemini/settings.json\n");
}
