//! The repository's smoke checklist: where the deployment is, and the flows to walk through.

use std::collections::BTreeSet;
use std::time::Duration;

use url::Url;

use crate::checks::markdown::{self, Block, words};
use crate::checks::{Faults, Result, paths};

pub(crate) const FILE: &str = ".claude/smoke-checklist.md";

const FLOW_FIELDS: &[&str] = &["Expect", "Test data", "Safe in"];

pub(crate) struct SmokeChecklist {
    /// This is `None` if there is nothing to open in a browser.
    pub url: Option<Url>,
    pub environment: String,
    pub commit_source: Option<CommitSource>,
    pub timeout: Duration,
    pub flows: Vec<Flow>,
}

/// How to learn which commit is served, as the `Live commit:` field says.
#[derive(Debug, PartialEq)]
pub(crate) enum CommitSource {
    Page(Url, CommitLocation),
    GitHub,
    Command(String),
}

/// Where a page shows the commit.
#[derive(Debug, PartialEq)]
pub(crate) enum CommitLocation {
    Field(String),
    Body,
    Header(String),
    Meta(String),
}

pub(crate) struct Flow {
    pub name: String,
    pub steps: usize,
    /// Whether the flow has no `Safe in:` line, or that line names this environment.
    pub safe: bool,
}

pub(crate) fn parse(text: &str) -> Result<SmokeChecklist> {
    let blocks = markdown::sections(text);
    let mut faults = Faults::default();
    let missing = Block { line: 1, ..Block::default() };
    let deploy = blocks.iter().find(|block| block.titled("Deploy").is_some()).unwrap_or(&missing);
    let mut fault = |what: &str| faults.add_at(deploy.line, what);
    let typed = deploy.code("URL").unwrap_or_default();
    let address = typed.split_whitespace().next().unwrap_or_default();
    let url = http_url(address.trim_matches(['<', '>']), None);
    if url.is_none() && !paths::is_none(&typed) {
        fault("`## Deploy` needs `URL: https://…` or `URL: none`");
    }
    let typed = deploy.field("Live commit").filter(|typed| !paths::is_none(typed));
    let commit_source = typed.as_ref().and_then(|typed| CommitSource::parse(typed, url.as_ref()));
    if typed.is_some() && commit_source.is_none() {
        let page = "`json PATH FIELD`, `text PATH`, `header NAME`, `meta NAME`";
        fault(&format!("`Live commit:` must be {page}, `github` or `command COMMAND`"));
    }
    let timeout = parse_duration(&deploy.code("Timeout").unwrap_or("20 min".into()));
    if timeout.is_none() {
        fault("`Timeout:` must read like `20 min` or `90 s`");
    }
    let environment = deploy.code("Environment").unwrap_or_else(|| "production".into());
    let (mut flows, mut names) = (Vec::new(), BTreeSet::new());
    for (block, name) in blocks.iter().filter_map(|block| Some((block, block.titled("Flow")?))) {
        let steps = block.items(FLOW_FIELDS).len();
        if steps == 0 || words(name).is_empty() || !names.insert(words(name)) {
            faults.add_at(block.line, "a flow needs a name of its own and numbered steps");
        }
        let safe = block.field("Safe in").is_none_or(|list| names_environment(&list, &environment));
        flows.push(Flow { name: name.to_owned(), steps, safe });
    }
    for block in blocks.iter().filter(|it| it.titled("Flow").is_none() && it.count("Expect") > 0) {
        faults.add_at(block.line, "these steps would go untested; head them `## Flow: name`");
    }
    if url.is_some() && !flows.iter().any(|flow| flow.safe) {
        faults.add(format!("there is no `## Flow: name` section that is safe in {environment}"));
    }
    faults.fail_if_any(format!("{FILE} cannot be used"))?;
    let timeout = timeout.unwrap_or_default();
    Ok(SmokeChecklist { url, environment, commit_source, timeout, flows })
}

/// Returns whether the value of a `Safe in:` field covers `environment`.
fn names_environment(list: &str, environment: &str) -> bool {
    let mut names = list.split([',', ';']).flat_map(|part| part.split(" and ")).map(words);
    let wanted = words(environment);
    names.any(|name| name == "all" || name == "any" || name.trim_end_matches(" only") == wanted)
}

impl CommitSource {
    fn parse(typed: &str, site: Option<&Url>) -> Option<Self> {
        let typed = if let Some((code, "")) = markdown::code_span(typed) { code } else { typed };
        let (kind, rest) = typed.split_once(char::is_whitespace).unwrap_or((typed, ""));
        let arguments: Vec<_> = rest.split_whitespace().map(|it| it.trim_matches('`')).collect();
        let (path, location) = match (words(kind).as_str(), arguments.as_slice()) {
            ("github", _) => return Some(Self::GitHub),
            ("command", [_, ..]) => {
                let line = markdown::code_span(rest).map_or(rest, |(code, _)| code);
                return Some(Self::Command(line.into()));
            }
            ("json", &[path, field]) => (path, CommitLocation::Field(field.into())),
            ("text", &[path]) => (path, CommitLocation::Body),
            ("header", &[name]) => ("", CommitLocation::Header(name.into())),
            ("meta", &[name]) => ("", CommitLocation::Meta(name.into())),
            _ => return None,
        };
        Some(Self::Page(http_url(path, site)?, location))
    }
}

fn http_url(address: &str, base: Option<&Url>) -> Option<Url> {
    let url = Url::options().base_url(base).parse(address).ok()?;
    ["http", "https"].contains(&url.scheme()).then_some(url)
}

fn parse_duration(typed: &str) -> Option<Duration> {
    let unit = typed.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let number: f64 = typed[..typed.len() - unit.len()].parse().ok()?;
    let seconds = match words(unit).split(' ').next()? {
        "s" | "sec" | "second" | "seconds" => 1.0,
        "" | "m" | "min" | "mins" | "minute" | "minutes" if !unit.starts_with(',') => 60.0,
        "h" | "hour" | "hours" => 3600.0,
        _ => return None,
    };
    Duration::try_from_secs_f64(number * seconds).ok()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::checks::markdown::tests::mangled;

    const SAMPLE: &str = "## Deploy\nURL: <https://shop.test/app>\nTimeout: 1.5 min\n\
        Live commit: json `/api/version` `build.sha`\n## Flow: Sign up\n1. Open\n\
        - Expect: a form\n2. Send\n## Flow: Pay\nSafe in: staging, never production\n1. Pay\n";

    #[test]
    fn a_checklist_is_read_whole() {
        let list = parse(SAMPLE).unwrap();
        let endpoint = "https://shop.test/api/version".parse().unwrap();
        let field = CommitLocation::Field("build.sha".into());
        assert_eq!(list.commit_source, Some(CommitSource::Page(endpoint, field)));
        assert_eq!(list.timeout.as_secs(), 90);
        let flows: Vec<_> = list.flows.iter().map(|f| (f.name.as_str(), f.steps, f.safe)).collect();
        assert_eq!(flows, [("Sign up", 2, true), ("Pay", 1, false)]);
    }

    #[test]
    fn steps_under_another_heading_are_refused_rather_than_left_out() {
        let error = parse(&format!("{SAMPLE}## Cart\n1. Add\n   Expect: one item")).err().unwrap();
        assert!(error.to_string().contains("line 12: these steps would go untested"), "{error}");
    }

    #[test]
    fn a_method_in_other_words_is_refused_with_the_forms_that_work() {
        let error = parse(&SAMPLE.replace("json", "see")).err().unwrap().to_string();
        assert!(error.contains("`json PATH FIELD`"), "{error}");
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn an_accepted_site_always_has_a_flow_to_walk(text in mangled(SAMPLE)) {
            if let Ok(list) = parse(&text) {
                prop_assert!(list.url.is_none() || list.flows.iter().any(|f| f.safe && f.steps > 0));
            }
        }
    }
}
