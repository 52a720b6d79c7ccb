//! Steps that run a command.

use crate::support::{BIN, Project};

#[test]
fn its_output_is_its_artifact_unless_it_writes_one() {
    let project = Project::new();
    let own = "run: 'echo noise; echo mine > $ORCA_FLOW_OUT'";
    project.pipeline(
        "",
        &[
            ("a", "run: 'echo out; echo err > /dev/stderr'"),
            ("b", own),
            ("c", "run: 'true', reads: ['a']"),
        ],
    );
    project.run(&[]).exits(0).never_says(": err");
    assert_eq!(project.read(".orca/artifacts/A.md"), "out\nerr\n");
    assert_eq!(project.read(".orca/artifacts/B.md"), "mine\n");
}

#[test]
fn an_array_gets_placeholders_as_whole_arguments_and_a_string_gets_nothing() {
    let project = Project::new();
    let objective = "- say \"$(touch pwned)\" {out}\nand 'more'";
    project.pipeline(
        "",
        &[("a", "run: ['printf', '<%s>', '{objective}', '{out}']"), ("b", "run: 'echo {out}'")],
    );
    project.flow(&["--worktree", ".", objective]).exits(0);
    assert_eq!(
        project.read(".orca/artifacts/A.md"),
        format!("<{objective}><.orca/artifacts/A.md>")
    );
    assert_eq!(project.read(".orca/artifacts/B.md"), "{out}\n");
    assert!(!project.path("pwned").exists());
}

#[test]
fn a_worker_gets_its_variables_and_this_binary_first_on_its_path() {
    let project = Project::new();
    let show = r#"run: 'echo $ORCA_FLOW_STEP $ORCA_FLOW_ATTEMPT $ORCA_FLOW_ARTIFACTS; cat $ORCA_FLOW_OBJECTIVE_FILE; echo; orca-flow --version'"#;
    project.pipeline("", &[("a", show)]).program("orca-flow", "echo an impostor").run(&[]).exits(0);
    let (artifacts, version) = (project.path(".orca/artifacts"), env!("CARGO_PKG_VERSION"));
    assert_eq!(
        project.read(".orca/artifacts/A.md"),
        format!("a 1 {}\nBuild it\norca-flow {version}\n", artifacts.display())
    );
}

#[test]
fn no_worker_gets_a_pairing_code() {
    let mut project = Project::new();
    project.set_env("ORCA_PAIRING_CODE", "TOPSECRET").set_env("ORCA_REMOTE_PAIRING", "TOPSECRET");
    project.pipeline("", &[("a", "run: 'env'")]).run(&[]).exits(0);
    let env = project.read(".orca/artifacts/A.md");
    assert!(env.contains("ORCA_FLOW_STEP=a") && !env.contains("TOPSECRET"), "{env}");
}

#[test]
fn a_failing_status_follows_the_fix_round_and_a_missing_program_does_not() {
    let project = Project::new();
    project.stub("echo x >> count; report");
    project.pipeline(
        "",
        &[("code", ""), ("test", "run: 'test $(wc -l < count) = 2', onFailGoto: 'code'")],
    );
    project.run(&[]).exits(0);
    project.pipeline("", &[("code", ""), ("test", "run: ['no-such-tool'], onFailGoto: 'code'")]);
    project.run(&[]).exits(1).says("no-such-tool was not found");
    assert_eq!(project.log(), ["code 1", "code 2", "code 1"]);
}

#[test]
fn status_75_pauses_for_a_person_and_resume_runs_it_again() {
    let project = Project::new();
    project.pipeline(
        "",
        &[("a", "run: 'test -e $SCRATCH/token || { echo run: gh auth login; exit 75; }'")],
    );
    project.run(&[]).exits(3).says("run: gh auth login");
    project.write(project.root.join("token"), "").flow(&["resume"]).exits(0);
}

#[test]
fn the_demo_fixes_a_real_test_failure_with_only_git() {
    let project = Project::without_git();
    std::fs::remove_file(project.root.join("home/.gitconfig")).unwrap();
    let ran = project.flow(&["demo"]).exits(0).says("no model is involved");
    ran.says(r#"gives "hello-world-""#).says("fix round 1").says("5 of 5 steps passed");
    assert_eq!(std::fs::read_dir(&project.dir).unwrap().count(), 0);
}

#[test]
fn a_closed_stdout_does_not_stop_a_run() {
    let project = Project::new();
    project.pipeline("", &[("a", "run: 'touch ran'")]);
    for args in [
        &["--worktree", ".", "--json", "go on"][..],
        &["--dry-run"],
        &["runs"],
        &["completions", "bash"],
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let status = project
            .command(BIN)
            .args(args)
            .stderr(writer.try_clone().unwrap())
            .stdout(writer)
            .status();
        assert_eq!(status.unwrap().code(), Some(0), "{args:?}");
    }
    assert!(project.path("ran").exists());
}
