//! Waits until the deployment serves exactly the commit that is being checked.

use std::process::Stdio;
use std::time::SystemTime;

use serde::Deserialize;

use super::record::ShipRecord;
use super::smoke_checklist::{self, CommitLocation, CommitSource, SmokeChecklist};
use super::web::{self, Page};
use super::{Shipcheck, smoke};
use crate::checks::tool::Gh;
use crate::checks::{Result, failed, needs_person, shell};
use crate::git::CommitId;

#[derive(Deserialize)]
struct Deployment {
    id: u64,
    sha: String,
}

#[derive(Deserialize)]
struct Status {
    state: String,
}

pub(super) fn run(check: &Shipcheck, record: &mut ShipRecord) -> Result<String> {
    record.live_since = None;
    if let Some(url) = &record.unmerged_fix {
        let hint = format!("Merge {url}, check out the result, and start a new shipcheck.");
        return Err(failed("the CI fix is not deployed").hint(hint));
    }
    let checklist = check.smoke_checklist()?;
    if checklist.url.is_none() && checklist.commit_source.is_none() {
        record.live_since = Some(SystemTime::now());
        return Ok("There is no deployment (`URL: none`), so nothing is to be smoke-tested.".into());
    }
    let (commit, mut last_seen) = (record.commit.short(), String::new());
    let served = check.poll(checklist.timeout, || {
        match require_served(check, &checklist, &record.commit) {
            Err(error) if error.is_failure() => last_seen = error.to_string(),
            result => return result.map(Some),
        }
        Ok(None)
    })?;
    served.ok_or(failed(format!("{commit} was not served in time; last seen: {last_seen}.")))?;
    record.live_since = Some(SystemTime::now());
    let instructions = smoke::instructions(check, &checklist);
    Ok(format!("{instructions}The {} deployment serves {commit}.", checklist.environment))
}

/// Asks the deployment once. The message of a failure says what was seen instead of `commit`.
fn require_served(check: &Shipcheck, checklist: &SmokeChecklist, commit: &CommitId) -> Result<()> {
    let site_failure = match checklist.url.as_ref().map(web::fetch) {
        Some(Err(error)) if !error.is_failure() => return Err(error),
        fetched => fetched.and_then(Result::err),
    };
    let served = served_commit(check, checklist)?;
    if !commit.as_str().starts_with(&served) {
        return Err(failed(CommitId::new(served).short()));
    }
    match site_failure {
        Some(error) => Err(failed(format!("{}, but the site gives {error}", commit.short()))),
        None => Ok(()),
    }
}

/// Returns the id of the commit that is served. The id may be abbreviated.
pub(crate) fn served_commit(check: &Shipcheck, checklist: &SmokeChecklist) -> Result<String> {
    match &checklist.commit_source {
        Some(CommitSource::Page(url, location)) => {
            only_commit_id(&text_at(&web::fetch(url)?, location).unwrap_or_default())
        }
        Some(CommitSource::Command(line)) => {
            let mut command = shell::command(line, &check.context.repo.root);
            command.stdout(Stdio::piped()).stderr(Stdio::null());
            let output = shell::run(&mut command, check.context.settings.test_timeout)?;
            let output = output.filter(|output| output.status.success());
            let output = output.ok_or(failed(format!("`{line}` fails")))?;
            only_commit_id(&String::from_utf8_lossy(&output.stdout))
        }
        Some(CommitSource::GitHub) | None => last_deployed_commit(check.context.gh(), checklist),
    }
}

/// Returns the commit id in `text`. Fails if there are several, since any of them could be served.
fn only_commit_id(text: &str) -> Result<String> {
    let words = text.split(|c: char| !c.is_alphanumeric());
    let mut ids: Vec<&str> = words.filter(|word| (7..=64).contains(&word.len())).collect();
    ids.retain(|word| word.chars().all(|c| c.is_ascii_hexdigit()));
    ids.dedup();
    match ids.as_slice() {
        [id] => Ok(id.to_lowercase()),
        [] => Err(failed("no commit id where the checklist says")),
        _ => Err(failed("several ids where the checklist expects one")),
    }
}

fn text_at(page: &Page, location: &CommitLocation) -> Option<String> {
    match location {
        CommitLocation::Body => Some(page.body.clone()),
        CommitLocation::Header(name) => Some(page.headers.get(name)?.to_str().ok()?.to_owned()),
        CommitLocation::Field(field) => {
            let json: serde_json::Value = serde_json::from_str(&page.body).ok()?;
            Some(json.pointer(&format!("/{}", field.replace('.', "/")))?.as_str()?.to_owned())
        }
        CommitLocation::Meta(name) => page.body.split("<meta").skip(1).find_map(|rest| {
            let tag = rest.split('>').next()?.replace(['"', '\''], "");
            let attribute = |key| tag.split_whitespace().find_map(|pair| pair.strip_prefix(key));
            let tag_name = attribute("name=").or(attribute("property="))?.trim_end_matches('/');
            if tag_name == name { attribute("content=").map(str::to_owned) } else { None }
        }),
    }
}

/// Returns the commit of the newest deployment that succeeded. GitHub lists the newest first.
fn last_deployed_commit(gh: Gh, checklist: &SmokeChecklist) -> Result<String> {
    let endpoint = "repos/{owner}/{repo}/deployments";
    let environment = format!("environment={}", checklist.environment);
    // Fields turn a call into a POST unless the method is given.
    let list = ["api", "--method", "GET", endpoint, "-f", &environment, "-f", "per_page=5"];
    let deployments: Vec<Deployment> = gh.json(&list)?;
    if deployments.is_empty() && checklist.commit_source.is_none() {
        let (file, line) = (smoke_checklist::FILE, "Live commit: json /api/version commit");
        let hint = format!("Serve it from an endpoint, and add to {file} a line such as: {line}");
        return Err(needs_person("Nothing shows which commit is served").hint(hint));
    }
    for Deployment { id, sha } in deployments {
        let statuses: Vec<Status> = gh.json(&["api", &format!("{endpoint}/{id}/statuses")])?;
        if statuses.first().is_some_and(|status| status.state == "success") {
            return Ok(sha);
        }
    }
    Err(failed(format!("no successful deployment to {}", checklist.environment)))
}
