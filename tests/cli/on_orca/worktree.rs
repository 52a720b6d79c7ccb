//! Finding Orca, and the worktree to run in.

use super::OrcaProject;
use crate::support::{Fault, Project};

const WHERE: &str = r#"log "in ${PWD##*/}"; finish"#;

fn headless(top: &str) -> OrcaProject {
    let project = OrcaProject::new(WHERE);
    project.pipeline(top, &[("work", "agent: 'claude'")]);
    project
}

#[test]
fn a_main_checkout_needs_consent_to_a_new_worktree() {
    let project = headless("");
    project.flow(&["Go"]).exits(2).says("--create-worktree").says("autoCreateWorktree");
    assert!(project.orca.calls_of("create").is_empty());
}

#[test]
fn the_config_can_consent_and_a_lost_reply_makes_no_second_worktree() {
    let project = headless("defaults: { autoCreateWorktree: true }");
    project.orca.inject("worktree create", Fault::LostReply, 1);
    project.flow(&["Go"]).exits(0);
    let [create] = &project.orca.calls_of("worktree create")[..] else { panic!("one is wanted") };
    assert_eq!(create.flags["base-branch"], project.git(&["rev-parse", "HEAD"]));
    assert_eq!(project.log()[1], format!("in {}", create.flags["name"]));
}

#[test]
fn a_worktree_that_outlasts_orcas_link_is_awaited_with_its_setup() {
    let project = OrcaProject::new("[ -e installed ] && finish");
    project.pipeline("", &[("work", "agent: 'claude'")]);
    project.write("orca.yaml", "scripts:\n  setup: sleep 0.3; touch installed\n").commit("Set up");
    project.orca.inject("worktree create", Fault::Slow, 1);
    project.flow(&["--create-worktree", "Go"]).exits(0);
    assert_eq!(project.orca.calls_of("worktree create").len(), 1);
}

#[test]
fn a_worktree_that_orca_has_not_found_yet_is_waited_for() {
    let project = headless("");
    project.orca.inject("worktree show", Fault::Error("selector_not_found".into()), 3);
    project.run(&[]).exits(0).says("Waiting for Orca to find this worktree");
}

#[test]
fn a_failed_setup_starts_no_agent() {
    let project = headless("");
    project.write("orca.yaml", "scripts:\n  setup: echo no network; exit 3\n").commit("Set up");
    let ran =
        project.flow(&["--create-worktree", "Go"]).exits(1).says("no network").says("by hand");
    let (_, removal) = ran.stderr.split_once("To remove that worktree: ").unwrap();
    assert!(project.command("sh").args(["-c", removal]).output().unwrap().status.success());
    assert_eq!(project.git(&["worktree", "list"]).lines().count(), 1);
    assert_eq!(project.log(), [""; 0]);
}

#[test]
fn a_pin_takes_gits_names_and_orcas_and_a_bad_one_lists_the_choices() {
    let project = headless("");
    project.git(&["worktree", "add", "-q", "../by-hand"]);
    let id = format!(
        "id:{}",
        project.orca.worktree(&project.root.join("by-hand"))["id"].as_str().unwrap()
    );
    for pin in ["name:by-hand", &id] {
        project.flow(&["--new", "--worktree", pin, "Go"]).exits(0);
    }
    assert_eq!(project.log(), ["work 1", "in by-hand", "work 1", "in by-hand"]);
    assert!(project.orca.tabs().iter().all(|tab| tab.dir.ends_with("by-hand")));
    project.flow(&["--worktree", "name:nowhere", "Go"]).exits(2).says("nowhere").says("by-hand");
}

#[test]
fn an_orca_that_is_down_is_an_error_and_never_a_switch() {
    let project = headless("");
    project.orca.go_down();
    project.run(&[]).exits(2).says("not running").says("--runtime local");
    assert_eq!(project.log(), [""; 0]);
    project.run(&["--runtime", "local"]).exits(0);
}

#[test]
fn the_screen_reader_of_the_same_name_is_never_started() {
    let project = Project::new();
    project.program("orca", "# The GNOME screen reader.\ntouch \"$SCRATCH/spoke\"");
    project.pipeline("", &[("work", "")]).stub("pass");
    project.flow(&["--worktree", ".", "Go"]).exits(0);
    project.flow(&["--runtime", "orca", "--worktree", ".", "Go"]).exits(2).says("was not found");
    assert!(!project.root.join("spoke").exists());
}
