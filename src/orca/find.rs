//! Finds Orca's CLI without running anything. Other programs are called `orca` too, and one of
//! them, the GNOME screen reader, would start to speak.

use std::env;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use fs_err::File;

use super::{Error, Result, TerminalHandle};
use crate::platform;
use crate::util::error::OkOrLog;

/// Text found in the scripts that Orca installs as its command.
const ORCA_MARKERS: [&str; 4] =
    ["ORCA_NODE_OPTIONS", "orca-ide", "orca-serve-bare-orca-dispatcher", "out/cli/index.js"];

/// Text found in the screen reader's script, or in a wrapper of it.
const SCREEN_READER_MARKERS: [&str; 5] =
    ["screen reader", "from orca ", "from orca.", "import orca", "/usr/bin/orca"];

/// Where Orca installs its command in the home folder. These folders may be missing from PATH.
const PATHS_UNDER_HOME: [&str; 4] = [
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
pub fn find() -> Result<Option<PathBuf>> {
    if let Some(command) = variable("ORCA_CLI_COMMAND") {
        return configured(command).map(Some);
    }
    // Orca puts its own command first on the PATH of its terminals.
    let is_inside_orca = own_terminal().is_some();
    let is_orca = |path: &PathBuf| match identify(path) {
        Identity::Orca => true,
        Identity::ScreenReader => false,
        Identity::Unknown => is_inside_orca || path.file_stem().is_some_and(|name| name != "orca"),
    };
    let names = if is_inside_orca { ["orca", "orca-ide"] } else { ["orca-ide", "orca"] };
    let mut places = Vec::new();
    if variable("ORCA_DEV_REPO_ROOT").is_some() {
        places.push(PathBuf::from("orca-dev"));
    }
    if let Some(folder) = variable("ORCA_CLI_BIN_DIR") {
        places.extend(names.map(|name| Path::new(&folder).join(name)));
    }
    places.extend(names.map(PathBuf::from));
    places.extend(env::home_dir().iter().flat_map(|home| PATHS_UNDER_HOME.map(|p| home.join(p))));
    let programs = places.iter().flat_map(|place| which::which_all(place).into_iter().flatten());
    Ok(programs.map(prefer_exe).find(is_orca))
}

/// Returns the Orca terminal that this process runs in.
pub(crate) fn own_terminal() -> Option<TerminalHandle> {
    variable("ORCA_TERMINAL_HANDLE").map(TerminalHandle::from)
}

/// Refreshes Orca's hooks, as the shell of an Orca terminal does before it starts `codex`. Codex
/// would otherwise ask a person to review the hooks.
pub(crate) async fn prepare_codex() {
    let Some(program) = variable("ORCA_CODEX_LAUNCH_PREFLIGHT") else { return };
    let mut command = tokio::process::Command::new(program);
    let output = platform::output_in_own_group(command.args(["agent", "hooks", "prepare-codex"]));
    let output = tokio::time::timeout(Duration::from_secs(10), output).await;
    output.unwrap_or_else(|timed_out| Err(timed_out.into())).ok_or_log();
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

fn configured(command: String) -> Result<PathBuf> {
    let problem = match which::which(&command) {
        Err(_) => "is not a program on this machine",
        Ok(path) if identify(&path) == Identity::ScreenReader => "is the GNOME screen reader",
        Ok(path) => return Ok(prefer_exe(path)),
    };
    Err(Error::Configured { command, problem })
}

/// Returns the `.exe` beside a `.cmd` shim. The shim would refuse replies and damage line breaks.
fn prefer_exe(path: PathBuf) -> PathBuf {
    let is_shim = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("cmd"));
    let exe = path.with_extension("exe");
    if is_shim && exe.is_file() { exe } else { path }
}

fn identify(path: &Path) -> Identity {
    let real = dunce::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let resources = real.ancestors().nth(2);
    if resources.is_some_and(|dir| dir.join("app.asar.unpacked/out/cli").is_dir()) {
        return Identity::Orca;
    }
    let mut head = Vec::new();
    // A file that cannot be read counts as a file without markers.
    File::open(&real).and_then(|file| file.take(16 * 1024).read_to_end(&mut head)).ok_or_log();
    let head = String::from_utf8_lossy(&head);
    let lower = head.to_lowercase();
    let has_reader_marker = SCREEN_READER_MARKERS.iter().any(|marker| lower.contains(marker));
    if ORCA_MARKERS.iter().any(|marker| head.contains(marker)) {
        Identity::Orca
    } else if has_reader_marker || real == Path::new("/usr/bin/orca") {
        Identity::ScreenReader
    } else {
        Identity::Unknown
    }
}
