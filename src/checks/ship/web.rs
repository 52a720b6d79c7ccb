//! Fetching a page of the deployment, and recognising a wall in front of it.

use std::io::Read;
use std::time::Duration;

use ureq::http::HeaderMap;
use url::{Host, Url};

use crate::checks::markdown::words;
use crate::checks::{Result, Stop};

const MAX_BODY: u64 = 2 << 20;
const MAX_REDIRECTS: usize = 8;
const LOGIN_WORDS: &[&str] = &[
    "login",
    "signin",
    "sso",
    "auth",
    "oauth",
    "oauth2",
    "authorize",
    "saml",
    "accounts",
    "okta",
    "auth0",
    "cloudflareaccess",
];

pub struct Page {
    pub headers: HeaderMap,
    pub body: String,
}

/// The page, or why there is none yet. A wall stops at once: no retry, and no credentials.
pub fn fetch(start: &Url) -> Result<std::result::Result<Page, String>> {
    let agent = crate::util::http::client(Duration::from_secs(20));
    let wall = |seen: &str, unlock: &str| {
        Err(Stop::NeedsPerson(format!("{} {seen}. {unlock}, then go on.", shown(start))))
    };
    let let_in =
        "Let this machine through the login wall, or put an open URL in the smoke checklist";
    let mut url = start.clone();
    for _ in 0..MAX_REDIRECTS {
        let response = match agent.get(url.as_str()).header("Cache-Control", "no-cache").call() {
            Ok(response) => response,
            Err(ureq::Error::Timeout(_)) if is_private(&url) => {
                return wall("is private and does not answer", "Connect to its network");
            }
            Err(_) if url.socket_addrs(|| None).is_err() => {
                return wall("has no address in DNS", "Correct the URL or connect to its network");
            }
            Err(error) => return Ok(Err(error.to_string())),
        };
        let (head, body) = response.into_parts();
        let location = head.headers.get("location").and_then(|to| url.join(to.to_str().ok()?).ok());
        match (head.status.as_u16(), location) {
            (status @ (401 | 403), _) => return wall(&format!("answers {status}"), let_in),
            (300..=399, Some(next)) if is_login(start, &next) => {
                return wall(&format!("redirects to a login at {}", shown(&next)), let_in);
            }
            (300..=399, Some(next)) => url = next,
            (200..=299, _) => {
                let mut bytes = Vec::new();
                let read = body.into_reader().take(MAX_BODY).read_to_end(&mut bytes);
                let body = String::from_utf8_lossy(&bytes).into_owned();
                let page = Page { headers: head.headers, body };
                return Ok(read.map(|_| page).map_err(|error| error.to_string()));
            }
            (status, _) => return Ok(Err(format!("status {status}"))),
        }
    }
    Ok(Err("too many redirects".into()))
}

/// Without the parts that may carry a token.
pub fn shown(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

/// A site's own login page is no wall: a flow can sign in there with its test data.
fn is_login(start: &Url, to: &Url) -> bool {
    let site =
        |url: &Url| (url.host_str().map(|h| h.trim_start_matches("www.").to_owned()), url.port());
    let address = words(&shown(to)).replace("sign in", "signin");
    site(start) != site(to) && address.split(' ').any(|word| LOGIN_WORDS.contains(&word))
}

fn is_private(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(ip)) => ip.is_private(),
        Some(Host::Ipv6(ip)) => ip.is_unique_local(),
        Some(Host::Domain(name)) => [".internal", ".local", ".lan", ".corp", ".ts.net"]
            .iter()
            .any(|end| name.ends_with(end)),
        None => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_another_sites_login_is_a_wall() {
        let wall = |to: &str| is_login(&"http://shop.test".parse().unwrap(), &to.parse().unwrap());
        assert!(wall("https://platform.test/sso-api?url=x") && wall("https://id.test/sign-in"));
        assert!(!wall("https://www.shop.test/login") && !wall("https://cdn.test/authors"));
    }
}
