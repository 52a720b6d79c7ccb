//! Compares the names of required secrets with the names that are set. It never asks for a value.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::Shipcheck;
use crate::checks::context::{read_document, unusable};
use crate::checks::markdown::{self, Block, bullets, inline, inline_list, words};
use crate::checks::tool::{Gh, Tool};
use crate::checks::{Faults, Result, failed, paths};

pub(crate) const FILE: &str = ".claude/required-secrets.md";

const VERCEL: Tool = Tool {
    name: "vercel",
    install_hint: "Run: npm install --global vercel",
    login_command: "vercel login",
    logged_out_errors: &["No existing credentials", "token is not valid"],
};

const WRANGLER: Tool = Tool {
    name: "wrangler",
    install_hint: "Run: npm install --global wrangler",
    login_command: "wrangler login",
    logged_out_errors: &["CLOUDFLARE_API_TOKEN", "Not logged in", "Authentication error"],
};

/// The secrets that one target needs.
pub(crate) struct SecretList {
    name: String,
    target: Target,
    /// The name of each secret, and what breaks without it.
    required: Vec<(String, String)>,
}

/// A GitHub repository or one of its environments, a Vercel project, or a Cloudflare worker.
enum Target {
    GitHub(Option<String>),
    Vercel { project: String, environment: String },
    Worker(String),
    Other(String),
}

#[derive(Deserialize)]
struct ListedSecret {
    name: String,
}

pub(super) fn run(check: &Shipcheck) -> Result<String> {
    let (mut missing, mut names, mut unchecked, mut found) = (vec![], vec![], vec![], 0);
    for list in check.read_checklist(FILE, parse)?.iter().filter(|it| !it.required.is_empty()) {
        let Some(set) = list.target.names_that_are_set(&check.context.repo.root)? else {
            unchecked.push(list.name.clone());
            continue;
        };
        for (name, purpose) in &list.required {
            if list.target.contains(&set, name) {
                found += 1;
                continue;
            }
            let (place, fix) = (&list.name, list.target.command_to_set(name));
            missing.push(format!("{} in {place}: {purpose}\nSet it: {fix}", inline(name)));
            names.push(name.clone());
        }
    }
    if !missing.is_empty() {
        let (list, names) = (bullets(missing), inline_list(names));
        return Err(failed(format!("# Missing secrets\n\n{list}\nNot set: {names}.")));
    }
    let mut text = format!("Required names that are set: {found}.");
    if !unchecked.is_empty() {
        text += &format!(" UNCHECKED, as their target is unknown: {}.", unchecked.join(", "));
    }
    Ok(text)
}

pub(crate) fn parse(text: &str) -> Result<Vec<SecretList>> {
    let (mut faults, mut lists) = (Faults::default(), Vec::new());
    for block in markdown::sections(text) {
        let items = block.items(&["Target"]);
        let Some(target) = block.code("Target") else {
            if block.level > 1 && items.iter().any(starts_with_name) {
                faults.add_at(block.line, "this section has no `Target:` line");
            }
            continue;
        };
        let mut required = Vec::new();
        for item in items.iter().filter(|item| !paths::is_none(item.title)) {
            let sentence = item.sentence(&["Target"]);
            let (names, purpose) = markdown::code_spans(&sentence);
            let is_allowed = |c: char| c.is_alphanumeric() || "_-.".contains(c);
            if names.is_empty() || !names.concat().chars().all(is_allowed) {
                let form = "write \"- `NAME`: what breaks without it\", with no value";
                faults.add_at(item.line, form);
            }
            if let Some(nested) = item.items(&["Target"]).iter().find(|it| starts_with_name(it)) {
                faults.add_at(nested.line, "a nested name would go unchecked; unindent it");
            }
            required.extend(names.iter().map(|name| ((*name).to_owned(), purpose.to_owned())));
        }
        // Names in a table or a paragraph must not count as an empty list.
        if items.is_empty() && !block.lines.iter().any(|line| paths::is_none(line.text)) {
            faults.add_at(block.line, "list each name as \"- `NAME`: why\", or write \"None.\"");
        }
        if block.count("Target") > 1 {
            faults.add_at(block.line, "give each `Target:` a `##` section of its own");
        }
        match Target::parse(&target) {
            Ok(target) => lists.push(SecretList { name: block.title.into(), target, required }),
            Err(error) => faults.add_at(block.line, error),
        }
    }
    if lists.is_empty() && !text.lines().any(paths::is_none) {
        faults.add("no section has a `Target:` line; write \"None.\" if no secret is needed");
    }
    faults.fail_if_any(format!("{FILE} cannot be used")).map(|()| lists)
}

/// Returns whether the item starts with a code span, or with a word such as `API_KEY`.
fn starts_with_name(item: &Block) -> bool {
    let title = item.title.trim_start_matches('*');
    let word = title.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default();
    title.starts_with('`') || word.contains('_') && !word.contains(char::is_lowercase)
}

impl Target {
    fn parse(text: &str) -> Result<Self> {
        let parts: Vec<&str> = text.split(':').map(str::trim).collect();
        let are_valid = parts.iter().all(|part| !part.is_empty() && !part.starts_with('-'));
        match (parts[0].to_lowercase().as_str(), &parts[1..]) {
            ("github-actions", []) => Ok(Self::GitHub(None)),
            ("github-environment", &[name]) if are_valid => Ok(Self::GitHub(Some(name.into()))),
            ("vercel", &[project, environment]) if are_valid => {
                Ok(Self::Vercel { project: project.into(), environment: environment.into() })
            }
            ("cloudflare-worker", &[name]) if are_valid => Ok(Self::Worker(name.into())),
            // A typing mistake in a known target must not count as a platform that is unknown.
            (other, _) => {
                let form = match words(other).split(' ').collect::<Vec<_>>()[..] {
                    ["github", ..] => "`github-actions` or `github-environment:NAME`",
                    ["vercel", ..] => "`vercel:PROJECT:ENVIRONMENT`",
                    ["cloudflare"] | ["cloudflare", "worker" | "workers", ..] => {
                        "`cloudflare-worker:NAME`"
                    }
                    _ => return Ok(Self::Other(text.into())),
                };
                Err(failed(format!("the target must read {form}")))
            }
        }
    }

    /// Asks the target for its names. Returns `None` for a platform that is unknown.
    fn names_that_are_set(&self, root: &Path) -> Result<Option<BTreeSet<String>>> {
        let names = |listed: Vec<ListedSecret>| listed.into_iter().map(|named| named.name);
        Ok(Some(match self {
            Self::GitHub(environment) => {
                let list = |kind| {
                    let mut args = vec![kind, "list", "--json", "name"];
                    args.extend(environment.iter().flat_map(|name| ["--env", name]));
                    Gh(root).json(&args).map(names)
                };
                list("secret")?.chain(list("variable")?).collect()
            }
            // Vercel's JSON contains values, so the names are read from the table that it prints.
            Self::Vercel { project, environment } => {
                let table = VERCEL.run(root, &["env", "ls", environment, "--project", project])?;
                let table = crate::util::term::plain(&table);
                let first = table.lines().filter_map(|row| row.split_whitespace().next());
                first.skip(1).map(str::to_owned).collect()
            }
            Self::Worker(name) => {
                let secrets = WRANGLER.json(root, &["secret", "list", "--name", name])?;
                names(secrets).chain(worker_vars(root, name)?).collect()
            }
            Self::Other(_) => return Ok(None),
        }))
    }

    /// GitHub stores names in capitals and ignores case when it matches them.
    fn contains(&self, set: &BTreeSet<String>, name: &str) -> bool {
        set.contains(name) || matches!(self, Self::GitHub(_)) && set.contains(&name.to_uppercase())
    }

    fn command_to_set(&self, name: &str) -> String {
        crate::platform::command_line(match self {
            Self::GitHub(None) => vec!["gh", "secret", "set", name],
            Self::GitHub(Some(env)) => vec!["gh", "secret", "set", name, "--env", env],
            Self::Vercel { project, environment } => {
                vec!["vercel", "env", "add", name, environment, "--project", project]
            }
            Self::Worker(worker) => vec!["wrangler", "secret", "put", name, "--name", worker],
            Self::Other(target) => vec![target.as_str()],
        })
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WorkerConfig {
    name: Option<String>,
    vars: BTreeMap<String, IgnoredAny>,
    env: BTreeMap<String, WorkerConfig>,
}

/// Returns the variables that the Wrangler config gives this worker. An environment inherits none.
fn worker_vars(root: &Path, worker: &str) -> Result<Vec<String>> {
    let files = ["wrangler.json", "wrangler.jsonc", "wrangler.toml"].map(|name| root.join(name));
    let Some(file) = files.iter().find(|file| file.exists()) else { return Ok(Vec::new()) };
    let text = read_document(file)?;
    let config: WorkerConfig = if file.ends_with("wrangler.toml") {
        // The full error would show a line of the file, and with it a value.
        toml::from_str(&text).map_err(|error| unusable(file, error.message()))?
    } else {
        json5::from_str(&text).map_err(|error| unusable(file, error))?
    };
    let top = config.name.unwrap_or_default();
    let environments = config.env.into_iter();
    let others = environments.map(|(env, it)| (it.name.unwrap_or(format!("{top}-{env}")), it.vars));
    let vars = others.chain([(top.clone(), config.vars)]).find(|(name, _)| name == worker);
    Ok(vars.into_iter().flat_map(|(_, vars)| vars.into_keys()).collect())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::checks::markdown::tests::mangled;

    const SAMPLE: &str = "# Secrets\n## CI\nTarget: `github-actions`\n- `A`, `B` - deploys\n\
        ## Web\n- **Target:** vercel:shop:production\n- `C`: payments\n";

    #[test]
    fn each_name_keeps_its_environment_and_purpose() {
        let lists = parse(SAMPLE).unwrap();
        assert_eq!(lists[0].required[1], ("B".into(), "deploys".into()));
        assert_eq!(lists[1].required, [("C".into(), "payments".into())]);
    }

    #[test]
    fn a_value_in_the_file_is_refused_without_being_repeated() {
        let error = parse(&SAMPLE.replace("`C`", "`C=hunter2`")).err().unwrap().to_string();
        assert!(error.contains("line 7") && !error.contains("hunter2"), "{error}");
    }

    #[test]
    fn names_that_would_go_unchecked_are_refused() {
        let error = |text: String| parse(&text).err().unwrap().to_string();
        assert!(error(SAMPLE.replace("- `C`:", "| `C` |")).contains("line 5: list each name"));
        assert!(error(SAMPLE.replace("## Web", "**Web**")).contains("section of its own"));
        assert!(error(SAMPLE.replace("- `C`", "- `C`\n  - `D`")).contains("line 8: a nested name"));
        assert!(error(format!("{SAMPLE}## More\n- API_KEY: x")).contains("no `Target:` line"));
        for typo in ["GitHub Actions", "github-action", "Vercel (shop)", "cloudflare-workers:api"] {
            assert!(error(SAMPLE.replace("github-actions", typo)).contains("must read"), "{typo}");
        }
        assert!(parse(&SAMPLE.replace("github-actions", "cloudflare-pages:shop")).is_ok());
        assert!(parse(&SAMPLE.replace("- `C`: payments", "None.")).is_ok());
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn a_file_is_never_taken_for_an_empty_one(text in mangled(SAMPLE)) {
            prop_assert!(parse(&text).map_or(true, |lists| !lists.is_empty()));
        }
    }
}
