//! Tests that `docs/commands.md` holds the current help text of every command.

use clap::{Command, CommandFactory};

use super::Cli;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/commands.md");

/// Returns the help of `command` and its subcommands. A shared flag is shown once, with the parent.
fn help(command: &Command, name: &str) -> String {
    let alone = command
        .clone()
        .bin_name(name.to_owned())
        .term_width(130)
        .disable_help_flag(true)
        .disable_help_subcommand(true);
    let text = alone.mut_args(|flag| flag.hide_env_values(true)).render_help().to_string();
    let lines: Vec<&str> =
        text.lines().map(str::trim_end).filter(|line| !line.is_empty()).collect();
    let own = format!("\n## {name}\n\n```text\n{}\n```\n", lines.join("\n"));
    // The flags of `run` are those of the bare command.
    let inner =
        command.get_subcommands().filter(|inner| !inner.is_hide_set() && inner.get_name() != "run");
    own + &inner
        .map(|inner| help(inner, &format!("{name} {}", inner.get_name())))
        .collect::<String>()
}

#[test]
fn the_command_reference_is_current() {
    let how = "Generated from `--help` by `ORCA_FLOW_BLESS=1 cargo test --lib reference`.";
    let page = format!("# Commands\n\n{how}\n{}", help(&Cli::command(), "orca-flow"));
    if std::env::var_os("ORCA_FLOW_BLESS").is_some() {
        std::fs::write(PAGE, &page).unwrap();
    }
    let committed = std::fs::read_to_string(PAGE).unwrap().replace("\r\n", "\n");
    assert!(committed == page, "docs/commands.md is out of date. {how}");
}
