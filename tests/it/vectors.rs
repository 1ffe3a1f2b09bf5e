//! Runs the vectors that ports reuse. `docs/porting.md` describes their fields.

use std::collections::BTreeMap;

use dsanchor::anchor::{self, Materials};
use dsanchor::config::Settings;
use dsanchor::deepseek::ToolSpec;
use dsanchor::session::{Entry, Phase};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::{PAIR, World, step};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AnchorCase {
    name: String,
    #[serde(rename = "must")]
    _must: bool,
    settings: Settings,
    tools: Option<Vec<ToolSpec>>,
    log: Vec<Entry>,
    message: Option<String>,
    phase: Phase,
    appended: Value,
    request: Value,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ToolCase {
    name: String,
    #[serde(rename = "must")]
    _must: bool,
    #[serde(default)]
    settings: BTreeMap<String, Value>,
    files: BTreeMap<String, String>,
    calls: Vec<ToolCall>,
    files_after: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ToolCall {
    tool: String,
    arguments: Value,
    result: Option<String>,
    #[serde(default)]
    result_begins: String,
    #[serde(default)]
    result_has: String,
    #[serde(default)]
    result_ends: String,
    result_units: Option<usize>,
}

#[test]
fn settings_and_a_log_give_the_phase_and_the_request() {
    let vectors: Value = serde_json::from_str(include_str!("../vectors/anchor.json")).unwrap();
    let shared = Materials::deserialize(&vectors).unwrap();
    for case in Vec::<AnchorCase>::deserialize(&vectors["cases"]).unwrap() {
        let AnchorCase { name, settings, mut log, .. } = case;
        let materials = Materials { tools: case.tools.unwrap_or(shared.tools.clone()), ..shared.clone() };
        assert_eq!(anchor::phase(&settings.anchor, &log), case.phase, "{name}");

        let before = log.len();
        log.extend(anchor::opening(&settings.anchor, &log, &materials));
        log.extend(
            case.message.map_or_else(Vec::new, |text| anchor::user_message(&settings.anchor, &log, text.into())),
        );
        let mut appended = json!(log[before..]);
        // These digests are bookkeeping that the model never sees.
        appended
            .as_array_mut()
            .unwrap()
            .iter_mut()
            .for_each(|entry| drop(entry.as_object_mut().unwrap().remove("topics")));
        assert_eq!(appended, case.appended, "{name}");
        assert_eq!(anchor::request(&settings, &log).to_body(), case.request.to_string(), "{name}");
    }
}

#[cfg(unix)]
#[test]
fn files_and_calls_give_the_results_and_the_files_after() {
    let vectors: Value = serde_json::from_str(include_str!("../vectors/tools.json")).unwrap();
    for case in vectors["cases"].as_array().unwrap() {
        let world = World::new();
        let case = case.to_string().replace("$WS", world.workspace.to_str().unwrap());
        let ToolCase { name, settings, files, calls, files_after, .. } = serde_json::from_str(&case).unwrap();
        files.iter().for_each(|(path, content)| drop(world.write(path, content)));
        let flags: Vec<String> = settings.iter().map(|(key, value)| format!("--set={key}={value}")).collect();
        let tool = |call: &ToolCall| PAIR.into_iter().find(|&tool| tool == call.tool).unwrap();
        let script = calls.iter().map(|call| step((tool(call), call.arguments.clone())));
        world.prompt(script, &Vec::from_iter(flags.iter().map(String::as_str)));

        let results = world.last_request().results();
        assert_eq!(results.len(), calls.len(), "{name}");
        for (call, result) in calls.into_iter().zip(results) {
            let has_ends = result.starts_with(&call.result_begins) && result.ends_with(&call.result_ends);
            assert!(has_ends && result.contains(&call.result_has), "{name}: {result}");
            call.result_units.inspect(|&units| assert_eq!(result.encode_utf16().count(), units, "{name}"));
            call.result.inspect(|exact| assert_eq!(&result, exact, "{name}"));
        }
        let found = ignore::WalkBuilder::new(&world.workspace).standard_filters(false).build().flatten();
        let found = found.filter(|entry| entry.path().is_file()).map(|entry| {
            (entry.path().strip_prefix(&world.workspace).unwrap().display().to_string(), world.read(entry.path()))
        });
        assert_eq!(found.collect::<BTreeMap<_, _>>(), files_after, "{name}");
    }
}
