//! Compares streams and logs recorded from the real CLIs with what their model server served.

use std::fs;
use std::path::{Path, PathBuf};

use proptest::prelude::*;
use serde_json::Value;

use super::{TestTurn, read};
use crate::agents::{Stream, Turn};
use crate::model::{Ending, Usage};

const CLIS: [&str; 4] = ["claude", "codex", "gemini", "opencode"];

fn fixtures(cli: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/agents").join(cli)
}

fn expected(cli: &str) -> Value {
    serde_json::from_str(&read(fixtures(cli).join("expected.json"))).unwrap()
}

fn served(recording: &Value) -> Option<Usage> {
    serde_json::from_value(recording["tokens"].clone()).unwrap()
}

fn tokens(turn: &mut Turn) -> Option<Usage> {
    turn.usage().map(|usage| Usage { usd: None, ..usage })
}

fn setup(cli: &str) -> TestTurn {
    let mut setup = TestTurn::new(cli);
    setup.request.cwd = expected(cli)["cwd"].as_str().unwrap().into();
    setup
}

/// Feeds a recording to `turn`, and returns the activity that the recording showed.
fn play(turn: &mut Turn, cli: &str, name: &str) -> Vec<String> {
    let recording = &expected(cli)["streams"][name];
    let mut shown = Vec::new();
    for (stream, key) in [(Stream::Stderr, "stderr"), (Stream::Stdout, "stdout")] {
        let text = recording[key].as_str().map(|file| read(fixtures(cli).join(file)));
        shown.extend(text.unwrap_or_default().lines().filter_map(|line| turn.feed(stream, line)));
    }
    shown
}

fn ending(cli: &str, name: &str) -> Ending {
    let mut turn = setup(cli).begin().1;
    play(&mut turn, cli, name);
    turn.finish(expected(cli)["streams"][name]["exit"].as_i64().map(|code| code as i32))
}

/// Copies recorded logs to the temporary home, each file up to the first line that contains `cut`.
fn install_logs(setup: &TestTurn, cli: &str, name: &str, cut: Option<&str>) {
    let (from, home) = (fixtures(cli).join(name), setup.root.path().join("home"));
    if cli == "opencode" {
        return install_rows(&from, &home.join(".local/share/opencode"));
    }
    for file in walkdir::WalkDir::new(&from).into_iter().flatten().filter(|f| f.path().is_file()) {
        let to = home.join(format!(".{cli}")).join(file.path().strip_prefix(&from).unwrap());
        let text = read(file.path());
        let lines = text.split_inclusive('\n');
        fs::create_dir_all(to.parent().unwrap()).unwrap();
        let kept = lines.take_while(|line| cut.is_none_or(|cut| !line.contains(cut)));
        fs::write(to, kept.collect::<String>()).unwrap();
    }
}

fn install_rows(from: &Path, folder: &Path) {
    fs::create_dir_all(folder).unwrap();
    let database = rusqlite::Connection::open(folder.join("opencode.db")).unwrap();
    let schema = read(fixtures("opencode").join("session-log/schema.sql"));
    database.execute_batch(&format!("PRAGMA foreign_keys = OFF; {schema}")).unwrap();
    let rows: Value = serde_json::from_str(&read(from.join("rows.json"))).unwrap();
    for table in ["session", "part"] {
        let columns = rows[table][0].as_object().unwrap().keys();
        let columns: Vec<&str> = columns.map(String::as_str).collect();
        let values: Vec<_> = columns.iter().map(|column| format!("value ->> '{column}'")).collect();
        let (columns, values) = (columns.join(","), values.join(","));
        let insert = format!("INSERT INTO {table} ({columns}) SELECT {values} FROM json_each(?1)");
        database.execute(&insert, [rows[table].to_string()]).unwrap();
    }
}

#[test]
fn a_stream_gives_the_served_total_or_says_that_it_does_not_know() {
    // These streams hold no count, and no log was recorded with them.
    let silent = ["claude sigterm", "codex sigterm", "codex error-midway", "gemini sigterm"];
    // These need their logs, which the tests below add.
    let partial = ["codex resume", "codex subagent", "opencode subagent"];
    for cli in CLIS {
        for (name, recording) in expected(cli)["streams"].as_object().unwrap() {
            let mut turn = setup(cli).begin().1;
            play(&mut turn, cli, name);
            let (case, spent) = (format!("{cli} {name}"), tokens(&mut turn));
            if silent.contains(&&*case) {
                assert_eq!(spent, None, "{case}");
            } else if !partial.contains(&&*case) {
                assert_eq!(Some(spent.unwrap_or_default()), served(recording), "{case}");
            }
        }
    }
}

#[test]
fn subagents_count_once_from_stream_and_logs_together() {
    for cli in CLIS {
        let setup = setup(cli);
        let mut turn = setup.begin().1;
        play(&mut turn, cli, "subagent");
        install_logs(&setup, cli, "session-log-subagent", None);
        let total = served(&expected(cli)["streams"]["subagent"]);
        assert_eq!([tokens(&mut turn), tokens(&mut turn)], [total, total], "{cli}");
    }
}

#[test]
fn the_logs_alone_give_the_served_total() {
    for cli in CLIS {
        for (log, recording) in expected(cli)["logs"].as_object().unwrap() {
            let mut first = setup(cli).begin().1;
            play(&mut first, cli, recording["covers"][0].as_str().unwrap());
            let mut setup = setup(cli);
            setup.request.resume = first.session().map(String::from);
            let home = setup.env.insert("HOME".into(), "/nowhere".into()).unwrap();
            setup.env.insert("ORCA_FLOW_USAGE_HOME".into(), home);
            let mut turn = setup.begin().1;
            assert_eq!(turn.usage(), None, "{cli} {log}");
            install_logs(&setup, cli, log, None);
            assert_eq!(tokens(&mut turn), served(recording), "{cli} {log}");
        }
    }
}

#[test]
fn a_resumed_turn_counts_only_its_own_tokens() {
    for cli in CLIS {
        let recording = &expected(cli)["streams"]["resume"];
        let mut setup = setup(cli);
        setup.request.resume = recording["session_id"].as_str().map(String::from);
        install_logs(&setup, cli, "session-log", Some("Follow-up"));
        let mut turn = setup.begin().1;
        if cli != "opencode" {
            install_logs(&setup, cli, "session-log", None);
            assert_eq!(tokens(&mut turn), served(recording), "{cli}, from its log");
        }
        play(&mut turn, cli, "resume");
        assert_eq!(tokens(&mut turn), served(recording), "{cli}");
    }
}

#[test]
fn the_logs_tell_what_an_agent_did_last_and_tell_it_once() {
    for cli in CLIS {
        let mut setup = setup(cli);
        let session = &expected(cli)["streams"]["resume"]["session_id"];
        setup.request.resume = session.as_str().map(String::from);
        let news = |turn: &mut Turn| turn.usage().and(turn.logged_activity());
        let mut turn = setup.begin().1;
        if cli != "opencode" {
            install_logs(&setup, cli, "session-log", Some("All done."));
            assert!(news(&mut turn).unwrap().contains(" hello.txt"), "{cli}");
        }
        install_logs(&setup, cli, "session-log", None);
        assert_eq!(news(&mut turn).as_deref(), Some("Report written."), "{cli}");
        assert_eq!(news(&mut turn), None, "{cli}");
        assert_eq!(setup.begin().1.logged_activity(), None, "{cli}, resumed");
    }
}

#[test]
fn dollars_are_the_agents_own_figure() {
    for (cli, usd) in CLIS.into_iter().zip([Some(5_000), None, None, Some(8_250)]) {
        let mut turn = setup(cli).begin().1;
        play(&mut turn, cli, "success");
        assert_eq!(turn.usage().unwrap().usd.map(|usd| (usd * 1e6).round() as u32), usd, "{cli}");
    }
}

#[test]
fn a_good_turn_shows_its_work_and_its_conversation() {
    for cli in CLIS {
        let mut turn = setup(cli).begin().1;
        let shown = play(&mut turn, cli, "success");
        assert!(matches!(&shown[..], [_, tool, _] if tool.ends_with(" hello.txt")), "{shown:?}");
        assert_eq!(shown[2], "All done.");
        assert_eq!(turn.session(), expected(cli)["streams"]["success"]["session_id"].as_str());
        assert_eq!(turn.finish(Some(0)), Ending::Finished);
    }
}

#[test]
fn every_recorded_ending_is_told_apart() {
    for cli in CLIS {
        for name in expected(cli)["streams"].as_object().unwrap().keys() {
            let ending = ending(cli, name);
            let right = match (cli, &**name) {
                (_, "401" | "not-logged-in") | ("opencode", "error-midway") => {
                    matches!(&ending, Ending::LoggedOut { fix, .. } if fix.starts_with(cli))
                }
                (_, "429" | "usage-limit" | "error-midway") => {
                    matches!(ending, Ending::Limited { .. })
                }
                (_, "sigterm" | "budget" | "root-refusal" | "untrusted") => {
                    matches!(ending, Ending::Crashed(_))
                }
                _ => ending == Ending::Finished,
            };
            assert!(right, "{cli} {name}: {ending:?}");
        }
    }
}

#[test]
fn a_limit_carries_its_reset_time() {
    let until = |cli, name| match ending(cli, name) {
        Ending::Limited { until, .. } => until,
        other => panic!("{other:?}"),
    };
    assert_eq!(until("claude", "usage-limit"), Some(1_798_920_000_000));
    assert!(until("codex", "usage-limit").is_some());
    assert!(until("opencode", "429").is_some());
    assert_eq!(until("gemini", "usage-limit"), None);
}

#[test]
fn long_retries_are_a_failure_but_a_short_one_is_not() {
    for (name, harmless_lines) in [("401", 2), ("429", 6)] {
        let text = read(fixtures("claude").join(format!("{name}.jsonl")));
        let mut turn = setup("claude").begin().1;
        for line in text.lines().take(harmless_lines) {
            turn.feed(Stream::Stdout, line);
        }
        assert_eq!(turn.lasting_failure(), None, "{name}");
        for line in text.lines().skip(harmless_lines).take(4) {
            turn.feed(Stream::Stdout, line);
        }
        assert!(turn.lasting_failure().is_some(), "{name}");
        play(&mut turn, "claude", "success");
        assert_eq!((turn.lasting_failure(), turn.finish(Some(0))), (None, Ending::Finished));
    }
    let mut turn = setup("gemini").begin().1;
    play(&mut turn, "gemini", "429");
    assert!(matches!(turn.lasting_failure(), Some(Ending::Limited { until: Some(_), .. })));
}

proptest! {
    #![proptest_config(crate::seeded(64))]

    #[test]
    fn a_damaged_stream_never_turns_a_failure_into_a_success(
        cli in prop::sample::select(&CLIS[..]),
        at in any::<prop::sample::Index>(),
        junk in r#"(\PC{0,9}|99999999999999999999|null|[{}\[\]",:])"#,
    ) {
        let mut text = read(fixtures(cli).join("error-midway.jsonl"));
        text.insert_str(text.floor_char_boundary(at.index(text.len())), &junk);
        let mut turn = TestTurn::new(cli).begin().1;
        for shown in text.lines().filter_map(|line| turn.feed(Stream::Stdout, line)) {
            prop_assert!(shown.chars().count() <= 200 && !shown.contains(char::is_control));
        }
        prop_assert_ne!(turn.finish(Some(1)), Ending::Finished);
    }
}
