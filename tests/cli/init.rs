//! `orca-flow init`.

use std::os::unix::fs::PermissionsExt;

use orca_flow::config;
use orca_flow::model::plan::Overrides;

use crate::support::Project;

const CONFIG: &str = ".orca/flow.config.json";

fn first_step(project: &Project, choice: Option<&str>) -> String {
    let loaded = config::load(choice, &project.dir, &Overrides::default()).unwrap();
    assert!(loaded.warnings.is_empty() && loaded.plan.source.path.is_some(), "{loaded:?}");
    loaded.plan.steps[0].id.to_string()
}

#[test]
fn a_fresh_project_gets_a_config_and_secrets_stay_out_of_git() {
    let project = Project::new();
    project.flow(&["init"]).exits(0).says("Quick Command");
    let files = "?? .gitignore\n?? .orca/flow.config.json\n?? .orca/flow.schema.json\n?? orca.yaml";
    assert_eq!(project.git(&["status", "--porcelain", "-uall"]), files);
    let notify = project.path(".orca/notify.json").metadata().unwrap();
    assert_eq!(notify.permissions().mode() & 0o077, 0);
    assert_eq!(first_step(&project, None), "grill");
}

#[test]
fn every_built_in_can_be_a_projects_default_and_points_at_the_schema() {
    for name in config::builtin::names() {
        let project = Project::without_git();
        project.flow(&["init", name]).exits(0).never_says("--config");
        first_step(&project, None);
        assert!(project.read(CONFIG).contains(r#""$schema": "./flow.schema.json""#), "{name}");
    }
}

#[test]
fn a_second_pipeline_goes_by_its_name_and_a_repeat_changes_nothing() {
    let project = Project::new();
    project.flow(&["init", "cr"]).exits(0);
    project.flow(&["init", "fixbug"]).exits(0).says("orca-flow --config fixbug");
    project.commit("Set up");
    project.flow(&["init", "cr"]).exits(0).never_says("created");
    assert_eq!(project.git(&["status", "--porcelain"]), "");
    assert_eq!(first_step(&project, None), "impact-analysis");
    assert_eq!(first_step(&project, Some("fixbug")), "root-cause");
}

#[test]
fn the_users_files_stay_and_force_keeps_a_copy_of_each_config() {
    let project = Project::new();
    project.config("first").write("orca.yaml", "mine").write(".orca/notify.json", "secret");
    project.flow(&["init"]).exits(0).says("--force");
    assert_eq!(project.read(CONFIG), "first");
    project.flow(&["init", "--force"]).exits(0).says("flow.config.json.bak");
    project.config("second").flow(&["init", "--force"]).exits(0);
    let names = [
        ".orca/flow.config.json.bak",
        ".orca/flow.config.json.2.bak",
        "orca.yaml",
        ".orca/notify.json",
    ];
    assert_eq!(names.map(|name| project.read(name)), ["first", "second", "mine", "secret"]);
    assert_eq!(first_step(&project, None), "grill");
}

#[test]
fn ignore_lines_join_the_top_file_in_its_own_style() {
    let mut project = Project::new();
    project.write(".gitignore", "/.orca/artifacts\r\ntarget").write("sub/file", "");
    project.dir.push("sub");
    project.flow(&["init"]).exits(0);
    assert_eq!(
        project.read("../.gitignore"),
        "/.orca/artifacts\r\ntarget\r\n.orca/notify.json\r\n"
    );
}

#[test]
fn the_home_folder_and_unknown_pipelines_are_refused() {
    let mut project = Project::without_git();
    project.flow(&["init", "fixbugs"]).exits(2).says("fixbug");
    project.dir = project.root.join("home");
    project.flow(&["init"]).exits(2).says("belongs to Orca");
    assert!(!project.path(".orca").exists());
}

#[test]
fn a_notify_file_that_git_already_tracks_is_named_with_the_way_out() {
    let project = Project::new();
    project.write(".orca/notify.json", "{}").commit("Install the kit");
    project.flow(&["init"]).exits(0).says("git rm --cached .orca/notify.json");
    project.git(&["rm", "-q", "--cached", ".orca/notify.json"]);
    project.flow(&["init"]).exits(0).never_says("warning");
}
