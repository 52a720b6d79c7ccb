//! Finds Orca's CLI without running anything: other programs are called `orca` too, and one of
//! them, the GNOME screen reader, starts to speak.

use std::env;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::{Error, Result, TerminalHandle};
use crate::platform;
use crate::util::error::OkOrLog;

/// Text found in the scripts that Orca installs as its command.
const MARKS_OF_ORCA: [&str; 4] =
    ["ORCA_NODE_OPTIONS", "orca-ide", "orca-serve-bare-orca-dispatcher", "out/cli/index.js"];

/// Text found in the screen reader's script, or in a wrapper of it.
const MARKS_OF_READER: [&str; 5] =
    ["screen reader", "from orca ", "from orca.", "import orca", "/usr/bin/orca"];

/// Where Orca puts its command, under the home folder, which need not be on PATH.
const UNDER_HOME: [&str; 4] = [
    ".local/bin/orca-ide",
    ".local/bin/orca",
    ".config/orca/linux-orca-cli-shim/orca",
    "Applications/Orca.app/Contents/Resources/bin/orca",
];

#[derive(PartialEq)]
enum Identity {
    Orca,
    ScreenReader,
    Unknown,
}

/// Returns the path of Orca's CLI, or `None` if Orca is not installed.
pub async fn find_cli() -> Result<Option<PathBuf>> {
    super::blocking(find).await
}

// REMOVE: use `orca::find_cli().await` in async code. This function then becomes private.
pub fn find() -> Result<Option<PathBuf>> {
    if let Some(command) = variable("ORCA_CLI_COMMAND") {
        return configured(command).map(Some);
    }
    // Orca puts its own command first on the PATH of its terminals.
    let inside = own_terminal().is_some();
    let is_orca = |path: &PathBuf| match identify(path) {
        Identity::Orca => true,
        Identity::ScreenReader => false,
        Identity::Unknown => inside || path.file_stem().is_some_and(|name| name != "orca"),
    };
    let names = if inside { ["orca", "orca-ide"] } else { ["orca-ide", "orca"] };
    let development = variable("ORCA_DEV_REPO_ROOT").map(|_| PathBuf::from("orca-dev"));
    let bundled = variable("ORCA_CLI_BIN_DIR").map(|dir| names.map(|n| Path::new(&dir).join(n)));
    let installed = env::home_dir().map(|home| UNDER_HOME.map(|path| home.join(path)));
    let candidates = development
        .into_iter()
        .chain(bundled.into_iter().flatten())
        .chain(names.map(PathBuf::from))
        .chain(installed.into_iter().flatten());
    Ok(candidates
        .flat_map(|name| which::which_all(name).into_iter().flatten())
        .map(native)
        .find(is_orca))
}

/// The Orca terminal that this process runs in.
pub fn own_terminal() -> Option<TerminalHandle> {
    variable("ORCA_TERMINAL_HANDLE").map(TerminalHandle::from)
}

/// In one of Orca's terminals, does what its shell does before `codex`: refreshes Orca's hooks, which
/// codex would otherwise ask a person to review.
pub async fn prepare_codex() {
    let Some(program) = variable("ORCA_CODEX_LAUNCH_PREFLIGHT") else { return };
    let mut command = tokio::process::Command::new(program);
    let output = platform::output_in_own_group(command.args(["agent", "hooks", "prepare-codex"]));
    if let Some(output) = tokio::time::timeout(Duration::from_secs(10), output).await.ok_or_log() {
        output.ok_or_log();
    }
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

fn configured(command: String) -> Result<PathBuf> {
    let problem = match which::which(&command) {
        Err(_) => "is not a program on this machine",
        Ok(path) if identify(&path) == Identity::ScreenReader => "is the GNOME screen reader",
        Ok(path) => return Ok(native(path)),
    };
    Err(Error::Configured { command, problem })
}

/// The `.exe` beside a `.cmd` shim, which would refuse replies and damage line breaks.
fn native(path: PathBuf) -> PathBuf {
    let is_shim = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("cmd"));
    Some(path.with_extension("exe")).filter(|exe| is_shim && exe.is_file()).unwrap_or(path)
}

fn identify(path: &Path) -> Identity {
    let real = dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let resources = real.ancestors().nth(2);
    if resources.is_some_and(|dir| dir.join("app.asar.unpacked/out/cli").is_dir()) {
        return Identity::Orca;
    }
    let mut head = Vec::new();
    // What cannot be read has no marks.
    let _ = File::open(&real).and_then(|file| file.take(16 * 1024).read_to_end(&mut head));
    let head = String::from_utf8_lossy(&head);
    let lower = head.to_lowercase();
    if MARKS_OF_ORCA.iter().any(|mark| head.contains(mark)) {
        Identity::Orca
    } else if real == Path::new("/usr/bin/orca")
        || MARKS_OF_READER.iter().any(|mark| lower.contains(mark))
    {
        Identity::ScreenReader
    } else {
        Identity::Unknown
    }
}
