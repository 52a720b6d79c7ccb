//! Decides which git commands stay in the terminal's process group.
//!
//! Ctrl-C goes to that whole group. A command in a group of its own is therefore not killed halfway,
//! and the run can stop in good order. But the system stops such a command for ever if it reads from
//! the terminal. So a command that may ask for something stays in the terminal's group. That
//! includes every command that uses the network, which Ctrl-C must be able to end.

use super::Git;

/// Matches the settings that make git's low-level commands start another program: a filter, a merge
/// driver, or the ssh with which a partial clone fetches a missing object.
const PROGRAM_SETTINGS: &str = concat!(
    r"^(filter\..*\.(clean|smudge|process)|merge\..*\.driver",
    r"|remote\..*\.promisor|extensions\.partialclone)$"
);

impl Git {
    pub(super) fn may_use_terminal(&self, subcommand: &str) -> bool {
        match subcommand {
            "config" | "for-each-ref" | "symbolic-ref" => false,
            // Bookkeeping runs no hooks.
            "update-ref" | "commit-tree" => !self.is_bookkeeping,
            // The user's git may sign, run hooks or use the network. The two exceptions show a hidden
            // file to git again at the end of an attempt, which must also work after Ctrl-C.
            _ if !self.is_bookkeeping && !matches!(subcommand, "ls-files" | "update-index") => true,
            _ => {
                // Git LFS is often set up for all repositories. It asks only when it downloads.
                let may_download =
                    matches!(subcommand, "read-tree" | "merge-tree" | "cat-file" | "clone");
                let mut settings = self.settings_that_start_programs().iter();
                settings.any(|name| may_download || !name.starts_with("filter.lfs."))
            }
        }
    }

    fn settings_that_start_programs(&self) -> &[String] {
        // The command fails if no setting matches.
        let args = ["config", "--name-only", "--get-regexp", PROGRAM_SETTINGS];
        self.program_settings.get_or_init(|| self.lines(&args).unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_settings(git: Git, names: &[&str]) -> Git {
        git.program_settings.set(names.iter().map(|name| name.to_string()).collect()).unwrap();
        git
    }

    #[test]
    fn commands_that_sign_run_hooks_or_use_the_network_stay_with_the_terminal() {
        let git = with_settings(Git::new("."), &[]);
        for subcommand in ["push", "fetch", "ls-remote", "commit", "switch", "branch", "worktree"] {
            assert!(git.may_use_terminal(subcommand), "{subcommand}");
        }
    }

    #[test]
    fn bookkeeping_stays_with_the_terminal_only_if_it_may_start_a_program_that_asks() {
        let stay = |settings| {
            let git = with_settings(Git::bookkeeping("."), settings);
            ["add", "read-tree", "update-ref"].map(|subcommand| git.may_use_terminal(subcommand))
        };
        assert_eq!(stay(&[]), [false, false, false]);
        assert_eq!(stay(&["filter.lfs.process"]), [false, true, false]);
        assert_eq!(stay(&["remote.origin.promisor"]), [true, true, false]);
    }
}
