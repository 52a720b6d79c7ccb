//! Delivers notifications in order, in the background, with retries.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::Value;
use ureq::Agent;

use super::config::Provider;
use super::{Config, Notification, Topic, payload};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
/// A longer `Retry-After` from the provider replaces a delay.
const RETRY_DELAYS_MS: [u64; 4] = [250, 1000, 4000, 15_000];
const MAX_RETRY_DELAY: Duration = Duration::from_secs(120);
/// How long the end of a run waits for notifications. The exit is delayed by less than 3 s.
const EXIT_TIMEOUT: Duration = Duration::from_millis(2500);

/// A notification that is delivered by the first thread that takes it.
type PendingNotification = Arc<Mutex<Option<Notification>>>;

fn take(pending: PendingNotification) -> Option<Notification> {
    pending.lock().ok()?.take()
}

pub(crate) struct Notifier {
    webhook: Arc<Webhook>,
    queue: Sender<PendingNotification>,
    /// The notification of the run's end, which must not be lost behind those of steps.
    ending: PendingNotification,
    /// Disconnects when the whole queue has been handled.
    done: Receiver<()>,
}

impl Notifier {
    /// Starts the delivery thread. `warn` is called for the first delivery that fails.
    pub(crate) fn start(config: &Config, warn: impl FnOnce(String) + Send + 'static) -> Self {
        let ((queue, inbox), (working, done)) = (mpsc::channel(), mpsc::channel());
        // A redirect would turn the POST into a GET that looks delivered.
        let agent = crate::util::http::client(REQUEST_TIMEOUT);
        let webhook =
            Arc::new(Webhook { config: config.clone(), agent, deadline: OnceLock::new() });
        let shared = webhook.clone();
        thread::spawn(move || {
            shared.deliver_all(inbox.into_iter().filter_map(take), warn);
            drop(working);
        });
        Self { webhook, queue, ending: Arc::default(), done }
    }

    pub(crate) fn send(&self, notification: Notification) {
        let pending = match notification.topic {
            Topic::Step if self.webhook.config.on_step => Arc::default(),
            Topic::Run if self.webhook.config.on_run => self.ending.clone(),
            Topic::Attention => Arc::default(),
            Topic::Step | Topic::Run => return,
        };
        if let Ok(mut content) = pending.lock() {
            *content = Some(notification);
        }
        let _ = self.queue.send(pending);
    }

    /// Waits briefly for the queued notifications. Returns a warning if the time was not enough.
    pub(crate) fn finish(self) -> Option<String> {
        let Self { webhook, queue, ending, done } = self;
        let end = *webhook.deadline.get_or_init(|| Instant::now() + EXIT_TIMEOUT);
        drop(queue);
        if done.recv_timeout(EXIT_TIMEOUT / 2) != Err(RecvTimeoutError::Timeout) {
            return None;
        }
        // The queue is slow or stuck, so a second thread delivers the run's end.
        let (send_warning, warnings) = mpsc::channel();
        let shared = webhook.clone();
        thread::spawn(move || {
            shared.deliver_all(take(ending), |text| drop(send_warning.send(text)))
        });
        let left = || end.saturating_duration_since(Instant::now());
        match (warnings.recv_timeout(left()), done.recv_timeout(left())) {
            (Ok(warning), _) => Some(warning),
            (Err(RecvTimeoutError::Disconnected), Err(RecvTimeoutError::Disconnected)) => None,
            _ => Some(webhook.undelivered("it did not answer before the run ended")),
        }
    }
}

struct Webhook {
    config: Config,
    agent: Agent,
    /// Is set when the run ends. No retry is made after this time.
    deadline: OnceLock<Instant>,
}

impl Webhook {
    fn undelivered(&self, reason: &str) -> String {
        let provider = self.config.provider.name();
        format!("a {provider} notification was not delivered: {reason}; check notify.json")
    }

    fn deliver_all(&self, all: impl IntoIterator<Item = Notification>, warn: impl FnOnce(String)) {
        let (mut warn, mut is_down) = (Some(warn), false);
        for notification in all {
            let body = payload::body(&self.config.provider, &notification).to_string();
            // While the webhook is down, retries for steps must not delay more important messages.
            let result = if is_down && notification.topic == Topic::Step {
                post(&self.agent, &self.config, &body)
            } else {
                self.post_with_retries(&body)
            };
            is_down = result.is_err();
            if let Err(failure) = result
                && let Some(warn) = warn.take()
            {
                warn(self.undelivered(&failure.reason));
            }
        }
    }

    fn post_with_retries(&self, body: &str) -> Result<(), Failure> {
        for delay in RETRY_DELAYS_MS.map(Duration::from_millis) {
            let Err(failure) = post(&self.agent, &self.config, body) else { return Ok(()) };
            let Some(retry_after) = failure.retry_after else { return Err(failure) };
            let delay = delay.max(retry_after).min(MAX_RETRY_DELAY);
            if self.deadline.get().is_some_and(|&end| Instant::now() + delay >= end) {
                return Err(failure);
            }
            thread::sleep(delay);
        }
        post(&self.agent, &self.config, body)
    }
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
    // WhatsApp's rate limits (of an app, account or number, or for one recipient) come with a 400.
    let is_throttled = matches!(config.provider, Provider::WhatsApp { .. })
        && matches!(reply["error"]["code"].as_u64(), Some(4 | 80_007 | 130_429 | 131_056));
    let is_temporary = matches!(status, 408 | 429 | 500..) || is_throttled;
    let retry_after = is_temporary.then_some(Duration::from_secs(seconds));
    Err(Failure { reason: format!("it answered HTTP {status}"), retry_after })
}
