//! The HTTP client for notifications and for checks of a deployment.

use std::time::Duration;

use ureq::Agent;

/// Returns a client that follows no redirect and treats every HTTP status as an answer.
pub(crate) fn client(timeout: Duration) -> Agent {
    let config = Agent::config_builder().http_status_as_error(false).max_redirects(0);
    config.timeout_global(Some(timeout)).build().new_agent()
}
