//! Rejects requests from other users of the machine and from other pages in the browser.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::extract::{Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};

use super::api::PUBLIC_PREFIX;
use crate::util::files;

const TOKEN_HEADER: &str = "x-designer-token";

const POLICY: &str = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

pub(crate) struct AccessControl {
    pub token: String,
    /// Can be exchanged for the token once.
    pub ticket: String,
    is_ticket_used: AtomicBool,
}

impl AccessControl {
    pub(crate) fn new() -> Self {
        let secret = || uuid::Uuid::new_v4().simple().to_string();
        Self { token: secret(), ticket: secret(), is_ticket_used: AtomicBool::new(false) }
    }
}

fn header<'a>(request: &'a Request, name: &str) -> Option<&'a str> {
    request.headers().get(name).map(|value| value.to_str().unwrap_or(""))
}

fn parameter<'a>(request: &'a Request, start: &str) -> Option<&'a str> {
    request.uri().query()?.split('&').find_map(|pair| pair.strip_prefix(start))
}

/// Compares digests, so that the time of the comparison reveals nothing about the secret.
fn matches_secret(given: Option<&str>, secret: &str) -> bool {
    let digest = |text: &str| files::digest(text.as_bytes()).ok();
    given.is_some_and(|given| digest(given) == digest(secret))
}

fn is_same_origin(request: &Request) -> bool {
    // The host name stops DNS rebinding. Any port is accepted, because a port may be forwarded.
    let host = header(request, "host").unwrap_or_default();
    matches!(host.split(':').next(), Some("127.0.0.1" | "localhost"))
        && header(request, "origin").is_none_or(|from| from == format!("http://{host}"))
}

pub(crate) async fn check_access(
    State(access): State<Arc<AccessControl>>,
    request: Request,
    next: Next,
) -> Response {
    let is_same_origin = is_same_origin(&request);
    let has_ticket = matches_secret(parameter(&request, "ticket="), &access.ticket);
    if is_same_origin && has_ticket && !access.is_ticket_used.swap(true, Ordering::Relaxed) {
        return Redirect::to(&format!("/?t={}", access.token)).into_response();
    }
    let token = header(&request, TOKEN_HEADER).or_else(|| parameter(&request, "t="));
    let is_public = request.uri().path().starts_with(PUBLIC_PREFIX);
    if !(is_same_origin && (is_public || matches_secret(token, &access.token))) {
        let advice = "Open the address that `orca-flow design` printed. It is new at each start.";
        return (StatusCode::FORBIDDEN, advice).into_response();
    }
    let mut response = next.run(request).await;
    let headers = [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::CACHE_CONTROL, "no-store"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    let headers = headers.map(|(name, text)| (name, HeaderValue::from_static(text)));
    response.headers_mut().extend(headers);
    response
}
