//! Compares the addresses of git remotes, to find a repository's clone on a remote machine.

/// Returns whether two addresses lead to the same repository. A host without a dot is an SSH alias,
/// which may stand for any host.
pub(crate) fn is_same_repository(a: &str, b: &str) -> bool {
    let ((host_a, path_a), (host_b, path_b)) = (host_and_path(a), host_and_path(b));
    let is_alias = |host: &str| !host.is_empty() && !host.contains('.');
    path_a == path_b && (host_a == host_b || is_alias(&host_a) || is_alias(&host_b))
}

fn host_and_path(address: &str) -> (String, String) {
    let address = address.trim().to_lowercase();
    let (authority, path) = match address.split_once("://") {
        Some((_, rest)) => rest.split_once('/').unwrap_or((rest, "")),
        None => address.split_once(':').unwrap_or(("", &address)),
    };
    let host = authority.rsplit('@').next().and_then(|host| host.split(':').next());
    let path = path.trim_matches('/').trim_end_matches(".git");
    (host.unwrap_or_default().to_owned(), path.to_owned())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn hosts_and_owners_tell_repositories_apart() {
        let ours = "git@github.com:acme/shop.git";
        assert!(is_same_repository(ours, "work:acme/shop"));
        assert!(!is_same_repository(ours, "https://gitlab.com/acme/shop"));
        assert!(!is_same_repository(ours, "https://github.com/fork/shop"));
    }

    proptest! {
        #![proptest_config(crate::seeded(128))]

        #[test]
        fn every_spelling_of_an_address_is_the_same(path in "[a-z]{1,9}/[A-Za-z_-]{1,9}", junk in ".*") {
            let scp = format!("git@example.com:{path}.git");
            for url in ["https://u:t@Example.com/", "ssh://git@example.com:22/"] {
                let url = format!("{url}{path}/");
                prop_assert!(is_same_repository(&scp, &url));
            }
            prop_assert!(is_same_repository(&junk, &junk));
        }
    }
}
