//! Fetches a page of the deployment, and recognises a login wall in front of it.

use std::io::Read;
use std::time::Duration;

use ureq::http::HeaderMap;
use url::{Host, Url};

use crate::checks::markdown::words;
use crate::checks::{Result, failed, needs_person};

const MAX_BODY: u64 = 2 << 20;
const MAX_REDIRECTS: usize = 8;
const LOGIN_WORDS: &str =
    "login signin sso auth oauth oauth2 authorize saml accounts okta auth0 cloudflareaccess";
const PRIVATE_DOMAINS: [&str; 5] = [".internal", ".local", ".lan", ".corp", ".ts.net"];
const LOGIN_HINT: &str =
    "Let this machine through the login wall, or put an open URL in the smoke checklist";

pub(crate) struct Page {
    pub headers: HeaderMap,
    pub body: String,
}

/// Returns the page. After a failure, a later request may succeed. A site that this machine may not
/// reach needs a person instead, because orca-flow never tries any credentials.
pub(crate) fn fetch(start: &Url) -> Result<Page> {
    let client = crate::util::http::client(Duration::from_secs(20));
    let blocked = |problem: &str, hint: &str| {
        let error = needs_person(format!("{} {problem}", without_secrets(start)));
        Err(error.hint(format!("{hint}, then go on.")))
    };
    let mut url = start.clone();
    for _ in 0..MAX_REDIRECTS {
        let response = match client.get(url.as_str()).header("Cache-Control", "no-cache").call() {
            Ok(response) => response,
            Err(ureq::Error::Timeout(_)) if is_private(&url) => {
                return blocked("is private and does not answer", "Connect to its network");
            }
            Err(_) if url.socket_addrs(|| None).is_err() => {
                let hint = "Correct the URL or connect to its network";
                return blocked("has no address in DNS", hint);
            }
            Err(error) => return Err(failed(error)),
        };
        let (head, body) = response.into_parts();
        let location = head.headers.get("location").and_then(|to| url.join(to.to_str().ok()?).ok());
        match (head.status.as_u16(), location) {
            (status @ (401 | 403), _) => return blocked(&format!("answers {status}"), LOGIN_HINT),
            (300..=399, Some(next)) if is_login_wall(start, &next) => {
                let problem = format!("redirects to a login at {}", without_secrets(&next));
                return blocked(&problem, LOGIN_HINT);
            }
            (300..=399, Some(next)) => url = next,
            (200..=299, _) => {
                let mut bytes = Vec::new();
                body.into_reader().take(MAX_BODY).read_to_end(&mut bytes).map_err(failed)?;
                let body = String::from_utf8_lossy(&bytes).into_owned();
                return Ok(Page { headers: head.headers, body });
            }
            (status, _) => return Err(failed(format!("status {status}"))),
        }
    }
    Err(failed("too many redirects"))
}

/// Returns the URL without the parts that may contain a token.
pub(crate) fn without_secrets(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

/// A site's own login page is not a wall, because a smoke test can sign in there with test data.
fn is_login_wall(start: &Url, to: &Url) -> bool {
    let host = |url: &Url| url.host_str().map(|host| host.trim_start_matches("www.").to_owned());
    let address = words(&without_secrets(to)).replace("sign in", "signin");
    let is_login = address.split(' ').any(|word| LOGIN_WORDS.split(' ').any(|login| login == word));
    is_login && (host(start) != host(to) || start.port() != to.port())
}

fn is_private(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(ip)) => ip.is_private(),
        Some(Host::Ipv6(ip)) => ip.is_unique_local(),
        Some(Host::Domain(name)) => PRIVATE_DOMAINS.iter().any(|domain| name.ends_with(domain)),
        None => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_another_sites_login_is_a_wall() {
        let start = "http://shop.test".parse().unwrap();
        let wall = |to: &str| is_login_wall(&start, &to.parse().unwrap());
        assert!(wall("https://platform.test/sso-api?url=x") && wall("https://id.test/sign-in"));
        assert!(!wall("https://www.shop.test/login") && !wall("https://cdn.test/authors"));
    }
}
