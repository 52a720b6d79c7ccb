//! One call to the Orca CLI, and the JSON object around its answer. The exit status is ignored,
//! because it is 1 for some answers that are `ok`, and 0 for some that are not.

use std::fmt::Display;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::{Code, Error, Result};
use crate::util::term;

/// This is a little more than the 60 s after which Orca's own client gives up.
const DEFAULT_LIMIT: Duration = Duration::from_secs(70);

/// What repeating a call would do.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Effect {
    /// The call changes nothing.
    Read,
    /// Making the call twice has the same effect as making it once.
    Idempotent,
    /// Orca applies the call once for each `--retry-request` id.
    Keyed,
    /// A repeated call would take effect twice.
    Once,
}

pub(super) struct Call {
    pub command: &'static str,
    pub effect: Effect,
    pub flags: Vec<String>,
    pub limit: Duration,
}

impl Call {
    pub(crate) fn new(effect: Effect, command: &'static str) -> Self {
        Self { command, effect, flags: Vec::new(), limit: DEFAULT_LIMIT }
    }

    /// Adds `--name=value`. As a separate argument, a value that starts with `--` would be a flag.
    pub(crate) fn flag(mut self, name: &str, value: impl Display) -> Self {
        self.flags.push(format!("--{name}={value}").replace('\0', ""));
        self
    }

    pub(crate) fn optional(self, name: &str, value: Option<impl Display>) -> Self {
        if let Some(value) = value { self.flag(name, value) } else { self }
    }

    pub(crate) fn switch(mut self, name: &str, on: bool) -> Self {
        if on {
            self.flags.push(format!("--{name}"));
        }
        self
    }

    pub(crate) fn with_extra_time(mut self, time: Duration) -> Self {
        self.limit = self.limit.saturating_add(time);
        self
    }

    /// Asks Orca to wait up to `timeout`.
    pub(crate) fn waiting(self, timeout: Duration) -> Self {
        // Orca refuses zero, and its timers overflow at 2^31 ms.
        let timeout = timeout.clamp(Duration::from_millis(1), Duration::from_secs(24 * 3600));
        self.flag("timeout-ms", timeout.as_millis()).with_extra_time(timeout)
    }

    pub(crate) fn is_long(&self) -> bool {
        self.limit > DEFAULT_LIMIT
    }
}

/// The `result` of a call that Orca carried out.
pub(super) struct Reply {
    command: &'static str,
    result: Value,
}

impl Reply {
    /// Reads a call's output. `secret` is kept out of every error.
    pub(crate) fn parse(
        command: &'static str,
        stdout: &[u8],
        stderr: &[u8],
        secret: Option<&str>,
    ) -> Result<Self> {
        let for_display = |text: &str| term::one_line(&redact(text, secret), 600);
        let Some(mut envelope) = envelope(stdout) else {
            let stderr = String::from_utf8_lossy(stderr);
            let printed = stderr.lines().filter(|line| !line.contains("_keepalive"));
            let printed = printed.collect::<Vec<_>>().join("\n") + &String::from_utf8_lossy(stdout);
            let printed = if printed.trim().is_empty() { "it printed nothing" } else { &printed };
            return Err(Error::Unreadable { command, detail: for_display(printed) });
        };
        // Concise output may pair `ok: false` with a result. For a wait, that is still an answer.
        let result = envelope["result"].take();
        let unmet_wait = result["satisfied"] == false || result["wait"]["satisfied"] == false;
        if envelope["ok"] == true || unmet_wait {
            return Ok(Self { command, result });
        }
        let error = envelope.get("error").unwrap_or(&result);
        let message = error["message"].as_str().map_or_else(|| error.to_string(), str::to_owned);
        Err(Error::Refused {
            command,
            code: Code::deserialize(&error["code"]).unwrap_or(Code::Other),
            message: for_display(&message),
            request_id: error["data"]["orchestrationRequestId"].as_str().map(str::to_owned),
        })
    }

    /// Returns the value at the first of these JSON pointers that has a value.
    pub(crate) fn at<T: DeserializeOwned>(&self, pointers: &[&str]) -> Result<T> {
        let mut found = pointers.iter().filter_map(|pointer| self.result.pointer(pointer));
        let value = found.find(|value| !value.is_null()).unwrap_or(&Value::Null);
        T::deserialize(value).map_err(|error| self.unreadable(format!("{}: {error}", pointers[0])))
    }

    pub(crate) fn unreadable(&self, detail: String) -> Error {
        Error::Unreadable { command: self.command, detail }
    }
}

/// Returns the first JSON object that starts a line and has an `ok` field. A wrapper script may
/// print other lines around the object.
fn envelope(stdout: &[u8]) -> Option<Value> {
    let text = String::from_utf8_lossy(stdout);
    let text = text.trim_start_matches('\u{feff}');
    let starts = std::iter::once(0).chain(text.match_indices("\n{").map(|(at, _)| at + 1));
    starts.take(16).find_map(|start| {
        let value = serde_json::Deserializer::from_str(&text[start..]).into_iter().next()?;
        value.ok().filter(|value: &Value| value["ok"].is_boolean())
    })
}

fn redact(text: &str, secret: Option<&str>) -> String {
    // Orca may quote the code without the link around it.
    let code = secret.unwrap_or_default().rsplit("code=").next().unwrap_or_default();
    if code.is_empty() { text.to_owned() } else { text.replace(code, "(hidden)") }
}

/// Reads a field that holds JSON, either as it is or inside a string. Other text becomes null.
pub(super) fn embedded_json<'de, D: Deserializer<'de>>(field: D) -> Result<Value, D::Error> {
    Ok(match Value::deserialize(field)? {
        Value::String(text) => serde_json::from_str(&text).unwrap_or_default(),
        value => value,
    })
}

/// Reads null as the type's default.
pub(super) fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    field: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(field)?.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::orca::{Message, MessageKind};

    #[test]
    fn a_failure_with_a_result_in_place_of_an_error_is_still_a_failure() {
        let answer = br#"{"ok":false,"result":{"code":"runtime_busy","message":"Later."}}"#;
        let error = Reply::parse("status", answer, b"", None).err().unwrap();
        assert_eq!(error.code(), Some(Code::RuntimeBusy));
    }

    proptest! {
        #![proptest_config(crate::seeded(128))]

        #[test]
        fn an_answer_is_found_among_a_wrappers_lines(text in "(?s).*", noise in "[^\n]*") {
            let printed = format!("x{noise}\r\n{:#}\n{noise}", json!({ "ok": true, "result": text }));
            let reply = Reply::parse("status", printed.as_bytes(), b"", None).unwrap();
            prop_assert_eq!(reply.at::<String>(&[""]).unwrap(), text);
        }

        #[test]
        fn other_output_is_an_error_without_the_secret(noise in any::<Vec<u8>>()) {
            let printed = [&noise[..], b" s3cret"].concat();
            let error = Reply::parse("status", &printed, &printed, Some("orca://pair?code=s3cret"));
            prop_assert!(!error.err().unwrap().to_string().contains("s3cret"));
        }

        #[test]
        fn a_refused_report_never_reads_as_done(reason in ".*", as_text: bool, shape in 0..3usize) {
            let rejection = &[json!({ "reason": reason }), json!(reason), json!([])][shape];
            let payload = json!({ "outcome": "succeeded", "taskId": 7, "_orcaLifecycleRejection": rejection });
            let payload = if as_text { json!(payload.to_string()) } else { payload };
            let row = json!({ "id": "msg_1", "type": "worker_done", "payload": payload });
            let refused = matches!(Message::deserialize(row).unwrap().kind, MessageKind::Refused { .. });
            prop_assert!(refused);
        }
    }
}
