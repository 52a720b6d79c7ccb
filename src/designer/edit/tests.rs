//! Edits change what they are asked to, and nothing else.

use proptest::prelude::*;
use serde_json::{Value, json};

use super::{Edit, Error, apply};
use crate::config::{builtin, syntax};

const COMMENTED: &str = "\
// Top.
{
  '//': 'a\tnote',
  skills: { style: { path: 'x' } }, // Shared.
  pipeline: [
    // About plan.
    { id: 'plan', run: 'p', owner: 0x10 }, // After plan.
    // About code.
    {
      id: 'code', // The name.
      reads: ['plan'],
      skills: ['style'],
      spec: [
        'One.',
        // Why two.
        'Two.',
      ],
    },
    /* About test. */
    { id: \"test\", run: \"t\", reads: [\"plan\", \"code\"], onFailGoto: \"code\" },
  ],
}
";

fn edited(text: &str, edit: Value) -> Result<String, Error> {
    apply(text, &serde_json::from_value(edit).unwrap())
}

/// Asserts that the edit makes exactly these replacements, with either kind of line end.
#[track_caller]
fn assert_changes(edit: Value, replacements: &[(&str, &str)]) {
    let expected = replacements.iter().fold(COMMENTED.to_owned(), |text, (old, new)| {
        assert!(text.contains(old), "{old}");
        text.replace(old, new)
    });
    for end in ["\n", "\r\n"] {
        let result = edited(&COMMENTED.replace('\n', end), edit.clone()).unwrap();
        assert!(result == expected.replace('\n', end), "{result}");
    }
}

#[test]
fn a_string_keeps_its_quotes() {
    let edit = json!({ "op": "set", "path": ["pipeline", 0, "run"], "value": "it's \"x\\\"" });
    assert_changes(edit, &[("run: 'p'", r#"run: 'it\'s "x\\"'"#)]);
}

#[test]
fn a_new_field_follows_the_files_style_and_stands_above_the_spec() {
    let edit = json!({ "op": "set", "path": ["pipeline", 1, "writes"], "value": "C.md" });
    assert_changes(edit, &[("      spec:", "      writes: 'C.md',\n      spec:")]);
}

#[test]
fn a_step_on_one_line_stays_on_one_line() {
    let edit = json!({ "op": "set", "path": ["pipeline", 0, "pick", "run"], "value": ["a", "b"] });
    assert_changes(edit, &[("0x10 }", "0x10, pick: { run: ['a', 'b'] } }")]);
    let edit = json!({ "op": "remove", "path": ["pipeline", 0, "run"] });
    assert_changes(edit, &[("run: 'p', ", "")]);
}

#[test]
fn only_the_changed_lines_of_a_spec_are_rewritten() {
    let edit =
        json!({ "op": "set", "path": ["pipeline", 1, "spec"], "value": ["Zero.", "One.", "Two."] });
    assert_changes(edit, &[("        'One.',", "        'Zero.',\n        'One.',")]);
}

#[test]
fn a_moved_step_takes_its_comments_along() {
    let plan = "    // About plan.\n    { id: 'plan', run: 'p', owner: 0x10 }, // After plan.\n";
    let edit = json!({ "op": "move", "path": ["pipeline", 0], "to": 1 });
    assert_changes(edit, &[(plan, ""), ("    /* About test", &format!("{plan}    /* About test"))]);
}

#[test]
fn a_removed_step_takes_its_comments_and_the_references_to_it() {
    let plan = "    // About plan.\n    { id: 'plan', run: 'p', owner: 0x10 }, // After plan.\n";
    let edit = json!({ "op": "remove", "path": ["pipeline", 0] });
    assert_changes(edit, &[(plan, ""), ("      reads: ['plan'],\n", ""), ("\"plan\", ", "")]);
    let test = &COMMENTED[COMMENTED.find("    /* About test").unwrap()..COMMENTED.len() - 7];
    assert_changes(json!({ "op": "remove", "path": ["pipeline", 2] }), &[(test, "")]);
}

#[test]
fn renaming_updates_what_refers_to_the_name() {
    let step = json!({ "op": "rename", "path": ["pipeline", 1], "to": "build" });
    assert_changes(step, &[("'code'", "'build'"), ("\"code\"", "\"build\"")]);
    let skill = json!({ "op": "rename", "path": ["skills", "style"], "to": "tone" });
    assert_changes(skill, &[("style", "tone")]);
}

#[test]
fn a_name_in_use_is_refused_so_that_references_never_merge() {
    let edit = json!({ "op": "rename", "path": ["pipeline", 1], "to": "plan" });
    assert_eq!(edited(COMMENTED, edit), Err(Error::Taken("plan".into())));
}

#[test]
fn setting_what_is_there_changes_no_byte() {
    for text in builtin::names().flat_map(builtin::text).chain([COMMENTED]) {
        let value = syntax::parse(text).unwrap().to_value();
        assert_eq!(edited(text, json!({ "op": "set", "path": [], "value": value })).unwrap(), text);
    }
}

fn any_edit() -> impl Strategy<Value = Value> {
    let text = "[a-c'\"\\\\/*\n\t é\u{2028}]{0,6}";
    let value = prop_oneof![
        text.prop_map(Value::from),
        any::<bool>().prop_map(Value::from),
        (0..9u8).prop_map(Value::from),
        prop::collection::vec(text, 0..4).prop_map(Value::from),
        text.prop_map(|text| json!({ "run": text, "my key": [1, {}] })),
    ];
    (0..4, 0..3usize, 0..3usize, "title|spec|reads|pick|run", value).prop_map(
        |(op, index, to, field, value)| match op {
            0 => json!({ "op": "set", "path": ["pipeline", index, field], "value": value }),
            1 => json!({ "op": "remove", "path": ["pipeline", index, field] }),
            2 => json!({ "op": "move", "path": ["pipeline", index], "to": to }),
            _ => {
                json!({ "op": "insert", "path": ["pipeline", index], "value": { "title": value } })
            }
        },
    )
}

fn apply_to_data(steps: &mut Vec<Value>, edit: &Value) {
    let index = edit["path"][1].as_u64().unwrap() as usize;
    let field = edit["path"][2].as_str().unwrap_or_default();
    match serde_json::from_value(edit.clone()).unwrap() {
        Edit::Set { value, .. } => steps[index][field] = value,
        Edit::Insert { value, .. } => steps.insert(index, value),
        Edit::Remove { .. } => drop(steps[index].as_object_mut().unwrap().remove(field)),
        Edit::Move { to, .. } => {
            let step = steps.remove(index);
            steps.insert(to, step);
        }
        Edit::Rename { .. } => unreachable!("not generated"),
    }
}

proptest! {
    #![proptest_config(crate::seeded(200))]

    #[test]
    fn random_edits_mean_what_they_say_and_lose_no_comment(
        edits in prop::collection::vec(any_edit(), 1..8),
        crlf in any::<bool>(),
        trailing_commas in any::<bool>(),
    ) {
        let mut text = COMMENTED.to_owned();
        if !trailing_commas {
            text = text.replace("],\n    },", "]\n    },").replace("},\n  ],", "}\n  ]");
        }
        text = text.replace('\n', if crlf { "\r\n" } else { "\n" });
        let mut expected = syntax::parse(&text).unwrap().to_value();
        for edit in edits {
            apply_to_data(expected["pipeline"].as_array_mut().unwrap(), &edit);
            text = edited(&text, edit).unwrap();
            prop_assert_eq!(&syntax::parse(&text).unwrap().to_value(), &expected, "{}", text);
        }
        let kept = ["// Top.", "'//': 'a\tnote'", "// Shared.", "owner: 0x10", "// About plan.",
            "// After plan.", "// About code.", "// The name.", "/* About test. */"];
        for piece in kept {
            prop_assert_eq!(text.matches(piece).count(), 1, "{} in {}", piece, text);
        }
        prop_assert_eq!(text.matches("\r\n").count(), if crlf { text.matches('\n').count() } else { 0 });
    }
}
