//! Each fault is reported once, in words that name its cause.

use super::{checked, messages, pipeline};
use crate::config::Severity::{Error, Warning};
use crate::config::{Checked, Severity, check};
use crate::model::plan::Overrides;

#[track_caller]
fn only(checked: &Checked, severity: Severity, cause: &str) {
    let found = messages(checked, severity);
    assert!(found.len() == 1 && found[0].contains(cause), "{cause:?} in {found:#?}");
    assert_eq!(checked.has_errors(), severity == Error, "{:#?}", checked.diagnostics);
}

/// Checks a step that stands between two sound ones, `a` and `z`.
fn between(step: &str) -> Checked {
    checked(&pipeline(&format!("{{id:'a',spec:'x',writes:'A.md'}}, {step}, {{id:'z',run:'x'}}")))
}

#[test]
fn a_faulty_step_is_one_error() {
    let cases = [
        ("7", "each entry of `pipeline` must be an object"),
        ("{run:'x'}", "no `id`"),
        ("{id:'A',run:'x'}", "duplicate step id `A` (like `a`)"),
        ("{id:'../b',run:'x'}", "path separator"),
        ("{id:'nul',run:'x'}", "device"),
        ("{id:'b',run:'x',run:'y'}", "duplicate key `run`"),
        ("{id:'b',run:'x',onFailGoTo:'a'}", "did you mean `onFailGoto`"),
        ("{id:'b',sepc:'x'}", "did you mean `spec`"),
        ("{id:'b',spec:5}", "`spec` must be a string or a list, not 5"),
        ("{id:'b',run:'x',enabled:'false'}", "remove the quotes"),
        ("{id:'b',run:'x',reads:'a'}", "square brackets"),
        ("{id:'b',run:'x',maxRetries:1.5}", "a whole number of 0 or more"),
        ("{id:'b',run:'x',maxRetries:1e10}", "this large"),
        ("{id:'b',run:'x',timeoutMs:NaN}", "not NaN"),
        ("{id:'b',spec:'x',permissions:'all'}", "one of \"read-only\""),
        ("{id:'b'}", "no `spec`"),
        ("{id:'b',run:[]}", "empty `run`"),
        ("{id:'b',run:'x',spec:'x'}", "both `run` and `spec`"),
        ("{id:'b',spec:'x',agent:[]}", "from 1 to"),
        ("{id:'b',spec:'x',agent:['a \"b']}", "never closed"),
        ("{id:'b',spec:'x',agent:{model:'m'}}", "names no program"),
        ("{id:'b',spec:'x',model:'--yolo'}", "`model` cannot be"),
        ("{id:'b',spec:'{out}'}", "no `writes`"),
        ("{id:'b',spec:'x'}, {id:'c',run:'x',reads:['b']}", "another step reads it"),
        ("{id:'b',run:'x',writes:'x/../../y'}", "leads out"),
        ("{id:'b',run:'x',progress:'C:\\\\y'}", "absolute"),
        ("{id:'b',run:'x',writes:'./Runs/x'}", "reserved"),
        ("{id:'usage',spec:'x'}", "reserved"),
        ("{id:'b',run:'x',writes:'a.MD'}", "clashes"),
        ("{id:'b',run:'x',writes:'A.md/x'}", "clashes"),
        ("{id:'b',run:'x',reads:['aa']}", "did you mean `a`"),
        ("{id:'b',run:'x',reads:['z']}", "runs later"),
        ("{id:'b',run:'x',onFailGoto:'z'}", "runs later"),
        ("{id:'b',run:'x',onFailGoto:'b'}", "the step itself"),
        ("{id:'b',run:'x',after:[],reads:['a']}", "add `a` to its `after`"),
        ("{id:'b',run:'x',after:['z']}", "cycle: b waits for z waits for b"),
        ("{id:'b',run:'x',parallelWith:'z'}", "does not come before"),
        ("{id:'b',run:'x',parallelWith:'a',reads:['a']}", "in parallel"),
        ("{id:'b',run:'x',parallelWith:'a',after:[]}", "keep one"),
        ("{id:'b',run:'x'}, {id:'c',run:'x',parallelWith:'a'}", "stands between"),
        ("{id:'grill',spec:'x',parallelWith:'a'}", "is interactive"),
        ("{id:'b',run:'x',forEach:'a',candidates:2}", "both `forEach` and `candidates`"),
        ("{id:'b',run:'x',pick:{run:'x'}}", "without `candidates`"),
        ("{id:'b',spec:'x',mcp:['m']}", "unknown MCP server `m`"),
    ];
    for (step, cause) in cases {
        only(&between(step), Error, cause);
    }
}

#[test]
fn a_doubtful_step_is_one_warning() {
    let cases = [
        ("{id:'b',run:'x',owner:'me'}", "unknown key `owner`"),
        ("{id:'b',run:'x',autoRun:false}", "belongs at the top level"),
        ("{id:'b',run:'cat ${out} > {out}'}", "$ORCA_FLOW_OUT"),
        ("{id:'b',spec:'{tasks}'}", "no `progress`"),
        ("{id:'b',run:'x',model:'m'}", "no effect"),
        ("{id:'b',run:'x',enabled:false,reads:['gone']}", "unknown step `gone`"),
    ];
    for (step, cause) in cases {
        only(&between(step), Warning, cause);
    }
}

#[test]
fn a_faulty_section_is_one_error() {
    let cases = [
        ("artifactsDir:'../out'", "leads out"),
        ("artifactsDir:'.'", "names nothing"),
        ("artifactsDir:'.orca/'", "configs are there"),
        ("budget:{usd:0}", "a number above 0"),
        ("prices:{m:{input:1}}", "no `output`"),
        ("skills:{s:{prompt:'p'}}", "no `description`"),
        ("skills:{s:{path:'no/such'}}", "does not exist"),
        ("skills:{'a/b':{prompt:'p',description:'d'}}", "path separator"),
        ("mcpServers:{m:{command:'c',url:'u'}}", "both"),
        ("mcpServers:{m:{comand:'c'}}", "did you mean `command`"),
    ];
    for (section, cause) in cases {
        only(&checked(&format!("{{ {section}, pipeline: [{{id:'a',run:'x'}}] }}")), Error, cause);
    }
}

#[test]
fn a_flag_that_fits_no_step_is_an_error() {
    let text = pipeline("{id:'build',run:'x'}, {id:'off',spec:'x',enabled:false}");
    let none = Overrides::default;
    let misspelled = vec!["build".into(), "biuld".into()];
    let cases = [
        (Overrides { only: misspelled, ..none() }, "did you mean `build`"),
        (Overrides { only: vec!["off".into()], ..none() }, "no steps are left"),
        (Overrides { from: Some("off".into()), ..none() }, "--enable off"),
        (Overrides { enable: vec!["x".into()], ..none() }, "--enable names an unknown step"),
        (Overrides { agents: vec!["claude".into()], ..none() }, "STEP=AGENT"),
        (Overrides { agents: vec!["x=claude".into()], ..none() }, "unknown step `x`"),
        (Overrides { agents: vec!["build=claude".into()], ..none() }, "runs a command"),
        (Overrides { grill: Some(true), ..none() }, "--grill-me needs"),
    ];
    for (overrides, cause) in cases {
        only(&check(&text, "test", None, &overrides), Error, cause);
    }
}

#[test]
fn the_limits_are_refused_by_name() {
    let steps = |count| {
        pipeline(&(0..count).map(|n| format!("{{id:'s{n}',run:'x'}},")).collect::<String>())
    };
    assert!(!checked(&steps(1000)).has_errors());
    only(&checked(&steps(1001)), Error, "limit of 1000");
    for depth in [65, 100_000] {
        let nested = "[".repeat(depth) + &"]".repeat(depth);
        only(&checked(&nested), Error, "limit of 64");
    }
}

#[test]
fn a_flood_of_warnings_hides_no_error() {
    let keys: String = (0..500).map(|n| format!("custom{n}: 1,")).collect();
    only(&between(&format!("{{ {keys} id:'b', run:7 }}")), Error, "`run` must be");
}
