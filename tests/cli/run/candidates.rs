//! `candidates`: several workers on one task, of which one is kept.

use crate::support::Project;

/// Agents `one`, `two` and `three` each write their name into `result`.
fn three_candidates(pick: &str) -> Project {
    let project = Project::new();
    for name in ["one", "two", "three"] {
        project.scripted(name, &format!("log {name}; echo {name} > result; report"));
    }
    project.pipeline(
        "",
        &[("code", &format!("agent: ['one', 'two', 'three'], candidates: 3, pick: {{ {pick} }}"))],
    );
    project
}

#[test]
fn a_command_picks_the_first_candidate_that_passes_it_and_the_others_are_kept_as_refs() {
    let project = three_candidates("run: 'grep -q t result'");
    project.run(&[]).exits(0).says("kept candidate 2");
    assert_eq!(project.read("result"), "two\n");
    assert_eq!(project.git(&["worktree", "list"]).lines().count(), 1);
    let refs = project.git(&["for-each-ref", "--format=%(refname)"]);
    let lost = refs.lines().find(|name| name.contains("candidate-3")).unwrap();
    assert_eq!(project.git(&["show", &format!("{lost}:result")]), "three");
}

#[test]
fn a_judge_sees_the_patches_and_must_name_a_candidate_that_passed() {
    let project =
        three_candidates("run: 'grep -q t result', agent: 'stub', spec: 'Pick the longest.'");
    project.stub(r#"if nudged; then echo 'PICK: 3'; else echo 'PICK: 1'; fi > "$OUT""#);
    project.run(&[]).exits(0);
    assert_eq!(project.read("result"), "three\n");
    let prompt = project.prompt("code", 1);
    assert!(prompt.contains("candidate-2.patch") && !prompt.contains("candidate-1"), "{prompt}");
    assert!(project.read(".orca/artifacts/parts/code/candidate-2.patch").contains("+two"));
}

#[test]
fn if_no_candidate_passes_nothing_is_merged() {
    let project = three_candidates("run: 'false'");
    project.run(&[]).exits(1);
    assert!(!project.path("result").exists());
}
