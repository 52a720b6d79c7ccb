//! The fake app. It answers each connection on a thread, and ends when its stdin closes.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use crate::protocol::{self, Request, Settings};
use crate::state::Orca;
use crate::{control, pty, route, worktrees};

pub fn serve(socket: &Path, settings: Settings) -> ! {
    let orca: &'static Orca = Box::leak(Box::new(Orca::new(settings)));
    let listener = UnixListener::bind(socket).unwrap();
    if orca.settings.registered {
        // A project outside git has nothing to register.
        let _ = orca.change(|state| worktrees::register(state, &std::env::current_dir().unwrap()));
    }
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            thread::spawn(move || answer(orca, &stream));
        }
    });
    io::stdout().write_all(b"ready\n").unwrap();
    // The test holds the other end of stdin, so this call returns even if the test is killed.
    let _ = io::copy(&mut io::stdin(), &mut io::sink());
    let groups = orca.change(|state| {
        state.down = true;
        state.terminals.iter().filter_map(|t| t.pty.as_ref()).flat_map(|p| p.hang_up()).collect()
    });
    pty::end_all(groups);
    std::process::exit(0)
}

fn answer(orca: &'static Orca, stream: &UnixStream) -> io::Result<()> {
    let invocation = match protocol::read_line(stream)? {
        Request::Cli(invocation) => invocation,
        request => return protocol::write_line(stream, &control::perform(orca, request)),
    };
    let abandoned = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            let _ = (&*stream).read(&mut [0]);
            orca.change(|_| abandoned.store(true, Ordering::SeqCst));
        });
        let sent = protocol::write_line(stream, &route::answer(orca, &invocation, &abandoned));
        sent.and(stream.shutdown(Shutdown::Both))
    })
}
