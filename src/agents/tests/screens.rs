//! Screens captured from the real CLIs' terminal interfaces.

use std::path::Path;

use super::read;
use crate::agents::screen::{self, Obstacle};
use crate::model::Ending;

fn captured(name: &str) -> String {
    read(
        Path::new(env!("CARGO_MANIFEST_DIR"))
            .join(format!("tests/fixtures/agents/screens/{name}.txt")),
    )
}

#[test]
fn dialogs_are_named() {
    for (name, what) in [
        ("claude-trust", "a folder trust dialog"),
        ("codex-trust", "a folder trust dialog"),
        ("gemini-permission", "a permission prompt"),
    ] {
        assert_eq!(screen::read(&captured(name)), Some(Obstacle::Dialog(what.into())), "{name}");
    }
    let unknown = captured("codex-trust").replace("Trust this folder?", "Try the new model?");
    assert_eq!(screen::read(&unknown), Some(Obstacle::Dialog("a menu".into())));
}

#[test]
fn a_limit_is_seen_with_its_reset_time_where_one_is_shown() {
    for cli in ["claude", "codex", "gemini", "opencode"] {
        let seen = screen::read(&captured(&format!("{cli}-limit")));
        let Some(Obstacle::Failure(Ending::Limited { until, .. })) = seen else {
            panic!("{cli} {seen:?}")
        };
        assert_eq!(until.is_some(), cli != "gemini", "{cli}");
    }
    assert_eq!(screen::read(&captured("opencode-limit").replace("59m ", "")), None);
}

#[test]
fn a_login_failure_is_seen_with_its_fix() {
    for name in
        ["codex-login-menu", "gemini-login-menu", "gemini-login-refused", "opencode-login-refused"]
    {
        let seen = screen::read(&captured(name));
        let Some(Obstacle::Failure(Ending::LoggedOut { fix, .. })) = seen else {
            panic!("{name} {seen:?}")
        };
        assert_eq!(fix.split(' ').next(), name.split('-').next());
    }
}

#[test]
fn a_prompt_or_an_answer_that_quotes_the_words_is_nothing() {
    let quotes = [
        "You've hit your usage limit. Try again at 8:00 PM.",
        "Handle this:\n  API Error: rate limit exceeded (429)",
        "Do you want to proceed?\n  1. Yes\n  2. No",
        "Update available! Sign in with ChatGPT",
        "Usage limit reached for everybody",
    ];
    for cli in ["claude", "codex", "gemini", "opencode"] {
        let idle = captured(&format!("{cli}-idle"));
        for (place, quote) in ["Do it.", "All done."].iter().flat_map(|p| quotes.map(|q| (p, q))) {
            assert_eq!(screen::read(&idle.replace(place, quote)), None, "{cli}: {quote}");
        }
    }
}

#[test]
fn a_retry_or_a_tools_output_on_a_working_screen_is_nothing() {
    assert_eq!(screen::read(&captured("codex-busy")), None);
    let tool = captured("claude-busy").replace("✻ 401", "  ⎿  API Error: rate limit\n✻");
    assert_eq!(screen::read(&tool), None);
}
