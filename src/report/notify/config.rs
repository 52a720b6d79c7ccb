//! Reads `notify.json`. The URL and the token are secrets, so no message here quotes a value.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::{env, fmt};

use serde_json::{Map, Value};
use url::Url;

use crate::util::error::UserError;
use crate::util::files::read_text_file_unnamed;
use crate::util::term::one_line;

const MAX_BYTES: u64 = 1 << 20;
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
    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::Slack => "slack",
            Self::Telegram { .. } => "telegram",
            Self::Teams => "teams",
            Self::WhatsApp { .. } => "whatsapp",
            Self::Generic => "generic",
        }
    }
}

/// Where notifications go, and which are sent. `Display` gives one line that holds no secret.
#[derive(Clone, PartialEq)]
pub(crate) struct Config {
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

enum FileContent {
    /// The file is not filled in, which is how the kit's installer leaves it.
    Blank,
    Off,
    On(Config),
}

/// Returns the config, if notifications are on, and warnings about the file.
///
/// `ORCA_FLOW_NOTIFY_FILE` names the file. Otherwise the first file that is filled in is used: that
/// of `orca_dir`, then that of the main checkout, because a new worktree has no ignored files.
pub(crate) fn load(orca_dir: Option<&Path>, main_checkout: &Path) -> (Option<Config>, Vec<String>) {
    let named = env::var_os("ORCA_FLOW_NOTIFY_FILE").filter(|path| !path.is_empty());
    let folders = orca_dir.and_then(Path::parent).into_iter().flat_map(crate::config::orca_dirs);
    let folders = folders.chain([main_checkout.join(".orca")]);
    let mut paths: Vec<PathBuf> = match &named {
        Some(path) => vec![path.into()],
        None => folders.map(|folder| folder.join("notify.json")).collect(),
    };
    paths.dedup();
    let mut warnings = Vec::new();
    for path in paths {
        let mut warn = |text: String| warnings.push(format!("{}: {text}", path.display()));
        let content = match read_text_file_unnamed(&path, MAX_BYTES) {
            Ok(text) => parse(&text, &|name| env::var(name).ok(), &mut warn),
            Err(error) if error.kind() == ErrorKind::NotFound && named.is_none() => continue,
            Err(error) => Err(UserError::new(error.to_string())),
        };
        match content {
            Ok(FileContent::Blank) => continue,
            Ok(FileContent::On(config)) => return (Some(config), warnings),
            Ok(FileContent::Off) => {}
            Err(problem) => warn(format!("{problem}. Notifications are off")),
        }
        break;
    }
    (None, warnings)
}

type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;
type Warn<'a> = &'a mut dyn FnMut(String);

fn parse(text: &str, variables: Variables, warn: Warn) -> Result<FileContent, UserError> {
    if text.trim().is_empty() {
        return Ok(FileContent::Blank);
    }
    let fields = object(text)?;
    for key in fields.keys().filter(|key| !key.starts_with("//") && !KEYS.contains(&key.as_str())) {
        warn(format!("unknown key {:?}; the keys are {}", one_line(key, 24), KEYS.join(", ")));
    }
    match fields.get("enabled") {
        Some(Value::Bool(false)) => return Ok(FileContent::Off),
        None | Some(Value::Bool(true) | Value::Null) => {}
        Some(_) => return refuse("`enabled` must be true or false, without quotes"),
    }
    let text = |key: &str| match fields.get(key) {
        None | Some(Value::Null) => Ok(String::new()),
        Some(Value::Number(number)) => Ok(number.to_string()),
        Some(Value::String(text)) => Ok(expand(text, variables)?.trim().to_owned()),
        Some(_) => refuse(&format!("`{key}` must be a string")),
    };
    let (name, url) = (text("provider")?.to_lowercase(), text("url")?);
    if url.is_empty() {
        return Ok(FileContent::Blank);
    }
    let required = |key: &str| {
        let value = text(key)?;
        if value.is_empty() { refuse(&format!("{name} needs `{key}`")) } else { Ok(value) }
    };
    let provider = match name.as_str() {
        "slack" => Provider::Slack,
        "telegram" => Provider::Telegram { chat: required("chatId")? },
        "teams" => Provider::Teams,
        "whatsapp" => Provider::WhatsApp { token: required("token")?, to: required("to")? },
        "generic" => Provider::Generic,
        _ => return refuse("`provider` must be slack, telegram, teams, whatsapp or generic"),
    };
    let Some(url) = Url::parse(&url).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
    else {
        return refuse("`url` must be a whole address that starts with https:// or http://");
    };
    Ok(match events(fields.get("events"), warn)? {
        (false, false) => FileContent::Off,
        (on_step, on_run) => FileContent::On(Config { provider, url, on_step, on_run }),
    })
}

fn refuse<T>(problem: &str) -> Result<T, UserError> {
    Err(UserError::new(problem))
}

fn object(text: &str) -> Result<Map<String, Value>, UserError> {
    let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default());
    match parsed.map(|parsed| parsed.value.map(Value::from)) {
        Ok(Some(Value::Object(fields))) => Ok(fields),
        Ok(_) => refuse("it must hold one object, in { }"),
        Err(error) => {
            let (line, column) = (error.line_display(), error.column_display());
            refuse(&format!("it is not valid JSON at line {line}, column {column}"))
        }
    }
}

fn events(listed: Option<&Value>, warn: Warn) -> Result<(bool, bool), UserError> {
    let listed = match listed {
        None | Some(Value::Null) => return Ok((true, true)),
        Some(Value::Array(listed)) => listed,
        Some(_) => return refuse(r#"`events` must be a list, such as ["step", "run"]"#),
    };
    for unknown in listed.iter().filter(|event| *event != "step" && *event != "run") {
        let unknown = one_line(&unknown.to_string(), 24);
        warn(format!(r#"unknown event {unknown}; the events are "step" and "run""#));
    }
    Ok((listed.iter().any(|event| event == "step"), listed.iter().any(|event| event == "run")))
}

/// Replaces each `${env:NAME}`. An unset variable is an error, because an incomplete URL could send
/// a secret to the wrong address.
fn expand(text: &str, variables: Variables) -> Result<String, UserError> {
    let mut unset = None;
    let expanded = crate::util::redact::replace_references(text, &mut |name| {
        let value = variables(name).unwrap_or_default();
        if value.is_empty() {
            unset = Some(UserError::new(format!("the variable {} is not set", one_line(name, 60))));
        }
        value
    });
    unset.map_or(Ok(expanded), Err)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Returns the config in `text`, and all messages about it.
    fn read(text: &str) -> (Option<Config>, String) {
        let mut warnings = Vec::new();
        let variables =
            |name: &str| (name == "HOOK").then(|| "https://example.com/s3cret".to_owned());
        let config = match parse(text, &variables, &mut |warning| warnings.push(warning)) {
            Ok(FileContent::On(config)) => Some(config),
            Ok(FileContent::Blank | FileContent::Off) => None,
            Err(problem) => return (None, problem.to_string()),
        };
        (config, warnings.join("\n"))
    }

    #[test]
    fn a_blank_or_disabled_file_gives_no_warning() {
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
            let (config, warnings) = read(&format!("{{ {fields} }}"));
            assert!(config.is_none() && warnings.contains(cause), "{fields}: {warnings}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(512))]

        #[test]
        fn no_typing_mistake_makes_a_warning_quote_the_secret(index in 0..70usize, typo in r#"[\[\]{}",:\\/ é\n]{1,2}"#) {
            let mut text = r#"{ "provider": "slack", "url": "https://example.com/s3cret", "to": 1 }  "#.to_owned();
            text.insert_str(index, &typo);
            let (config, warnings) = read(&text);
            let described = config.map(|config| config.to_string()).unwrap_or_default();
            prop_assert!(!(warnings + &described).contains("s3cret"));
        }
    }
}
