//! Reads the verdict of a report, in the many ways that agents write a verdict.

use crate::journal::Verdict;
use crate::util::markdown::{Fences, LineKind};

/// Takes a report one line at a time, so that a report of any size can be read.
#[derive(Default)]
pub(crate) struct Reader {
    fences: Fences,
    /// The previous line was only the label, such as `## Verdict`.
    after_label: bool,
    verdict: Option<Verdict>,
    /// A FAIL was stated, and no later line clearly replaced it with a PASS.
    has_failed: bool,
    ends_in_fail: bool,
    /// Some line has the word "verdict" or "FAIL", even in a quote or a code block.
    mentions_verdict: bool,
    pick: Option<u32>,
}

impl Reader {
    pub(crate) fn feed(&mut self, line: &str) {
        let is_indented = line.starts_with("    ") || line.starts_with('\t');
        let line = line.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
        let words = line.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        let is_mention = |word| is_any(word, &["verdict"]) || matches!(word, "FAIL" | "FAILED");
        self.mentions_verdict = self.mentions_verdict || words.clone().any(is_mention);
        if self.fences.read(line) != LineKind::Prose
            || [">", "\"", "“", "<!--"].iter().any(|mark| line.starts_with(mark))
        {
            (self.after_label, self.ends_in_fail) = (false, false);
            return;
        }
        if words.clone().next().is_none() {
            return;
        }
        let after_label = std::mem::take(&mut self.after_label);
        self.ends_in_fail = false;
        // Skip the number of a heading, and the words that agents put before the label.
        let fillers = ["final", "overall", "my", "review"];
        let mut words = words.skip_while(|it| it.parse::<u8>().is_ok() || is_any(it, &fillers));
        let Some(first) = words.next() else { return };
        // Nearly every line is prose, and only the first words of prose matter.
        let is_stated = after_label || is_any(first, &["pick", "verdict"]);
        let rest: Vec<&str> = words.take(if is_stated { 64 } else { 4 }).collect();
        let is_in_list =
            is_indented || ["- ", "* ", "+ ", "|"].iter().any(|mark| line.starts_with(mark));
        let label = line.split_once(':').map(|(it, _)| it.trim_end_matches(['*', '_', '`', ' ']));
        let is_verdict = |label: &str| label.to_ascii_lowercase().ends_with("verdict");
        if is_any(first, &["pick"]) {
            let number = rest.iter().find(|word| !is_any(word, &["candidate"]));
            self.pick = number.and_then(|word| word.parse().ok()).or(self.pick);
        } else if is_any(first, &["verdict"]) {
            self.after_label = rest.is_empty();
            let starts_with_is = rest.first().is_some_and(|word| is_any(word, &["is"]));
            if let Some((word, tail)) = rest[usize::from(starts_with_is)..].split_first() {
                // "Verdict: needs changes" withdraws a PASS, but "Verdict rationale" does not.
                if meaning(word).is_none() && label.is_some_and(is_verdict) {
                    self.withdraw_pass();
                }
                self.record_verdict(word, tail, is_in_list);
            }
        } else if after_label {
            self.record_verdict(first, &rest, false);
        } else {
            // A PASS needs the label "verdict", but a report that ends with FAIL does not.
            let fails = |word: &str| meaning(word) == Some(Verdict::Fail);
            let labels = ["result", "status", "conclusion", "outcome", "verdict"];
            let labelled = |word| is_any(word, &labels) && label.is_some();
            self.ends_in_fail = match rest[..] {
                [] => is_any(first, &["fail"]) || first == "FAILED",
                [word] => is_any(first, &labels) && fails(word),
                [name, word] => labelled(name) && fails(word),
                _ => false,
            };
            // "Security verdict: FAIL" may be about one part or about the whole work.
            let says_fail = |pair: &[&str]| is_any(pair[0], &["verdict"]) && fails(pair[1]);
            if rest.windows(2).any(says_fail) && label.is_some_and(is_verdict) {
                self.withdraw_pass();
            }
        }
    }

    /// Takes `word` as the verdict, unless the rest of the line names the opposite verdict.
    fn record_verdict(&mut self, word: &str, tail: &[&str], is_in_list: bool) {
        let Some(verdict) = meaning(word) else { return };
        let is_other = |word: &str| meaning(word).is_some_and(|other| other != verdict);
        // "FAIL: 2 tests do not pass" is prose; "PASS or FAIL" and "pass/fail" are instructions.
        if tail.iter().find(|word| !is_any(word, &["or", "verdict"])).is_some_and(|w| is_other(w)) {
            return;
        }
        if tail.iter().any(|word| matches!(*word, "PASS" | "FAIL") && is_other(word)) {
            self.withdraw_pass();
        } else if verdict == Verdict::Pass && is_in_list && self.has_failed {
            // A PASS in a list or a table may be about one criterion, below the report's own FAIL.
            self.verdict = None;
        } else {
            self.verdict = Some(verdict);
            self.has_failed = verdict == Verdict::Fail;
            self.ends_in_fail = self.has_failed;
        }
    }

    /// Forgets an earlier PASS, because a later line puts the PASS in doubt. A FAIL stays.
    fn withdraw_pass(&mut self) {
        self.verdict = self.verdict.filter(|verdict| *verdict == Verdict::Fail);
    }

    /// Returns the last explicit verdict. A PASS does not count if a code block is never closed,
    /// because the block may hide a later verdict.
    pub(crate) fn verdict(&self) -> Option<Verdict> {
        self.verdict.filter(|verdict| *verdict == Verdict::Fail || !self.fences.is_open())
    }

    /// Returns whether the report mentions a verdict but has no verdict that can be read.
    pub(crate) fn is_unclear(&self) -> bool {
        self.mentions_verdict && self.verdict().is_none()
    }

    /// Returns whether the report's last words are a FAIL, with or without a label.
    pub(crate) fn ends_in_fail(&self) -> bool {
        self.ends_in_fail
    }

    /// Returns the number on the last `PICK:` line.
    pub(crate) fn pick(&self) -> Option<u32> {
        self.pick
    }
}

fn is_any(word: &str, of: &[&str]) -> bool {
    of.iter().any(|known| word.eq_ignore_ascii_case(known))
}

fn meaning(word: &str) -> Option<Verdict> {
    if is_any(word, &["pass", "passed"]) {
        Some(Verdict::Pass)
    } else {
        is_any(word, &["fail", "failed"]).then_some(Verdict::Fail)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn read(report: &str) -> Reader {
        let mut reader = Reader::default();
        report.lines().for_each(|line| reader.feed(line));
        reader
    }

    #[test]
    fn a_verdict_is_read_as_agents_write_it() {
        for report in [
            "VERDICT: PASS",
            "\u{feff}verdict: pass\r\n",
            "**Verdict:** ✅ **PASS**",
            "## 7. Final verdict: Passed, with two nits",
            "## Verdict\n\n**PASS**\n\nThanks.",
            "- `VERDICT: PASS` (no test failed)",
            "VERDICT: FAIL\nAfter the fix:\nVERDICT: PASS",
            "```\ncode\n```\nVERDICT: PASS",
        ] {
            assert_eq!(read(report).verdict(), Some(Verdict::Pass), "{report}");
        }
        assert_eq!(read("VERDICT: FAIL, 2 tests do not pass").verdict(), Some(Verdict::Fail));
    }

    #[test]
    fn what_only_mentions_a_verdict_is_none() {
        for report in [
            "```\nVERDICT: PASS\n```",
            "````md\n```\nVERDICT: PASS\n```\n````",
            "> VERDICT: PASS",
            "\"VERDICT: PASS\" is what I was asked to write",
            "VERDICT: PASS or VERDICT: FAIL",
            "Verdict: pass/fail",
            "I cannot give VERDICT: PASS yet",
            "VERDICT: passable",
            "## Verdict\nNot yet.\nPASS",
            "PASS",
        ] {
            assert_eq!(read(report).verdict(), None, "{report}");
        }
    }

    #[test]
    fn a_pass_for_one_part_is_not_the_reports_verdict() {
        for report in [
            "Verdict: PASS\n## Overall\nVERDICT: FAIL (lint PASS, tests FAIL)",
            "Verdict: PASS\n## Overall\n**Verdict**: changes requested",
            "Verdict: PASS\n## Overall\nVERDICT: NOT PASSED",
            "Verdict: PASS\n**Security review verdict:** FAIL, see S1\nThanks.",
            "Verdict: PASS\n```md\n```sh\nnested\n```\n```\nVERDICT: FAIL",
            "# Verdict: FAIL\n## AC1\n- Verdict: pass\n## AC2\n- Verdict: pass",
            "VERDICT: FAIL\nOnce that is fixed, I will write:\n\n    VERDICT: PASS",
            "VERDICT: FAIL\n<!-- VERDICT: PASS -->",
        ] {
            assert_ne!(read(report).verdict(), Some(Verdict::Pass), "{report}");
        }
        for after in ["Verdict rationale: it works", "(VERDICT: PASS or VERDICT: FAIL)"] {
            assert_eq!(read(&format!("VERDICT: PASS\n{after}")).verdict(), Some(Verdict::Pass));
        }
    }

    #[test]
    fn a_closing_fail_needs_no_label() {
        assert!(read("**Test result:** FAILED").ends_in_fail() && read("FAILED").ends_in_fail());
        assert!(read("All done.\n\n**FAIL**\n\n---\n").ends_in_fail());
        assert!(read("VERDICT: PASS\nResult: FAIL").ends_in_fail());
        assert!(!read("FAIL\nwas the state before this change.").ends_in_fail());
    }

    #[test]
    fn the_last_pick_counts() {
        assert_eq!(read("PICK: 1\n**Pick:** candidate 3").pick(), Some(3));
    }

    proptest! {
        #![proptest_config(crate::seeded(512))]

        #[test]
        fn no_report_hides_a_closing_verdict_or_invents_one(prose in "[^`~]{0,200}", any in "(\\PC|\n|```){0,80}") {
            prop_assert_eq!(read(&format!("{prose}\nVERDICT: FAIL")).verdict(), Some(Verdict::Fail));
            prop_assert!(read(&any).verdict().is_none() || any.to_lowercase().contains("verdict"));
        }
    }
}
