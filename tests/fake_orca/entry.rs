//! Starts the program either as the app or as the `orca` command that talks to the app.

use std::io::Write;
use std::path::Path;
use std::process::ExitCode;

use crate::protocol::{self, Invocation, Printed, Request};
use crate::{envelope, server, state};

pub fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    match args.as_slice() {
        [mode, socket, settings] if mode == "serve" => {
            server::serve(Path::new(socket), serde_json::from_str(settings).unwrap())
        }
        [mode, socket, args @ ..] if mode == "cli" => cli(Path::new(socket), args),
        _ => panic!("usage: fake-orca serve SOCKET SETTINGS | cli SOCKET ARGS…"),
    }
}

fn cli(socket: &Path, args: &[String]) -> ExitCode {
    let invocation = Invocation {
        args: args.to_vec(),
        dir: std::env::current_dir().unwrap_or_default(),
        terminal: std::env::var("ORCA_TERMINAL_HANDLE").ok(),
        environment: std::env::var("ORCA_PAIRING_CODE").or(std::env::var("ORCA_ENVIRONMENT")).ok(),
        remote: false,
    };
    let printed: Printed = protocol::ask(socket, &Request::Cli(invocation))
        .unwrap_or_else(|_| envelope::plain(Err(state::Failure::down())));
    let _ = std::io::stdout().write_all(printed.stdout.as_bytes());
    let _ = std::io::stderr().write_all(printed.stderr.as_bytes());
    printed.exit.into()
}
