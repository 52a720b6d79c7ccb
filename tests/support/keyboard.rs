//! Runs a command in a pseudo-terminal, so that a test can read its screen and type into it.

use std::io::{Read, Write};
use std::process::Command;
use std::sync::{Arc, Mutex};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize};

use super::{Ran, comes_true};

pub struct Keyboard {
    child: Box<dyn Child + Send + Sync>,
    keys: Box<dyn Write + Send>,
    printed: Arc<Mutex<Vec<u8>>>,
    /// The number of printed bytes that [`Keyboard::shows`] has already searched.
    seen: usize,
    _terminal: Box<dyn MasterPty + Send>,
}

impl Keyboard {
    /// Starts `command`, which must come from [`Project::command`](super::Project::command).
    pub fn run(command: Command) -> Self {
        let size = PtySize { rows: 40, cols: 160, ..PtySize::default() };
        let pair = portable_pty::native_pty_system().openpty(size).unwrap();
        let mut builder = CommandBuilder::new(command.get_program());
        builder.args(command.get_args());
        builder.cwd(command.get_current_dir().unwrap());
        builder.env_clear();
        builder.env("TERM", "xterm");
        command.get_envs().for_each(|(name, value)| builder.env(name, value.unwrap()));
        let child = pair.slave.spawn_command(builder).unwrap();
        let (mut screen, printed) =
            (pair.master.try_clone_reader().unwrap(), Arc::<Mutex<Vec<u8>>>::default());
        let sink = printed.clone();
        std::thread::spawn(move || {
            let mut chunk = [0; 4096];
            while let Ok(length @ 1..) = screen.read(&mut chunk) {
                sink.lock().unwrap().extend(&chunk[..length]);
            }
        });
        Self {
            child,
            keys: pair.master.take_writer().unwrap(),
            printed,
            seen: 0,
            _terminal: pair.master,
        }
    }

    fn printed(&self) -> String {
        String::from_utf8_lossy(&self.printed.lock().unwrap()).into_owned()
    }

    /// Waits until `text` is printed after the text that the previous call found.
    #[track_caller]
    pub fn shows(&mut self, text: &str) -> &mut Self {
        let find = || self.printed().get(self.seen..)?.find(text);
        assert!(comes_true(|| find().is_some()), "no {text:?} in:\n{}", self.printed());
        self.seen += find().unwrap() + text.len();
        self
    }

    pub fn types(&mut self, keys: &str) -> &mut Self {
        self.keys.write_all(keys.as_bytes()).unwrap();
        self
    }

    #[track_caller]
    pub fn finish(mut self) -> Ran {
        assert!(
            comes_true(|| self.child.try_wait().unwrap().is_some()),
            "it never ended:\n{}",
            self.printed()
        );
        let code = self.child.wait().unwrap().exit_code() as i32;
        Ran { code: Some(code), stdout: self.printed(), stderr: String::new() }
    }
}

impl Drop for Keyboard {
    fn drop(&mut self) {
        if self.child.try_wait().is_ok_and(|status| status.is_none()) {
            let _ = self.child.kill();
        }
    }
}
