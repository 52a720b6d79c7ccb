//! The remote server: reads a request on stdin, performs it, and reports on stdout.

use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::encryption::{self, PrivateKey};
use super::frame::{FrameReader, TerminalFrame};
use super::{PROTOCOL, ServerReport, ServerRequest};
use crate::batch::job::{self, JobProgress};
use crate::batch::readiness::problems_for_remote_batch;
use crate::engine::status::StepStatus;
use crate::util::blocking::unblock;
use crate::util::term::one_line;
use crate::workspace::Workspace;

/// Serves one request.
pub(crate) async fn serve(here: Workspace) -> super::Result {
    let (key, private) = encryption::key_pair()?;
    let version = env!("CARGO_PKG_VERSION").into();
    report(&ServerReport::Ready { protocol: PROTOCOL, version, key });
    let mut requests = listen(private);
    let Some(request) = requests.recv().await else { return Ok(()) };
    report(&ServerReport::Working(JobProgress::default()));
    match request {
        ServerRequest::Check { commit, pipelines } => {
            let all = unblock(move || problems_for_remote_batch(&here, &commit, &pipelines)).await;
            let shortened = all.iter().take(20).map(|problem| one_line(problem, 600));
            report(&ServerReport::Checked(shortened.collect()));
        }
        ServerRequest::Job(request) => {
            let stop = CancellationToken::new();
            let stop_on_request = stop.clone();
            tokio::spawn(async move {
                while let Some(request) = requests.recv().await {
                    if matches!(request, ServerRequest::Stop) {
                        stop_on_request.cancel();
                    }
                }
            });
            let on_progress = |progress| report(&ServerReport::Working(progress));
            let mut progress = job::follow(&here, &request, &stop, on_progress).await;
            if let Some(run) = &mut progress.run {
                run.result = unblock(move || job::result_branch(&here, &request.id)).await;
            }
            report(&ServerReport::Over(progress));
        }
        ServerRequest::Stop => report(&ServerReport::Over(JobProgress::default())),
    }
    Ok(())
}

fn listen(key: PrivateKey) -> mpsc::UnboundedReceiver<ServerRequest> {
    let (sender, receiver) = mpsc::unbounded_channel();
    std::thread::spawn(move || {
        let mut frame_reader = FrameReader::default();
        let lines = std::io::BufRead::split(std::io::stdin().lock(), b'\n').map_while(Result::ok);
        let mut requests = lines.filter_map(|line| {
            frame_reader.take(&String::from_utf8_lossy(&line), |encrypted| key.decrypt(&encrypted))
        });
        requests.try_for_each(|request| sender.send(request))
    });
    receiver
}

fn report(report: &ServerReport) {
    outln!("\n{}", ServerReport::in_lines(&report.packed()).join("\n"));
    // This line is for a person who looks at the terminal.
    if let ServerReport::Working(JobProgress { run: Some(run), .. }) = report {
        let steps = one_line(&run.steps_at(StepStatus::Running).join(", "), 200);
        let stop = format!("orca-flow stop {}", run.number);
        outln!("Run {} is followed from another machine; `{stop}` ends it. {steps}", run.number);
    }
}
