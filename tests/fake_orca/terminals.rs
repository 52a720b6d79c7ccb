//! The `terminal` commands.

use std::path::PathBuf;
use std::thread::sleep;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};

use crate::protocol::{Settings, Tab};
use crate::pty::{Event, Pty};
use crate::screen::{Activity, Screen};
use crate::state::{Answer, Call, Failure, Orca, State, uuid};
use crate::worktrees::{self, Worktree};

/// Orca calls a prompt stalled if the agent is not seen working within this time.
const STALL: Duration = Duration::from_secs(5);

pub struct Terminal {
    pub handle: String,
    tab_id: String,
    pub dir: PathBuf,
    worktree_id: String,
    title: Option<String>,
    /// Whether a program has set its own title after `title` was given. The later title is shown.
    retitled: bool,
    command: Option<String>,
    /// This is `None` after the shell has ended.
    pub pty: Option<Pty>,
    screen: Screen,
    last_output: Option<SystemTime>,
    /// Orca's `exitCause`. It is set as soon as the terminal begins to close.
    cause: Option<Value>,
    /// Whether the terminal had ended when Orca restarted. Such a terminal cannot hold a run.
    pub forgotten: bool,
}

impl Terminal {
    pub fn write(&self, keys: &str) -> Result<(), Failure> {
        let pty = self.pty.as_ref().filter(|_| self.cause.is_none());
        pty.ok_or_else(|| Failure::bare("terminal_not_writable"))?.write(keys.as_bytes());
        Ok(())
    }

    /// Closes the terminal. The run gets an escalation, unless the close is `deliberate`, which
    /// means `terminal close` without `--tab`.
    pub fn close(&mut self, deliberate: bool) -> Result<(), Failure> {
        let pty = self.pty.as_ref().filter(|_| self.cause.is_none());
        pty.ok_or_else(|| Failure::other("tab_not_found"))?.hang_up();
        self.cause = Some(match deliberate {
            true => json!({ "kind": "operator_close" }),
            false => json!({ "kind": "signaled", "signal": 1 }),
        });
        Ok(())
    }

    pub fn tab(&self) -> Tab {
        Tab {
            handle: self.handle.clone(),
            tab_id: self.tab_id.clone(),
            title: self.title.clone().unwrap_or_default(),
            dir: self.dir.clone(),
            command: self.command.clone(),
            open: self.pty.is_some(),
            exit_code: self.exit_code(),
            screen: self.screen.text(),
        }
    }

    fn exit_code(&self) -> Option<u32> {
        Some(self.cause.as_ref()?["exitCode"].as_u64()? as u32)
    }

    fn is_live(&self) -> bool {
        self.cause.is_none()
    }

    fn status(&self) -> &'static str {
        if self.is_live() { "running" } else { "exited" }
    }

    fn runs_a_program(&self) -> bool {
        self.pty.as_ref().is_some_and(|pty| pty.program().is_some())
    }

    fn blocked(&self, settings: &Settings) -> Option<String> {
        let prefix = if settings.later { "agent" } else { "codex" };
        self.screen.dialog().map(|dialog| format!("{prefix}-{dialog}"))
    }

    fn is_idle(&self, settings: &Settings) -> bool {
        let silence = self.last_output.and_then(|at| at.elapsed().ok()).unwrap_or_default();
        match self.screen.activity() {
            // A shell counts as idle only if an agent ran there before, for example one that crashed.
            _ if !self.runs_a_program() => self.screen.was_agent(),
            Some(activity) => activity == Activity::Idle,
            None => silence >= settings.quiet,
        }
    }

    fn row(&self) -> Value {
        let rows = self.screen.rows();
        let millis = |at: SystemTime| at.duration_since(UNIX_EPOCH).unwrap().as_millis() as u64;
        json!({
            "handle": self.handle,
            "worktreeId": self.worktree_id,
            "worktreePath": self.dir,
            "tabId": self.tab_id,
            "title": self.screen.title().filter(|_| self.retitled).or(self.title.as_deref()),
            "connected": self.is_live(),
            "writable": self.is_live(),
            "lastOutputAt": self.last_output.map(millis),
            "preview": rows[rows.len().saturating_sub(6)..].join("\n"),
        })
    }
}

impl State {
    pub fn terminal(&self, handle: &str) -> Result<&Terminal, Failure> {
        let found = self.terminals.iter().find(|terminal| terminal.handle == handle);
        found.ok_or_else(|| Failure::bare("terminal_handle_stale"))
    }

    pub fn terminal_mut(&mut self, handle: &str) -> Result<&mut Terminal, Failure> {
        let found = self.terminals.iter_mut().find(|terminal| terminal.handle == handle);
        found.ok_or_else(|| Failure::bare("terminal_handle_stale"))
    }
}

/// Opens a tab and returns its handle. `command` is typed once the shell shows its prompt.
pub fn open(
    state: &mut State,
    orca: &'static Orca,
    worktree: &Worktree,
    title: Option<&str>,
    command: Option<&str>,
    extra_env: &[(&str, &str)],
) -> String {
    let (handle, tab_id, worktree_id) = (format!("term_{}", uuid()), uuid(), worktree.id());
    let pane = format!("{tab_id}:{}", uuid());
    let identity = [
        ("ORCA_TERMINAL_HANDLE", handle.as_str()),
        ("ORCA_TAB_ID", &tab_id),
        ("ORCA_PANE_KEY", &pane),
        ("ORCA_WORKTREE_ID", &worktree_id),
        ("TERM_PROGRAM", "Orca"),
    ];
    let index = state.terminals.len();
    let on = move |event: Event| orca.change(|state| handle_event(state, index, event));
    state.terminals.push(Terminal {
        pty: Some(Pty::open(&worktree.path, &[&identity, extra_env].concat(), on)),
        handle: handle.clone(),
        tab_id,
        dir: worktree.path.clone(),
        worktree_id,
        title: title.map(str::to_owned),
        retitled: false,
        command: command.map(str::to_owned),
        screen: Screen::new(),
        last_output: None,
        cause: None,
        forgotten: false,
    });
    handle
}

fn handle_event(state: &mut State, index: usize, event: Event) {
    let terminal = &mut state.terminals[index];
    match event {
        Event::Output(output) => {
            let before = terminal.screen.title().map(str::to_owned);
            let mut keys = terminal.screen.draw(output);
            terminal.retitled |= terminal.screen.title() != before.as_deref();
            if terminal.last_output.replace(SystemTime::now()).is_none() {
                keys.extend(terminal.command.iter().map(|command| format!("{command}\r")));
            }
            let _ = terminal.write(&keys);
        }
        Event::Exit(status) => {
            terminal.pty = None;
            let cause = terminal.cause.get_or_insert_with(|| match status.signal() {
                Some(_) => json!({ "kind": "signaled", "signal": 9 }),
                None => json!({ "kind": "exited", "exitCode": status.exit_code() }),
            });
            let (handle, cause) = (terminal.handle.clone(), cause.clone());
            crate::reports::terminal_ended(state, &handle, &cause);
        }
    }
}

pub fn create(state: &mut State, call: &Call) -> Answer {
    let worktree = worktrees::select(state, call, call.args.get("worktree"))?;
    let title = call.args.get("title");
    let handle = open(state, call.orca, &worktree, title, call.args.get("command"), &[]);
    let tab_id = &state.terminal(&handle)?.tab_id;
    let terminal =
        json!({ "handle": handle, "tabId": tab_id, "worktreeId": worktree.id(), "title": title });
    Ok(json!({ "terminal": terminal }))
}

pub fn list(state: &mut State, call: &Call) -> Answer {
    let only = call.args.get("worktree").map(|name| worktrees::select(state, call, Some(name)));
    let only = only.transpose()?.map(|worktree| worktree.path);
    let live = state.terminals.iter().filter(|terminal| terminal.is_live());
    let rows = live.filter(|terminal| only.as_ref().is_none_or(|dir| *dir == terminal.dir));
    Ok(worktrees::page("terminals", rows.map(Terminal::row).collect(), call))
}

pub fn show(state: &mut State, call: &Call) -> Answer {
    let terminal = state.terminal(call.args.need("terminal")?)?;
    let mut row = terminal.row();
    if let Some(cause) = &terminal.cause {
        row["exitCause"] = cause.clone();
    } else if let Some(reason) = terminal.blocked(&call.orca.settings) {
        row["agentWait"] = json!({ "source": "prompt-text", "reason": reason });
    } else if terminal.screen.activity() == Some(Activity::Permission) {
        row["agentWait"] = json!({ "source": "title" });
    } else {
        row["agentWait"] =
            json!(terminal.screen.asks_permission().then(|| json!({"source": "hook"})));
    }
    Ok(json!({ "terminal": row }))
}

pub fn read(state: &mut State, call: &Call) -> Answer {
    let terminal = state.terminal(call.args.need("terminal")?)?;
    let (source, mut lines) = match call.args.has("screen") {
        true => ("screen", terminal.screen.rows()),
        false => ("stream", terminal.screen.text().lines().map(str::to_owned).collect()),
    };
    lines.retain(|_| terminal.is_live());
    let limit = call.args.number("limit").unwrap_or(120);
    let first = call.args.number("cursor").unwrap_or(lines.len().saturating_sub(limit));
    let tail: Vec<_> = lines.iter().skip(first).take(limit).collect();
    Ok(json!({ "terminal": {
        "handle": terminal.handle,
        "status": terminal.status(),
        "limited": tail.len() < lines.len(),
        "tail": tail,
        "source": source,
    }}))
}

pub fn rename(state: &mut State, call: &Call) -> Answer {
    let terminal = state.terminal_mut(call.args.need("terminal")?)?;
    terminal.title = call.args.get("title").map(str::to_owned);
    terminal.retitled = terminal.title.is_none();
    let Terminal { handle, tab_id, title, .. } = terminal;
    Ok(json!({ "rename": { "handle": handle, "tabId": tab_id, "title": title } }))
}

pub fn close(state: &mut State, call: &Call) -> Answer {
    let terminal = state.terminal_mut(call.args.need("terminal")?)?;
    let whole_tab = call.args.has("tab");
    let closed = terminal.close(!whole_tab);
    if whole_tab {
        closed?;
    } else if closed.is_ok() {
        // Without a window, Orca kills the process and then fails to find its tab.
        return Err(Failure::other("tab_not_found"));
    }
    let Terminal { handle, tab_id, .. } = terminal;
    Ok(json!({ "close": { "handle": handle, "tabId": tab_id, "ptyKilled": !whole_tab } }))
}

pub fn send(call: &Call) -> Answer {
    let (orca, handle) = (call.orca, call.args.need("terminal")?);
    let (text, enter) = (call.args.get("text").unwrap_or_default(), call.args.has("enter"));
    let (pasted, turns) = orca.change(|state| {
        let terminal = state.terminal(handle)?;
        let is_prompt = enter && !text.is_empty() && terminal.runs_a_program();
        if is_prompt && terminal.blocked(&orca.settings).is_some() {
            return Err(Failure::bare("agent_prompt_blocked"));
        }
        let pasted = is_prompt && terminal.screen.takes_pastes();
        terminal.write(&if pasted { format!("\x1b[200~{text}\x1b[201~") } else { text.into() })?;
        let watched = is_prompt && terminal.screen.activity() == Some(Activity::Idle);
        Ok((pasted, watched.then(|| terminal.screen.turns())))
    })?;
    if pasted {
        // An agent treats an Enter that comes directly after a paste as part of the paste.
        sleep(Duration::from_millis(500));
    }
    let keys = [(enter, "\r"), (call.args.has("interrupt"), "\x03")];
    for (_, key) in keys.into_iter().filter(|(asked, _)| *asked) {
        orca.lock().terminal(handle)?.write(key)?;
    }
    if let Some(before) = turns {
        let began = |state: &mut State| {
            (state.terminal(handle).ok()?.screen.turns() > before).then_some(())
        };
        orca.until(STALL, began).ok_or_else(|| Failure::bare("agent_prompt_stalled"))?;
    }
    Ok(json!({ "send": { "handle": handle, "accepted": true } }))
}

pub fn wait(call: &Call) -> Answer {
    let (handle, condition) = (call.args.need("terminal")?, call.args.need("for")?);
    let settings = &call.orca.settings;
    let was_live = call.orca.lock().terminal(handle)?.is_live();
    let found = call.long_wait(|state| {
        let terminal = state.terminal(handle).ok()?;
        let mut wait = json!({
            "handle": handle,
            "condition": condition,
            "satisfied": true,
            "status": terminal.status(),
            "exitCode": terminal.exit_code(),
        });
        if condition == "exit" {
            wait["exitCause"] = terminal.cause.clone().filter(|_| terminal.pty.is_none())?;
        } else if was_live && !terminal.is_live() {
            return Some(Err(Failure::bare("terminal_exited")));
        } else if let Some(reason) = terminal.blocked(settings) {
            wait["satisfied"] = json!(false);
            wait["blockedReason"] = json!(reason);
        } else if !terminal.is_idle(settings) {
            return None;
        }
        Some(Ok(json!({ "wait": wait })))
    });
    found?.ok_or_else(|| Failure::bare("timeout"))
}
