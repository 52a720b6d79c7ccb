//! Reads `notify.json`. Its URL and token are secrets, so no message here quotes a value of it.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::{env, fmt};

use serde_json::{Map, Value};
use url::Url;

use crate::util::files::read_text_file;
use crate::util::term::one_line;

const LIMIT: u64 = 1 << 20;
const KEYS: [&str; 7] = ["enabled", "provider", "url", "token", "chatId", "to", "events"];

#[derive(Clone, PartialEq)]
pub(super) enum Provider {
    Slack,
    Telegram { chat: String },
    Teams,
    WhatsApp { token: String, to: String },
    Generic,
}

impl Provider {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Slack => "slack",
            Self::Telegram { .. } => "telegram",
            Self::Teams => "teams",
            Self::WhatsApp { .. } => "whatsapp",
            Self::Generic => "generic",
        }
    }
}

/// Where notifications go, and which. It displays as one line that holds no secret.
#[derive(Clone, PartialEq)]
pub struct Config {
    pub(super) provider: Provider,
    pub(super) url: Url,
    pub(super) on_step: bool,
    pub(super) on_run: bool,
}

impl fmt::Display for Config {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let step = if self.on_step { "after each step, " } else { "" };
        let run = if self.on_run { "at the end of the run, " } else { "" };
        write!(f, "{} ({step}{run}when a person is needed)", self.provider.name())
    }
}

/// What one file says.
enum Setting {
    /// Not filled in, as the kit's installer leaves it.
    Blank,
    Off,
    On(Config),
}

/// The notifications to send, if any, and warnings about the file.
///
/// `ORCA_FLOW_NOTIFY_FILE` names the file. Otherwise it is the first that is filled in of
/// `orca_dir`'s and the main checkout's, since a new worktree has no ignored files.
pub fn load(orca_dir: Option<&Path>, main_checkout: &Path) -> (Option<Config>, Vec<String>) {
    let named = env::var_os("ORCA_FLOW_NOTIFY_FILE").filter(|path| !path.is_empty());
    let mut paths: Vec<PathBuf> = match &named {
        Some(path) => vec![path.into()],
        None => (orca_dir
            .and_then(Path::parent)
            .map(crate::config::orca_dirs)
            .into_iter()
            .flatten()
            .chain([main_checkout.join(".orca")]))
        .map(|folder| folder.join("notify.json"))
        .collect(),
    };
    paths.dedup();
    let mut warnings = Vec::new();
    for path in paths {
        let mut warn = |text: String| warnings.push(format!("{}: {text}", path.display()));
        let setting = match read_text_file(&path, LIMIT) {
            Ok(text) => parse(&text, &|name| env::var(name).ok(), &mut warn),
            Err(error) if error.kind() == ErrorKind::NotFound && named.is_none() => continue,
            Err(error) => Err(error.to_string()),
        };
        match setting {
            Ok(Setting::Blank) => continue,
            Ok(Setting::On(config)) => return (Some(config), warnings),
            Ok(Setting::Off) => {}
            Err(problem) => warn(format!("{problem}. Notifications are off")),
        }
        break;
    }
    (None, warnings)
}

type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

fn parse(
    text: &str,
    variables: Variables,
    warn: &mut dyn FnMut(String),
) -> Result<Setting, String> {
    if text.trim().is_empty() {
        return Ok(Setting::Blank);
    }
    let fields = object(text)?;
    for key in fields.keys().filter(|key| !key.starts_with("//") && !KEYS.contains(&key.as_str())) {
        warn(format!("unknown key {:?}; the keys are {}", one_line(key, 24), KEYS.join(", ")));
    }
    match fields.get("enabled") {
        Some(Value::Bool(false)) => return Ok(Setting::Off),
        None | Some(Value::Bool(true) | Value::Null) => {}
        Some(_) => return Err("`enabled` must be true or false, without quotes".into()),
    }
    let text = |key: &str| match fields.get(key) {
        None | Some(Value::Null) => Ok(String::new()),
        Some(Value::Number(number)) => Ok(number.to_string()),
        Some(Value::String(text)) => Ok(expand(text, variables)?.trim().to_owned()),
        Some(_) => Err(format!("`{key}` must be a string")),
    };
    let (name, url) = (text("provider")?.to_lowercase(), text("url")?);
    if url.is_empty() {
        return Ok(Setting::Blank);
    }
    let needed = |key: &str| {
        Some(text(key)?).filter(|value| !value.is_empty()).ok_or(format!("{name} needs `{key}`"))
    };
    let provider = match name.as_str() {
        "slack" => Provider::Slack,
        "telegram" => Provider::Telegram { chat: needed("chatId")? },
        "teams" => Provider::Teams,
        "whatsapp" => Provider::WhatsApp { token: needed("token")?, to: needed("to")? },
        "generic" => Provider::Generic,
        _ => return Err("`provider` must be slack, telegram, teams, whatsapp or generic".into()),
    };
    let url = Url::parse(&url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or("`url` must be a whole address that starts with https:// or http://")?;
    Ok(match events(fields.get("events"), warn)? {
        (false, false) => Setting::Off,
        (on_step, on_run) => Setting::On(Config { provider, url, on_step, on_run }),
    })
}

fn object(text: &str) -> Result<Map<String, Value>, String> {
    match jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default())
        .map(|parsed| parsed.value.map(Value::from))
    {
        Ok(Some(Value::Object(fields))) => Ok(fields),
        Ok(_) => Err("it must hold one object, in { }".into()),
        Err(error) => {
            let (line, column) = (error.line_display(), error.column_display());
            Err(format!("it is not valid JSON at line {line}, column {column}"))
        }
    }
}

fn events(listed: Option<&Value>, warn: &mut dyn FnMut(String)) -> Result<(bool, bool), String> {
    let listed = match listed {
        None | Some(Value::Null) => return Ok((true, true)),
        Some(Value::Array(listed)) => listed,
        Some(_) => return Err(r#"`events` must be a list, such as ["step", "run"]"#.into()),
    };
    for unknown in listed.iter().filter(|event| *event != "step" && *event != "run") {
        let unknown = one_line(&unknown.to_string(), 24);
        warn(format!(r#"unknown event {unknown}; the events are "step" and "run""#));
    }
    Ok((listed.iter().any(|event| event == "step"), listed.iter().any(|event| event == "run")))
}

/// Replaces each `${env:NAME}`. With a hole in it, a secret would go to the wrong address.
fn expand(text: &str, variables: Variables) -> Result<String, String> {
    let mut unset = None;
    let expanded = crate::util::redact::replace_references(text, &mut |name| {
        let value = variables(name).unwrap_or_default();
        if value.is_empty() {
            unset = Some(format!("the variable {} is not set", one_line(name, 60)));
        }
        value
    });
    unset.map_or(Ok(expanded), Err)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// What a file comes to, and every word that is said about it.
    fn read(text: &str) -> (Option<Config>, String) {
        let mut said = Vec::new();
        let variables =
            |name: &str| (name == "HOOK").then(|| "https://example.com/s3cret".to_owned());
        let config = match parse(text, &variables, &mut |warning| said.push(warning)) {
            Ok(Setting::On(config)) => Some(config),
            Ok(Setting::Blank | Setting::Off) => None,
            Err(problem) => return (None, problem),
        };
        (config, said.join("\n"))
    }

    #[test]
    fn a_file_that_is_blank_or_turned_off_says_nothing() {
        let on = r#"provider: "slack", url: "${env:HOOK}""#;
        let off = [format!("{{ {on}, enabled: false }}"), format!("{{ {on}, events: [] }}")];
        for text in ["", "{}", r#"{ "//": [1], "provider": "", "url": "" }"#, &off[0], &off[1]] {
            assert!(read(text) == (None, String::new()), "{text}");
        }
        assert_eq!(read(&format!("{{ {on} }}")).0.unwrap().url.path(), "/s3cret");
    }

    #[test]
    fn each_mistake_is_named() {
        for (fields, cause) in [
            (r#"provider: "", url: "https://a""#, "`provider` must be slack"),
            (r#"provider: "irc", url: "https://a""#, "`provider` must be slack"),
            (r#"provider: "slack", url: "hooks.slack.com/x""#, "`url` must be a whole address"),
            (r#"provider: "slack", url: "${env:NONE}""#, "NONE is not set"),
            (r#"provider: "telegram", url: "https://a""#, "telegram needs `chatId`"),
            (r#"provider: "whatsapp", url: "https://a", token: "t""#, "whatsapp needs `to`"),
            (r#"provider: "slack", url: "https://a", events: ["all"]"#, r#"unknown event "all""#),
            (r#"provider: "slack", URL: "https://a""#, r#"unknown key "URL""#),
            (r#"enabled: "false""#, "true or false"),
            ("\n url: ]", "line 2"),
        ] {
            let (config, said) = read(&format!("{{ {fields} }}"));
            assert!(config.is_none() && said.contains(cause), "{fields}: {said}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(512))]

        #[test]
        fn no_slip_of_the_hand_makes_it_quote_the_secret(place in 0..70usize, slip in r#"[\[\]{}",:\\/ é\n]{1,2}"#) {
            let mut text = r#"{ "provider": "slack", "url": "https://example.com/s3cret", "to": 1 }  "#.to_owned();
            text.insert_str(place, &slip);
            let (config, said) = read(&text);
            let described = config.map(|config| config.to_string()).unwrap_or_default();
            prop_assert!(!(said + &described).contains("s3cret"));
        }
    }
}
