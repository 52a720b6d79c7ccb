//! Delivers notifications in order, in the background, with retries.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::Value;
use ureq::Agent;

use super::config::Provider;
use super::message::Topic;
use super::{Config, Message, payload};

const REQUEST_LIMIT: Duration = Duration::from_secs(10);
/// The pauses between the tries at one message.
const BACK_OFF: [Duration; 4] = [
    Duration::from_millis(250),
    Duration::from_secs(1),
    Duration::from_secs(4),
    Duration::from_secs(15),
];
const LONGEST_PAUSE: Duration = Duration::from_secs(120);
/// How long the end of a run waits for its messages, so that the exit is under 3 s late.
const PARTING: Duration = Duration::from_millis(2500);

/// A message that is delivered by whoever takes it first.
type Parcel = Arc<Mutex<Option<Message>>>;

fn take(parcel: Parcel) -> Option<Message> {
    parcel.lock().ok()?.take()
}

pub struct Courier {
    config: Config,
    queue: Sender<Parcel>,
    /// The news of the run's end, which must not be lost behind that of steps.
    ending: Parcel,
    /// Set when the run ends: nothing is worth a pause that lasts beyond it.
    deadline: Arc<OnceLock<Instant>>,
    /// Disconnects when the queue is done.
    done: Receiver<()>,
}

impl Courier {
    /// `warn` is called for the first message that cannot be delivered.
    pub fn start(config: &Config, warn: impl FnOnce(String) + Send + 'static) -> Self {
        let ((queue, inbox), (working, done)) = (mpsc::channel(), mpsc::channel());
        let deadline = Arc::new(OnceLock::new());
        let (config, own_config, own_deadline) = (config.clone(), config.clone(), deadline.clone());
        thread::spawn(move || {
            deliver_all(&own_config, inbox.into_iter().filter_map(take), &own_deadline, warn);
            drop(working);
        });
        Self { config, queue, ending: Parcel::default(), deadline, done }
    }

    pub fn send(&self, message: Message) {
        let wanted = match message.topic {
            Topic::Step => self.config.on_step,
            Topic::Run => self.config.on_run,
            Topic::Attention => true,
        };
        if !wanted {
            return;
        }
        let parcel =
            if message.topic == Topic::Run { self.ending.clone() } else { Parcel::default() };
        if let Ok(mut content) = parcel.lock() {
            *content = Some(message);
        }
        let _ = self.queue.send(parcel);
    }

    /// Waits a moment for what is queued. Gives a warning if that was not enough.
    pub fn finish(self) -> Option<String> {
        let Self { config, queue, ending, deadline, done } = self;
        let end = *deadline.get_or_init(|| Instant::now() + PARTING);
        drop(queue);
        if done.recv_timeout(PARTING / 2) != Err(RecvTimeoutError::Timeout) {
            return None;
        }
        // The queue is slow or stuck, so the ending goes past it.
        let (trouble, troubles) = mpsc::channel();
        let own_config = config.clone();
        thread::spawn(move || {
            deliver_all(&own_config, take(ending), &deadline, |why| drop(trouble.send(why)));
        });
        let left = || end.saturating_duration_since(Instant::now());
        match (troubles.recv_timeout(left()), done.recv_timeout(left())) {
            (Ok(warning), _) => Some(warning),
            (Err(RecvTimeoutError::Disconnected), Err(RecvTimeoutError::Disconnected)) => None,
            _ => Some(undelivered(&config, "it did not answer before the run ended")),
        }
    }
}

fn undelivered(config: &Config, why: &str) -> String {
    format!("a {} notification was not delivered: {why}; check notify.json", config.provider.name())
}

fn deliver_all(
    config: &Config,
    inbox: impl IntoIterator<Item = Message>,
    deadline: &OnceLock<Instant>,
    warn: impl FnOnce(String),
) {
    // A redirect would turn the POST into a GET that looks delivered.
    let agent = crate::util::http::client(REQUEST_LIMIT);
    let (mut warn, mut is_down) = (Some(warn), false);
    for message in inbox {
        let body = payload::body(&config.provider, &message).to_string();
        // While the webhook is down, news of steps must not pile up before what matters more.
        let retries = if is_down && message.topic == Topic::Step { 0 } else { BACK_OFF.len() };
        let mut pauses = BACK_OFF.into_iter().take(retries);
        is_down = loop {
            let Err(failure) = post(&agent, config, &body) else { break false };
            let pause = (pauses.next().zip(failure.retry_after))
                .map(|(ours, theirs)| ours.max(theirs).min(LONGEST_PAUSE))
                .filter(|&pause| deadline.get().is_none_or(|&end| Instant::now() + pause < end));
            let Some(pause) = pause else {
                warn.take().into_iter().for_each(|warn| warn(undelivered(config, &failure.why)));
                break true;
            };
            thread::sleep(pause);
        };
    }
}

struct Failure {
    /// In our own words: a library's error, or a reply, may quote the URL.
    why: String,
    /// `None` if another try is pointless.
    retry_after: Option<Duration>,
}

fn post(agent: &Agent, config: &Config, body: &str) -> Result<(), Failure> {
    let mut request = agent.post(config.url.as_str()).content_type("application/json");
    if let Provider::WhatsApp { token, .. } = &config.provider {
        request = request.header("Authorization", format!("Bearer {token}"));
    }
    let mut response = request.send(body).map_err(|error| {
        let why = match error {
            ureq::Error::Timeout(_) => "it did not answer in time".into(),
            ureq::Error::Io(error) => format!("it could not be reached ({})", error.kind()),
            _ => "it could not be reached".into(),
        };
        Failure { why, retry_after: Some(Duration::ZERO) }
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
    let may_pass = matches!(status, 408 | 429 | 500..) || is_throttled;
    let retry_after = may_pass.then_some(Duration::from_secs(seconds));
    Err(Failure { why: format!("it answered HTTP {status}"), retry_after })
}
