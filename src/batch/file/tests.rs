use proptest::prelude::*;

use super::*;

fn subjects(text: &str) -> Vec<String> {
    let entries = parse(text, "work.txt").unwrap().entries;
    entries.iter().map(|entry| entry.subject.text()).collect()
}

fn refused(text: &str) -> String {
    parse(text, "work.json5").unwrap_err().to_string()
}

#[test]
fn comments_rules_and_ticked_boxes_are_no_entries() {
    let text = "# Today\n\n// later\n<!-- a\nb -->\n---\n- \n- [x] Done\n\x1b[32m- [ ] Fix it\x1b[0m\n```text\n#12\n#7 is slow";
    assert_eq!(subjects(text), ["Fix it", "#12", "#7 is slow"]);
    assert_eq!(parse(text, "x.md").unwrap().entries[1].subject, Subject::Issue(12));
}

#[test]
fn what_is_indented_under_a_bullet_is_no_run_of_its_own() {
    let text = "- Add a page that\n  remembers me\n- [x] Done\n\tlong ago\nPlain\n  Also plain";
    assert_eq!(subjects(text), ["Add a page that\nremembers me", "Plain", "Also plain"]);
    let error = parse("- Login\n  - with SSO\n- #12\n  soon", "x").unwrap_err().to_string();
    assert!(error.contains("nested bullet") && error.contains("under an issue"), "{error}");
}

#[test]
fn what_only_resembles_a_bullet_is_part_of_the_objective() {
    let lines = ["-v prints nothing", "3.5 is unsupported", "*.md is ignored", "404 on /about"];
    assert_eq!(subjects(&lines.join("\n")), lines);
}

#[test]
fn a_line_that_starts_with_a_bracket_is_an_objective() {
    for first in
        ["[bug] Fix the login", "{out} is not replaced", r#"{"ok": true} is wrong"#, "[WIP]"]
    {
        assert_eq!(subjects(first), [first]);
        assert_eq!(subjects(&format!("{first}\nNext")), [first, "Next"]);
    }
}

#[test]
fn json5_is_known_by_its_content_and_never_read_as_lines_when_broken() {
    assert_eq!(
        subjects("// today\n['a', { issue: 4 }, { objective: ['b', 'c'] }]"),
        ["a", "#4", "b\nc"]
    );
    for broken in [
        "[\n'a'\n'b'\n]",
        "```json\n[\n'a'\n]\n```",
        "['a', 'b'",
        "{ entries: ['a' 'b'] }",
        "{\n entries: ['a',",
    ] {
        let error = parse(broken, "work.txt").unwrap_err().to_string();
        assert!(error.contains("not JSON5"), "{broken}: {error}");
    }
}

#[test]
fn every_problem_is_reported_with_its_line_and_a_fix() {
    let error = refused(
        "[\n{ name: 'api', objective: 'a', after: 'ui' },\n{ name: 'ui', objective: 'b', after: ['api', 'apo'] },\n\
         { objective: 'c', aftr: 'api' },\n{ name: 'api' },\n'c',\n7,\n]",
    );
    let expected = [
        "7 errors",
        "entries wait for each other: `api` → `ui` → `api`",
        "no entry is named `apo`",
        "did you mean `api`?",
        "work.json5:4:",
        "did you mean `after`?",
        "this entry has nothing to do",
        "line 2 has the name `api` already",
        "this repeats line 4",
        "must be a string or an object",
    ];
    expected.iter().for_each(|text| assert!(error.contains(text), "no {text:?} in:\n{error}"));
}

#[test]
fn connected_entries_share_one_machine() {
    let with = |other: &str| {
        format!(
            "[{{ name: 'a', issue: 1, {other} }}, {{ issue: 2, after: 'a', environment: 'box' }}, 'c']"
        )
    };
    let entries = parse(&with(""), "x").unwrap().entries;
    let machines: Vec<_> = entries.iter().map(|entry| entry.machine.clone()).collect();
    assert_eq!(machines, [Machine::named("box").ok(), Machine::named("box").ok(), None]);
    assert!(
        refused(&with("environment: 'lab'")).contains("ties this entry to one that runs on lab")
    );
}

#[test]
fn a_wrong_key_or_value_is_one_error() {
    for (entry, expected) in [
        ("objective: 'a', colour: 1", "use one of `name`, `objective`"),
        ("objective: 'a', objective: 'b'", "duplicate key `objective`"),
        ("objective: ['a', 2]", "each entry of `objective` must be a string, not 2"),
        ("objective: [' ']", "`objective` is empty"),
        ("objective: 'a', issue: 1", "not both"),
        ("issue: 1.5", "must be an issue's number"),
        ("issue: 1, agent: { code: 2 }", "`code` must be a string"),
    ] {
        let error = refused(&format!("{{ entries: [{{ {entry} }}] }}"));
        assert!(error.contains("1 error") && error.contains(expected), "{error}");
    }
}

#[test]
fn every_reader_of_lists_agrees_on_items_and_checkboxes() {
    for marker in ["- ", "-", "* ", "+ ", "1. ", "1)", "(1) ", "• ", "•", "— ", "◦ ", "● "]
    {
        let text =
            ["[x] a", "[ ] b", "[~] c", "[] d"].map(|item| format!("{marker}{item}\n")).concat();
        let open = crate::engine::checklist::parse(&text).unwrap();
        assert_eq!(Vec::from_iter(open.iter().map(|item| &item.text)), ["b", "c", "d"], "{text}");
        let tasks = crate::report::tasks::parse(&text);
        assert_eq!(Vec::from_iter(tasks.iter().map(|task| &task.text)), ["a", "b", "c", "d"]);
        let items = crate::checks::markdown::sections(&text)[0].items(&[]);
        assert_eq!(Vec::from_iter(items.iter().map(|item| item.title)), ["a", "b", "c", "d"]);
    }
}

#[test]
fn an_entry_has_the_text_that_a_stored_batch_knows_it_by() {
    let text = "- [x] a\n— [ ] b\n(1) [~] c\n-[ ] d\n12345. e\n•f\n";
    assert_eq!(subjects(text), ["b", "[~] c", "-[ ] d", "12345. e", "f"]);
}

#[test]
fn a_pairing_code_is_refused_and_not_shown() {
    let error = refused("[{ objective: 'a', environment: 'orca://pair?code=SECRET' }]");
    assert!(error.contains("pairing code") && !error.contains("SECRET"), "{error}");
}

#[test]
fn a_file_past_the_limit_or_without_entries_is_refused() {
    let many: String = (0..=MAX_ENTRIES).map(|n| format!("Task {n}\n")).collect();
    assert!(parse(&many, "x").unwrap_err().to_string().contains("x:1001:1"));
    ["", "# only this\n", "[]"].iter().for_each(|text| assert!(refused(text).contains("no entry")));
}

proptest! {
    #![proptest_config(crate::seeded(256))]

    #[test]
    fn the_style_of_a_list_makes_no_difference(
        objectives in prop::collection::btree_set("[A-Zé\\[{][a-z$\"]{2,9}( [a-z]{1,5}){1,3}", 1..6),
        bullet in "|- |\\* |\\+ |• |•|– |1\\. |12\\) |\\(3\\) |- \\[ \\] |\t-\t",
        end in "\n|\r\n|\r|  \n\n|\n# note\n",
    ) {
        prop_assume!(objectives.iter().all(|text| !text.starts_with("[\"")));
        let text: String = objectives.iter().map(|text| format!("{bullet}{text}{end}")).collect();
        prop_assert_eq!(subjects(&text), Vec::from_iter(objectives));
    }

    #[test]
    fn no_text_panics(text in "([\\[\\]{},:'\n#é]|name|after|objective|entries|environment|orca://|'a'|1|.){0,40}") {
        let _ = (parse(&text, "x.txt"), parse(&text, "x.json"));
    }
}
