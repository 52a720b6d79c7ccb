//! Delivers notifications in order, in the background, with retries.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::Value;
use ureq::Agent;

use super::config::Provider;
use super::notification::Topic;
use super::{Config, Notification, payload};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
/// A longer `Retry-After` from the provider replaces a delay.
const RETRY_DELAYS: [Duration; 4] = [
    Duration::from_millis(250),
    Duration::from_secs(1),
    Duration::from_secs(4),
    Duration::from_secs(15),
];
const MAX_RETRY_DELAY: Duration = Duration::from_secs(120);
/// How long the end of a run waits for notifications. The exit is delayed by less than 3 s.
const EXIT_TIMEOUT: Duration = Duration::from_millis(2500);

/// A notification that is delivered by the first thread that takes it.
type PendingNotification = Arc<Mutex<Option<Notification>>>;

fn take(pending: PendingNotification) -> Option<Notification> {
    pending.lock().ok()?.take()
}

pub(crate) struct Notifier {
    config: Config,
    queue: Sender<PendingNotification>,
    /// The notification of the run's end, which must not be lost behind those of steps.
    ending: PendingNotification,
    /// Is set when the run ends. No retry is made after this time.
    deadline: Arc<OnceLock<Instant>>,
    /// Disconnects when the whole queue has been handled.
    done: Receiver<()>,
}

impl Notifier {
    /// Starts the delivery thread. `warn` is called for the first notification that is not
    /// delivered.
    pub(crate) fn start(config: &Config, warn: impl FnOnce(String) + Send + 'static) -> Self {
        let ((queue, inbox), (working, done)) = (mpsc::channel(), mpsc::channel());
        let deadline = Arc::new(OnceLock::new());
        let (config, thread_config, thread_deadline) =
            (config.clone(), config.clone(), deadline.clone());
        thread::spawn(move || {
            deliver_all(&thread_config, inbox.into_iter().filter_map(take), &thread_deadline, warn);
            drop(working);
        });
        Self { config, queue, ending: PendingNotification::default(), deadline, done }
    }

    pub(crate) fn send(&self, notification: Notification) {
        let wanted = match notification.topic {
            Topic::Step => self.config.on_step,
            Topic::Run => self.config.on_run,
            Topic::Attention => true,
        };
        if !wanted {
            return;
        }
        let pending = if notification.topic == Topic::Run {
            self.ending.clone()
        } else {
            PendingNotification::default()
        };
        if let Ok(mut content) = pending.lock() {
            *content = Some(notification);
        }
        let _ = self.queue.send(pending);
    }

    /// Waits briefly for the queued notifications. Returns a warning if the time was not enough.
    pub(crate) fn finish(self) -> Option<String> {
        let Self { config, queue, ending, deadline, done } = self;
        let end = *deadline.get_or_init(|| Instant::now() + EXIT_TIMEOUT);
        drop(queue);
        if done.recv_timeout(EXIT_TIMEOUT / 2) != Err(RecvTimeoutError::Timeout) {
            return None;
        }
        // The queue is slow or stuck, so a second thread delivers the run's end.
        let (send_warning, warnings) = mpsc::channel();
        let thread_config = config.clone();
        thread::spawn(move || {
            deliver_all(&thread_config, take(ending), &deadline, |reason| {
                drop(send_warning.send(reason))
            });
        });
        let left = || end.saturating_duration_since(Instant::now());
        match (warnings.recv_timeout(left()), done.recv_timeout(left())) {
            (Ok(warning), _) => Some(warning),
            (Err(RecvTimeoutError::Disconnected), Err(RecvTimeoutError::Disconnected)) => None,
            _ => Some(undelivered(&config, "it did not answer before the run ended")),
        }
    }
}

fn undelivered(config: &Config, reason: &str) -> String {
    format!(
        "a {} notification was not delivered: {reason}; check notify.json",
        config.provider.name()
    )
}

fn deliver_all(
    config: &Config,
    inbox: impl IntoIterator<Item = Notification>,
    deadline: &OnceLock<Instant>,
    warn: impl FnOnce(String),
) {
    // A redirect would turn the POST into a GET that looks delivered.
    let agent = crate::util::http::client(REQUEST_TIMEOUT);
    let (mut warn, mut is_down) = (Some(warn), false);
    for notification in inbox {
        let body = payload::body(&config.provider, &notification).to_string();
        // While the webhook is down, retries for steps must not delay more important notifications.
        let retries =
            if is_down && notification.topic == Topic::Step { 0 } else { RETRY_DELAYS.len() };
        let result = deliver(&agent, config, &body, retries, deadline);
        is_down = result.is_err();
        if let Err(failure) = result
            && let Some(warn) = warn.take()
        {
            warn(undelivered(config, &failure.reason));
        }
    }
}

fn deliver(
    agent: &Agent,
    config: &Config,
    body: &str,
    retries: usize,
    deadline: &OnceLock<Instant>,
) -> Result<(), Failure> {
    for &delay in &RETRY_DELAYS[..retries] {
        let Err(failure) = post(agent, config, body) else { return Ok(()) };
        let Some(retry_after) = failure.retry_after else { return Err(failure) };
        let delay = delay.max(retry_after).min(MAX_RETRY_DELAY);
        if deadline.get().is_some_and(|&end| Instant::now() + delay >= end) {
            return Err(failure);
        }
        thread::sleep(delay);
    }
    post(agent, config, body)
}

struct Failure {
    /// Never holds the text of a library's error or of a reply, because either may quote the URL.
    reason: String,
    /// `None` if a retry cannot succeed.
    retry_after: Option<Duration>,
}

fn post(agent: &Agent, config: &Config, body: &str) -> Result<(), Failure> {
    let mut request = agent.post(config.url.as_str()).content_type("application/json");
    if let Provider::WhatsApp { token, .. } = &config.provider {
        request = request.header("Authorization", format!("Bearer {token}"));
    }
    let mut response = request.send(body).map_err(|error| {
        let reason = match error {
            ureq::Error::Timeout(_) => "it did not answer in time".into(),
            ureq::Error::Io(error) => format!("it could not be reached ({})", error.kind()),
            _ => "it could not be reached".into(),
        };
        Failure { reason, retry_after: Some(Duration::ZERO) }
    })?;
    let reply =
        response.body_mut().with_config().limit(64 << 10).read_to_string().unwrap_or_default();
    let status = match response.status().as_u16() {
        // A Teams connector puts the status of a refused request in the text of a 200.
        200 if config.provider == Provider::Teams
            && let Some((_, rest)) = reply.split_once("returned HTTP error ") =>
        {
            rest.get(..3).and_then(|code| code.parse().ok()).unwrap_or(500)
        }
        200..300 => return Ok(()),
        status => status,
    };
    let reply: Value = serde_json::from_str(&reply).unwrap_or_default();
    let header = response.headers().get("retry-after").and_then(|v| v.to_str().ok()?.parse().ok());
    let seconds = header.or(reply["parameters"]["retry_after"].as_u64()).unwrap_or(0);
    // WhatsApp's codes for too many messages (by an app, account or number, or to one person) come
    // with a 400.
    let is_throttled = matches!(config.provider, Provider::WhatsApp { .. })
        && matches!(reply["error"]["code"].as_u64(), Some(4 | 80_007 | 130_429 | 131_056));
    let is_temporary = matches!(status, 408 | 429 | 500..) || is_throttled;
    let retry_after = is_temporary.then_some(Duration::from_secs(seconds));
    Err(Failure { reason: format!("it answered HTTP {status}"), retry_after })
}
