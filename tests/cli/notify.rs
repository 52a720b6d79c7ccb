//! Notifications, received by a webhook on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{self, Receiver};
use std::thread;

use serde_json::{Value, json};

use crate::status::RATE_LIMITED;
use crate::support::{Project, Ran, eventually, in_parallel};

const TWO_STEPS: &str =
    r#"{ pipeline: [{ id: "one", run: "echo 1" }, { id: "two", run: "echo 2" }] }"#;
const ONE_STEP: &str = r#"{ pipeline: [{ id: "one", run: "echo 1" }] }"#;

#[derive(Clone, Copy)]
enum Reply {
    /// A status, perhaps with headers after it, and a body.
    With(&'static str, &'static str),
    HangUp,
    Never,
}
const OK: Reply = Reply::With("200 OK", "ok");

struct Webhook {
    url: String,
    /// Each request's head and body.
    posts: Receiver<(String, Value)>,
}

impl Webhook {
    /// It gives these replies in turn, and the last one from then on.
    fn start(replies: &'static [Reply]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/s3cret", listener.local_addr().unwrap());
        let (received, posts) = mpsc::channel();
        thread::spawn(move || {
            let mut waiting = Vec::new();
            for (turn, mut client) in listener.incoming().flatten().enumerate() {
                let _ = received.send(request(&client));
                match replies[turn.min(replies.len() - 1)] {
                    Reply::With(status, body) => drop(write!(
                        client,
                        "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
                        body.len()
                    )),
                    Reply::HangUp => {}
                    Reply::Never => waiting.push(client),
                }
            }
        });
        Self { url, posts }
    }

    /// A project with this config, whose notify.json has these fields and points here.
    fn project(&self, config: &str, mut fields: Value) -> Project {
        let mut project = Project::new();
        fields["url"] = "${env:HOOK}".into();
        project
            .set_env("HOOK", &self.url)
            .config(config)
            .write(".orca/notify.json", fields.to_string());
        project
    }

    fn bodies(&self) -> Vec<Value> {
        self.posts.try_iter().map(|(_, body)| body).collect()
    }

    fn texts(&self) -> Vec<String> {
        self.bodies().iter().map(|body| body["text"].as_str().unwrap().to_owned()).collect()
    }
}

fn request(client: &TcpStream) -> (String, Value) {
    let (mut reader, mut head) = (BufReader::new(client), String::new());
    while reader.read_line(&mut head).unwrap() > 2 {}
    let head = head.to_lowercase();
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let body = serde_json::from_reader(reader.take(length.unwrap())).unwrap();
    (head, body)
}

fn run(project: &Project, objective: &str) -> Ran {
    project.flow(&["--worktree", ".", objective])
}

#[test]
fn slack_hears_of_each_step_and_the_end_in_order_but_not_of_a_dry_run() {
    let hook = Webhook::start(&[OK]);
    let project = hook.project(TWO_STEPS, json!({ "provider": "slack" }));
    project.flow(&["--dry-run"]).exits(0).says("slack").never_says("s3cret");
    run(&project, "Count to two").exits(0).never_says("warning");
    let [one, two, end] = &hook.texts()[..] else { panic!("three posts") };
    assert!(one.contains("(one): SUCCEEDED") && two.contains("(two): SUCCEEDED"), "{one}{two}");
    assert!(end.contains("SUCCEEDED") && end.contains("Count to two"), "{end}");
}

#[test]
fn an_objective_pings_nobody() {
    let hook = Webhook::start(&[OK]);
    let project = hook.project(ONE_STEP, json!({ "provider": "slack", "events": ["run"] }));
    run(&project, "Tell <!channel> & @here (@all) a@b.c").exits(0);
    let [text] = &hook.texts()[..] else { panic!("one post") };
    assert!(text.contains("Tell &lt;!channel&gt; &amp; @\u{2060}here"), "{text}");
    assert!(text.contains("(@\u{2060}all) a@b.c"), "{text}");
}

#[test]
fn each_provider_gets_its_own_shape() {
    let hook = Webhook::start(&[OK]);
    let post = |mut fields: Value| {
        fields["events"] = json!(["run"]);
        run(&hook.project(ONE_STEP, fields), "Go [there](x)").exits(0);
        hook.posts.try_recv().unwrap()
    };
    let (_, telegram) = post(json!({ "provider": "telegram", "chatId": -100 }));
    assert_eq!((&telegram["chat_id"], telegram.get("parse_mode")), (&json!("-100"), None));
    assert_eq!(telegram["link_preview_options"]["is_disabled"], true);
    let (head, whatsapp) = post(json!({ "provider": "whatsapp", "token": "t0ken", "to": "1555" }));
    assert!(head.contains("authorization: bearer t0ken") && head.contains("application/json"));
    assert!(
        whatsapp["to"] == "1555" && whatsapp["text"]["body"].to_string().contains("Go [there]")
    );
    let (_, teams) = post(json!({ "provider": "teams" }));
    let card = &teams["attachments"][0]["content"];
    assert!(card["body"][0]["text"].as_str().unwrap().contains(r"Go \[there\](x)"), "{card}");
    let (_, generic) = post(json!({ "provider": "generic" }));
    assert!(generic["event"] == "run" && generic["status"] == "succeeded", "{generic}");
}

#[test]
fn a_long_message_fits_the_limit_and_keeps_its_command() {
    let hook = Webhook::start(&[OK]);
    let config =
        r#"{ pipeline: [{ id: "one", run: "yes 😀 | head -9000 | tr -d '\n'; exit 1" }] }"#;
    let project = hook.project(config, json!({ "provider": "telegram", "chatId": "1" }));
    run(&project, &"😀 ".repeat(9000)).exits(1);
    let texts = hook.texts();
    assert!(texts.iter().all(|text| text.encode_utf16().count() <= 4096));
    assert!(texts[1].contains("FAILED") && texts[1].contains("orca-flow resume 1"), "{}", texts[1]);
}

#[test]
fn a_gate_asks_for_a_person_with_the_command() {
    let hook = Webhook::start(&[OK]);
    let config = r#"{ autoRun: false, pipeline: [{ id: "plan", run: "echo 1", gate: true }] }"#;
    let project = hook.project(config, json!({ "provider": "generic", "events": ["run"] }));
    run(&project, "Plan it").exits(3);
    let [gate, end] = &hook.bodies()[..] else { panic!("two posts") };
    assert_eq!((&gate["kind"], &end["ending"]), (&json!("gate"), &json!("paused")));
    assert_eq!(gate["commands"][0]["command"], "orca-flow approve plan --run 1");
}

#[test]
fn a_throttled_message_is_sent_again() {
    const SLOW_DOWN: Reply = Reply::With("429 Too Many Requests\r\nRetry-After: 0", "");
    const AS_TEAMS_DOES: Reply =
        Reply::With("200 OK", "Microsoft Teams endpoint returned HTTP error 429");
    for replies in [&[SLOW_DOWN, OK], &[AS_TEAMS_DOES, OK]] {
        let hook = Webhook::start(replies);
        let project = hook.project(ONE_STEP, json!({ "provider": "teams", "events": ["run"] }));
        run(&project, "Go on").exits(0).never_says("warning");
        let [refused, taken] = &hook.bodies()[..] else { panic!("two tries") };
        assert_eq!(refused, taken);
    }
}

#[test]
fn a_provider_that_names_a_later_time_is_not_pressed() {
    let hook = Webhook::start(&[Reply::With("429 No", r#"{"parameters":{"retry_after":60}}"#)]);
    let fields = json!({ "provider": "telegram", "chatId": "1", "events": ["run"] });
    run(&hook.project(ONE_STEP, fields), "Go on").exits(0).says("was not delivered");
    assert_eq!(hook.bodies().len(), 1);
}

#[test]
fn whatsapp_is_tried_again_when_its_400_means_too_many() {
    let hook = Webhook::start(&[Reply::With("400 No", r#"{"error":{"code":80007}}"#), OK]);
    let fields = json!({ "provider": "whatsapp", "token": "t", "to": "1", "events": ["run"] });
    run(&hook.project(ONE_STEP, fields), "Go on").exits(0).never_says("warning");
    assert_eq!(hook.bodies().len(), 2);
}

#[test]
fn the_ending_arrives_although_the_news_of_a_step_is_stuck() {
    let hook = Webhook::start(&[Reply::Never, OK]);
    let project = hook.project(TWO_STEPS, json!({ "provider": "generic" }));
    run(&project, "Go on").exits(0).says("was not delivered");
    assert_eq!(hook.bodies().iter().filter(|body| body["event"] == "run").count(), 1);
}

#[test]
fn a_rate_limit_is_told_while_the_run_waits() {
    let hook = Webhook::start(&[OK]);
    let project = hook.project("", json!({ "provider": "slack", "events": ["run"] }));
    project.pipeline("", &[("code", "agent: 'claude'")]).program("claude", RATE_LIMITED);
    let live = project.start(&[]);
    eventually("a post", || {
        hook.texts()
            .iter()
            .any(|text| text.contains("code waits on a rate limit\nThe run tries again"))
    });
    live.end_with("INT").exits(130);
}

#[test]
fn one_refusal_does_not_silence_the_rest() {
    let hook = Webhook::start(&[Reply::With("400 Bad Request", "s3cret"), OK]);
    let project = hook.project(TWO_STEPS, json!({ "provider": "slack" }));
    run(&project, "Go on").exits(0).says("HTTP 400").never_says("s3cret");
    assert_eq!(hook.bodies().len(), 3);
}

#[test]
fn a_dead_or_hanging_webhook_warns_once_and_its_address_stays_secret() {
    in_parallel([&[Reply::HangUp], &[Reply::Never]], |replies| {
        let hook = Webhook::start(replies);
        let project = hook.project(TWO_STEPS, json!({ "provider": "slack" }));
        let ran = run(&project, "Go on").exits(0).never_says("s3cret");
        assert_eq!(ran.stderr.matches("was not delivered").count(), 1, "{}", ran.stderr);
        let search = project.command("grep").args(["-r", "s3cret", "."]).output().unwrap();
        Ran::from(search).exits(1);
    });
}

#[test]
fn a_linked_worktree_uses_the_main_checkouts_file() {
    let hook = Webhook::start(&[OK]);
    let mut project = hook.project(ONE_STEP, json!({ "provider": "slack" }));
    project.write(".gitignore", "notify.json\n").commit("Configure");
    project.git(&["worktree", "add", "-q", "../linked"]);
    project.dir = project.root.join("linked");
    project.flow(&["Go on"]).exits(0);
    assert_eq!(hook.bodies().len(), 2);
}

#[test]
fn a_named_file_replaces_the_projects() {
    let hook = Webhook::start(&[OK]);
    let mut project = hook.project(ONE_STEP, json!({ "provider": "slack" }));
    project.set_env("ORCA_FLOW_NOTIFY_FILE", "empty.json").write("empty.json", "{}");
    run(&project, "Go on").exits(0).never_says("warning");
    project.set_env("ORCA_FLOW_NOTIFY_FILE", "mistyped.json");
    project.flow(&["--dry-run"]).exits(0).says("mistyped.json: No such file");
    assert!(hook.bodies().is_empty());
}
