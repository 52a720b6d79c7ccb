//! What a sound config means.

use super::{checked, pipeline, plan, plan_with};
use crate::config::{builtin, describe, schema};
use crate::model::plan::{FanKind, Overrides, Plan, Selection, Step, Work};

fn waits(plan: &Plan) -> Vec<String> {
    let ids = |step: &Step| step.after.iter().map(|id| id.as_str()).collect::<String>();
    plan.steps.iter().map(|step| format!("{}<{}", step.id, ids(step))).collect()
}

fn agents(plan: &Plan, id: &str) -> Vec<String> {
    let list = plan.step(id).unwrap().work.agents().iter();
    list.map(|a| format!("{}:{}", a.command.join("+"), a.model.as_deref().unwrap_or(""))).collect()
}

#[test]
fn every_built_in_loads_without_a_warning() {
    for name in builtin::names() {
        assert_eq!(checked(builtin::text(name).unwrap()).diagnostics, [], "{name}");
    }
}

#[test]
fn sdlc_fast_keeps_the_checks_of_sdlc() {
    let checks = |name| {
        let steps = plan(builtin::text(name).unwrap()).steps.into_iter();
        steps.map(|s| (s.id, s.writes, s.on_fail_goto, s.read_only)).collect::<Vec<_>>()
    };
    assert_eq!(checks("sdlc-fast"), checks("sdlc"));
}

#[test]
fn a_step_waits_for_the_whole_group_before_it_whatever_is_disabled() {
    for enabled in [true, false] {
        let plan = plan(&pipeline(&format!(
            "{{id:'a',run:'x'}}, {{id:'b',run:'x',enabled:{enabled}}},
             {{id:'c',run:'x',parallelWith:'b'}}, {{id:'d',run:'x'}}"
        )));
        assert_eq!(waits(&plan), ["a<", "b<a", "c<a", "d<bc"]);
    }
}

#[test]
fn after_makes_a_graph_that_a_plain_step_joins() {
    let plan = plan(&pipeline(
        "{id:'a',run:'x',after:['b']}, {id:'b',run:'x',after:[]}, {id:'c',run:'x',after:['b']},
         {id:'d',run:'x'}",
    ));
    assert_eq!(waits(&plan), ["a<b", "b<", "c<b", "d<ac"]);
    assert!(describe(&plan).contains("after=[a,c]"));
}

#[test]
fn only_a_reader_that_may_overlap_a_writer_gets_a_snapshot() {
    let snapshots = |name| {
        let steps = plan(builtin::text(name).unwrap()).steps.into_iter();
        steps.filter(|step| step.snapshot).map(|step| step.id.to_string()).collect::<Vec<_>>()
    };
    assert!(snapshots("sdlc").is_empty());
    assert_eq!(snapshots("sdlc-fast"), ["code-review", "security-review"]);
}

const MODELS: &str = "{ defaults: { agent: ['claude', {agent:'codex',model:'o'}], model: 'big' },
    pipeline: [{id:'a',spec:'x'}, {id:'b',spec:'x',model:null}, {id:'c',spec:'x',model:'small'},
      {id:'d',spec:'x',agent:\"gemini -x 'a b'\"}, {id:'e',run:'x'}] }";

#[test]
fn a_model_belongs_to_one_agent() {
    let plan = plan(MODELS);
    assert_eq!(agents(&plan, "a"), ["claude:big", "codex:o"]);
    assert_eq!(agents(&plan, "b"), ["claude:", "codex:o"]);
    assert_eq!(agents(&plan, "c"), ["claude:small", "codex:o"]);
    assert_eq!(agents(&plan, "d"), ["gemini+-x+a b:"]);
}

#[test]
fn a_swapped_agent_keeps_only_its_own_model() {
    let swaps = vec!["c=my-agent --x=1".into(), "*=codex".into()];
    let plan = plan_with(MODELS, &Overrides { agents: swaps, ..Overrides::default() });
    assert_eq!(agents(&plan, "a"), ["codex:o"]);
    assert_eq!(agents(&plan, "c"), ["my-agent+--x=1:"]);
    assert_eq!(agents(&plan, "d"), ["codex:"]);
    assert!(plan.step("e").unwrap().work.is_command());
}

#[test]
fn only_applies_before_from_and_neither_revives_a_step() {
    let text = pipeline(
        "{id:'a',run:'x'}, {id:'b',run:'x'}, {id:'c',run:'x'}, {id:'d',run:'x',enabled:false}",
    );
    let only = ["a", "c", "d"].map(String::from).into();
    let plan =
        plan_with(&text, &Overrides { only, from: Some("c".into()), ..Overrides::default() });
    let selections: Vec<_> = plan.steps.iter().map(|step| step.selection).collect();
    use Selection::{Disabled, Earlier, Excluded, Selected};
    assert_eq!(selections, [Earlier, Excluded, Selected, Disabled]);
}

#[test]
fn a_step_on_standby_waits_for_a_fix_round_unless_it_is_named() {
    let text = pipeline("{id:'fix',spec:'x',standby:true}, {id:'ci',run:'x',onFailGoto:'fix'}");
    assert_eq!(plan(&text).steps[0].selection, Selection::Earlier);
    let from = Overrides { from: Some("fix".into()), ..Overrides::default() };
    assert_eq!(plan_with(&text, &from).steps[0].selection, Selection::Selected);
}

#[test]
fn an_interview_needs_manual_mode_and_gets_hours() {
    let text = pipeline("{id:'grill',spec:'x'}, {id:'b',spec:'x',interactive:true,timeoutMs:5}");
    let auto = plan(&text);
    assert!(auto.steps[0].interview && !auto.steps[1].interview);
    assert_eq!(auto.steps[1].limits.cap_ms, 20);
    let manual = plan_with(&text, &Overrides { manual: true, ..Overrides::default() });
    assert!(manual.steps[1].interview);
    assert_eq!(manual.steps[1].limits.cap_ms, 4 * 3_600_000);
}

#[test]
fn a_bare_step_gets_the_defaults_that_the_schema_shows() {
    let plan = plan(&pipeline("{id:'a',spec:'x',timeoutMs:0}, {id:'b',run:'x',candidates:2}"));
    let (a, b) = (&plan.steps[0], &plan.steps[1]);
    assert_eq!([&a.title, &a.writes, &b.writes], ["a", "a.md", "b.log"]);
    let top = &schema()["properties"];
    assert_eq!(top["maxRetries"]["x-default"], a.max_retries);
    assert_eq!(top["artifactsDir"]["x-default"], plan.artifacts_dir);
    let shown = [
        ("timeoutMs", a.limits.silence_ms),
        ("gateTimeoutMs", a.limits.gate_ms),
        ("nudgeTimeoutMs", a.limits.nudge_ms),
        ("readinessMinBytes", a.limits.min_bytes),
        ("startRetries", a.limits.start_retries.into()),
        ("nudgeRetries", a.limits.nudge_retries.into()),
        ("readinessRetries", a.limits.repair_attempts.into()),
        ("maxParallel", b.fan.as_ref().unwrap().max_parallel.into()),
    ];
    for (field, value) in shown {
        assert_eq!(top["defaults"]["properties"][field]["x-default"], value, "{field}");
    }
}

#[test]
fn fan_out_reads_its_checklist_and_a_judge_defaults_to_the_steps_agent() {
    let plan = plan(&pipeline(
        "{id:'a',spec:'x',writes:'A.md'}, {id:'b',spec:'{item}',forEach:'a'},
         {id:'c',spec:'x',agent:'codex',candidates:3,pick:{run:['t'],spec:['be','fair']}}",
    ));
    assert_eq!(plan.steps[1].reads, ["a".into()]);
    let judge = Work::Agent { agents: plan.steps[2].work.agents().into(), spec: "be\nfair".into() };
    let check = Some(Work::Argv(vec!["t".into()]));
    let kind = FanKind::Candidates { count: 3, check, judge: Some(judge) };
    assert_eq!(plan.steps[2].fan.as_ref().unwrap().kind, kind);
}

#[test]
fn a_server_keeps_its_references_and_its_extra_keys() {
    let plan = plan(
        "{ mcpServers: { '//': 1, s: { url: '${env:U}', type: 'sse', '//': 2 } },
           pipeline: [{id:'a',run:'x'}] }",
    );
    let server = serde_json::to_string(&plan.mcp_servers).unwrap();
    let expected =
        r#"{"s":{"transport":{"http":{"url":"${env:U}","headers":{}}},"extra":{"type":"sse"}}}"#;
    assert_eq!(server, expected);
}
