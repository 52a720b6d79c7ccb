//! The messages between the fake's server, its `orca` command and the tests. A connection carries
//! one JSON line in each direction.

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Settings {
    /// How long each call sleeps. The real CLI takes 137 ms.
    pub latency: Duration,
    /// Whether to behave as Orca 1.4.246 and later are reported to behave. Those versions print
    /// concise output and acknowledge a delivery at once.
    pub later: bool,
    /// Whether Orca already knows the project's repository.
    pub registered: bool,
    /// A program with no status in its title counts as idle when it prints nothing for this long.
    pub quiet: Duration,
    /// Whether every caller in a tab counts as a real agent. Such a caller may not name another
    /// terminal as the sender.
    pub attested: bool,
}

impl Default for Settings {
    fn default() -> Self {
        let quiet = Duration::from_secs(3);
        Self { latency: Duration::ZERO, later: false, registered: true, quiet, attested: false }
    }
}

/// What goes wrong with a call.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Fault {
    /// The call is refused with this error code, and has no effect.
    Error(String),
    /// The call takes effect, and then the connection breaks.
    LostReply,
    /// The connection breaks, and the call takes effect a second later. The real Orca does this
    /// with a call that lasts over 30 s.
    Slow,
    /// The call has no effect and is never answered.
    Hang,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Invocation {
    pub args: Vec<String>,
    pub dir: PathBuf,
    /// The caller's ORCA_TERMINAL_HANDLE.
    pub terminal: Option<String>,
    /// The caller's ORCA_PAIRING_CODE or ORCA_ENVIRONMENT.
    pub environment: Option<String>,
    /// Whether a paired Orca forwarded the call.
    pub remote: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    Cli(Invocation),
    /// Asks for a `Snapshot`. The answer comes when the state is newer than this version, or after
    /// a second.
    Watch(Option<u64>),
    Type {
        terminal: String,
        keys: String,
    },
    CloseTab(String),
    SetDown(bool),
    Inject {
        command: String,
        fault: Fault,
        times: usize,
    },
    Pair {
        name: String,
        socket: PathBuf,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Printed {
    pub exit: u8,
    pub stdout: String,
    pub stderr: String,
}

/// A call that reached the fake. It is logged when it arrives.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    /// The command's words, such as `terminal create` or `orchestration check`.
    pub command: String,
    pub args: Vec<String>,
    /// The flags, without their dashes. A switch has an empty value.
    pub flags: std::collections::BTreeMap<String, String>,
    /// The exit status, or `None` while the call runs.
    pub exit: Option<u8>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tab {
    pub handle: String,
    pub tab_id: String,
    /// The title given by `create` or `rename`.
    pub title: String,
    pub dir: PathBuf,
    /// The command that was typed into the tab when it opened.
    pub command: Option<String>,
    /// Whether its shell still runs.
    pub open: bool,
    pub exit_code: Option<u32>,
    /// All the text that the tab has shown, including lines that have scrolled away. Unlike the
    /// real Orca, the fake keeps this text after the tab closes.
    pub screen: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Snapshot {
    pub version: u64,
    pub calls: Vec<Call>,
    pub tabs: Vec<Tab>,
    /// The tasks of all runs, as `task-list` prints them.
    pub tasks: Vec<serde_json::Value>,
    /// The number of long waits that are open.
    pub waits: usize,
    /// The highest number of long waits that were open at the same time.
    pub most_waits: usize,
}

pub fn ask<T: DeserializeOwned>(socket: &Path, request: &Request) -> io::Result<T> {
    let stream = UnixStream::connect(socket)?;
    write_line(&stream, request)?;
    read_line(&stream)
}

pub fn write_line(mut stream: &UnixStream, value: &impl Serialize) -> io::Result<()> {
    stream.write_all((serde_json::to_string(value)? + "\n").as_bytes())
}

pub fn read_line<T: DeserializeOwned>(stream: &UnixStream) -> io::Result<T> {
    let mut line = String::new();
    BufReader::new(stream).read_line(&mut line)?;
    Ok(serde_json::from_str(&line)?)
}
