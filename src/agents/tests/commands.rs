//! Tests of command lines. The suite that runs the real CLIs shows that the CLIs accept them.

use super::{TestTurn, read};
use crate::agents::{Agent, Mode, Stream, Turn};
use crate::model::Ending;
use crate::model::plan::AgentChoice;
use crate::platform;

#[test]
fn the_program_names_the_agent_wherever_it_lies() {
    let name = |word: &str| {
        Agent::of(&AgentChoice { command: vec![word.into()], ..Default::default() })
            .name()
            .to_owned()
    };
    assert_eq!(name("/opt/bin/claude"), "claude");
    assert_eq!(name(r"C:\npm\Codex.CMD"), "codex");
    assert_eq!(name("cursor-agent"), "cursor");
    assert_eq!(name("./claude-wrapper.sh"), "./claude-wrapper.sh");
}

#[test]
fn the_users_own_flags_win() {
    for (agent, ours) in [
        ("claude --model=opus --permission-mode plan", ["ours", "acceptEdits", "Bash"]),
        ("codex exec -m o -s read-only -c approval_policy=x", ["ours", "workspace-write", "never"]),
        ("gemini -m pro -y -o json", ["ours", "--approval-mode", "stream-json"]),
        ("opencode run -m a/b --title T", ["ours", "--title orca-flow", "run run"]),
    ] {
        let mut setup = TestTurn::new(agent);
        setup.request.choice.model = Some("ours".into());
        let line = setup.line();
        assert!(line.starts_with(agent.split_once(' ').unwrap().1), "{line}");
        assert!(!ours.iter().any(|word| line.contains(word)), "{line}");
    }
}

#[test]
fn an_attended_terminal_keeps_the_agents_own_prompts() {
    for agent in ["claude", "codex", "gemini", "opencode", "cursor", "grok", "kiro-cli"] {
        let mut setup = TestTurn::new(agent);
        (setup.request.mode, setup.request.unattended) = (Mode::Interactive, false);
        let line = setup.line();
        let grants = ["-mode", "-s ", "never", "--auto", "--force", "approve", "trust"];
        assert!(!grants.iter().any(|grant| line.contains(grant)), "{agent} {line}");
    }
}

#[test]
fn a_prompt_is_never_read_as_a_flag_or_a_command() {
    for (agent, before) in [
        ("claude", " -- "),
        ("codex", " -- "),
        ("gemini", "-interactive="),
        ("opencode", "--prompt="),
    ] {
        let mut setup = TestTurn::new(agent);
        setup.request.prompt = "/logout now".into();
        assert!(setup.begin().0.stdin.unwrap().starts_with("Your task:\n\n/logout now"));
        (setup.request.mode, setup.request.prompt) = (Mode::Interactive, "--help me".into());
        assert!(setup.line().contains(&format!("{before}--help me")), "{}", setup.line());
    }
}

#[test]
fn a_prompt_that_no_argument_can_hold_travels_as_a_file() {
    let long = "é".repeat(platform::MAX_ARGUMENT);
    for (agent, prompt) in [("claude", &*long), ("claude.cmd", "Two\nlines")] {
        let mut setup = TestTurn::new(agent);
        (setup.request.mode, setup.request.prompt) = (Mode::Interactive, prompt.into());
        let argument = setup.begin().0.args.pop().unwrap();
        let file = setup.request.scratch.join("readable/task.md");
        assert!(argument.len() < 1000 && !argument.contains('\n'));
        assert!(argument.contains(file.to_str().unwrap()));
        assert_eq!(read(file), prompt);
    }
}

#[test]
fn a_custom_agent_gets_the_prompt_as_it_is_and_only_its_status_counts() {
    let mut setup = TestTurn::new("my-agent --fast");
    setup.request.prompt = "/do @.".into();
    let (launch, mut turn) = setup.begin();
    assert_eq!((launch.args, launch.stdin), (vec!["--fast".into()], Some("/do @.".into())));
    turn.feed(Stream::Stderr, "\x1b[31mrate limit test failed");
    assert_eq!(turn.feed(Stream::Stdout, "{bye}").as_deref(), Some("{bye}"));
    let crash = "my-agent exited with status 3: rate limit test failed";
    assert_eq!((turn.usage(), turn.finish(Some(3))), (None, Ending::Crashed(crash.into())));
}

#[test]
fn a_missing_agent_is_named_with_its_installer() {
    let mut setup = TestTurn::new("codex");
    setup.env.insert("PATH".into(), "/nowhere".into());
    let error = Turn::prepare(&setup.request, &setup.env).err().unwrap().to_string();
    assert!(error.contains("codex is not installed") && error.contains("@openai/codex"), "{error}");
}
