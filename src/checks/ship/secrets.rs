//! Comparing the names of required secrets with those that are set. No value is asked for or kept.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::Shipcheck;
use super::shipment::Stage;
use crate::checks::context::read_document;
use crate::checks::gh::Gh;
use crate::checks::markdown::{self, Block, bullets, inline, inline_list, words};
use crate::checks::stop::Faults;
use crate::checks::tool::Tool;
use crate::checks::{Result, Stop, paths};

pub const FILE: &str = ".claude/required-secrets.md";

const VERCEL: Tool = Tool {
    name: "vercel",
    install: "Run: npm install --global vercel",
    login: "vercel login",
    logged_out: &["No existing credentials", "token is not valid"],
};

const WRANGLER: Tool = Tool {
    name: "wrangler",
    install: "Run: npm install --global wrangler",
    login: "wrangler login",
    logged_out: &["CLOUDFLARE_API_TOKEN", "Not logged in", "Authentication error"],
};

pub struct Environment {
    name: String,
    target: Target,
    /// Each name, and what breaks without it.
    required: Vec<(String, String)>,
}

enum Target {
    GitHub { environment: Option<String> },
    Vercel { project: String, environment: String },
    Worker(String),
    Other(String),
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

pub fn secrets(check: &Shipcheck) -> Result<String> {
    check.stage(Stage::Secrets, |_| {
        let (mut missing, mut names, mut unchecked, mut found) = (vec![], vec![], vec![], 0);
        for environment in check.checklist(FILE, parse)?.iter().filter(|e| !e.required.is_empty()) {
            let Some(set) = environment.target.names(&check.context.repo.root)? else {
                unchecked.push(environment.name.clone());
                continue;
            };
            for (name, purpose) in &environment.required {
                if environment.target.holds(&set, name) {
                    found += 1;
                    continue;
                }
                let (place, fix) = (&environment.name, environment.target.setter(name));
                missing.push(format!("{} in {place}: {purpose}\nSet it: {fix}", inline(name)));
                names.push(name.clone());
            }
        }
        if !missing.is_empty() {
            let (list, names) = (bullets(missing), inline_list(names));
            return Err(Stop::Failed(format!("# Missing secrets\n\n{list}\nNot set: {names}.")));
        }
        let mut text = format!("Required names that are set: {found}.");
        if !unchecked.is_empty() {
            text += &format!(" UNCHECKED, as their target is unknown: {}.", unchecked.join(", "));
        }
        Ok(text)
    })
}

pub fn parse(text: &str) -> Result<Vec<Environment>> {
    let (mut faults, mut environments) = (Faults::default(), Vec::new());
    for block in markdown::sections(text) {
        let items = block.items(&["Target"]);
        let Some(target) = block.code("Target") else {
            if block.level > 1 && items.iter().any(opens_with_a_name) {
                faults.add_at(block.line, "this section has no `Target:` line");
            }
            continue;
        };
        let mut required = Vec::new();
        for item in items.iter().filter(|item| !paths::is_none(item.title)) {
            let sentence = item.sentence(&["Target"]);
            let (names, purpose) = markdown::code_spans(&sentence);
            let is_name =
                |name: &&str| name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
            if names.is_empty() || !names.iter().all(is_name) {
                faults
                    .add_at(item.line, "write \"- `NAME`: what breaks without it\", with no value");
            }
            if let Some(nested) = item.items(&["Target"]).iter().find(|it| opens_with_a_name(it)) {
                faults.add_at(nested.line, "a nested name would go unchecked; unindent it");
            }
            required.extend(names.iter().map(|name| ((*name).to_owned(), purpose.to_owned())));
        }
        // Names in a table or a paragraph must not pass for an empty list.
        if items.is_empty() && !block.lines.iter().any(|line| paths::is_none(line.text)) {
            faults.add_at(block.line, "list each name as \"- `NAME`: why\", or write \"None.\"");
        }
        if block.count("Target") > 1 {
            faults.add_at(block.line, "give each `Target:` a `##` section of its own");
        }
        match Target::parse(&target) {
            Ok(target) => {
                environments.push(Environment { name: block.title.into(), target, required })
            }
            Err(form) => faults.add_at(block.line, format!("the target must read {form}")),
        }
    }
    if environments.is_empty() && !text.lines().any(paths::is_none) {
        faults.add("no section has a `Target:` line; write \"None.\" if no secret is needed");
    }
    faults.settle(format!("{FILE} cannot be used")).map(|()| environments)
}

/// In backticks, or spelt as only a variable is.
fn opens_with_a_name(item: &Block) -> bool {
    let title = item.title.trim_start_matches('*');
    let word = title.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default();
    title.starts_with('`') || word.contains('_') && !word.contains(char::is_lowercase)
}

impl Target {
    fn parse(text: &str) -> std::result::Result<Self, &'static str> {
        let parts: Vec<&str> = text.split(':').map(str::trim).collect();
        let sound = parts.iter().all(|part| !part.is_empty() && !part.starts_with('-'));
        Ok(match (parts[0].to_lowercase().as_str(), &parts[1..]) {
            ("github-actions", []) => Self::GitHub { environment: None },
            ("github-environment", &[name]) if sound => {
                Self::GitHub { environment: Some(name.into()) }
            }
            ("vercel", &[project, environment]) if sound => {
                Self::Vercel { project: project.into(), environment: environment.into() }
            }
            ("cloudflare-worker", &[name]) if sound => Self::Worker(name.into()),
            // A slip in one of these must not pass for a platform that cannot be checked.
            (other, _) => match words(other).split(' ').collect::<Vec<_>>()[..] {
                ["github", ..] => return Err("`github-actions` or `github-environment:NAME`"),
                ["vercel", ..] => return Err("`vercel:PROJECT:ENVIRONMENT`"),
                ["cloudflare"] | ["cloudflare", "worker" | "workers", ..] => {
                    return Err("`cloudflare-worker:NAME`");
                }
                _ => Self::Other(text.into()),
            },
        })
    }

    /// The names that are set there, if we know how to ask.
    fn names(&self, root: &Path) -> Result<Option<BTreeSet<String>>> {
        let names = |listed: Vec<Named>| listed.into_iter().map(|named| named.name);
        Ok(Some(match self {
            Self::GitHub { environment } => {
                let list = |kind| {
                    let mut args = vec![kind, "list", "--json", "name"];
                    args.extend(environment.iter().flat_map(|name| ["--env", name]));
                    Gh(root).json(&args).map(names)
                };
                list("secret")?.chain(list("variable")?).collect()
            }
            // Its JSON holds readable values in full, so we take the first column of its table.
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

    /// GitHub keeps its names in capitals and matches them in any case.
    fn holds(&self, set: &BTreeSet<String>, name: &str) -> bool {
        set.contains(name)
            || matches!(self, Self::GitHub { .. }) && set.contains(&name.to_uppercase())
    }

    fn setter(&self, name: &str) -> String {
        crate::platform::command_line(match self {
            Self::GitHub { environment: None } => vec!["gh", "secret", "set", name],
            Self::GitHub { environment: Some(env) } => {
                vec!["gh", "secret", "set", name, "--env", env]
            }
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

/// The plain variables that the wrangler config gives this worker. Environments inherit none.
fn worker_vars(root: &Path, worker: &str) -> Result<Vec<String>> {
    let files = ["wrangler.json", "wrangler.jsonc", "wrangler.toml"].map(|name| root.join(name));
    let Some(file) = files.iter().find(|file| file.exists()) else { return Ok(Vec::new()) };
    let text = read_document(file)?;
    let config: WorkerConfig = if file.ends_with("wrangler.toml") {
        // The full error would show a line of the file, and with it a value.
        toml::from_str(&text).map_err(|error| Stop::at(file)(error.message()))?
    } else {
        json5::from_str(&text).map_err(Stop::at(file))?
    };
    let top = config.name.unwrap_or_default();
    let others =
        config.env.into_iter().map(|(env, c)| (c.name.unwrap_or(format!("{top}-{env}")), c.vars));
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
        let environments = parse(SAMPLE).unwrap();
        assert_eq!(environments[0].required[1], ("B".into(), "deploys".into()));
        assert_eq!(environments[1].required, [("C".into(), "payments".into())]);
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
        for slip in ["GitHub Actions", "github-action", "Vercel (shop)", "cloudflare-workers:api"] {
            assert!(error(SAMPLE.replace("github-actions", slip)).contains("must read"), "{slip}");
        }
        assert!(parse(&SAMPLE.replace("github-actions", "cloudflare-pages:shop")).is_ok());
        assert!(parse(&SAMPLE.replace("- `C`: payments", "None.")).is_ok());
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn a_file_is_never_taken_for_an_empty_one(text in mangled(SAMPLE)) {
            prop_assert!(parse(&text).map_or(true, |environments| !environments.is_empty()));
        }
    }
}
