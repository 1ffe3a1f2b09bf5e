//! The cases that every port must pass, from the vectors that ports are given.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::expected::Expected;
use crate::text::items;

const TOOLS: &str = include_str!("../../../tests/vectors/tools.json");

/// Calls that are made one after the other, in a folder of their own.
#[derive(Default, Deserialize)]
pub(super) struct Case {
    pub(super) name: String,
    pub(super) files: BTreeMap<String, String>,
    pub(super) calls: Vec<CaseCall>,
    pub(super) files_after: BTreeMap<String, String>,
}

#[derive(Deserialize)]
pub(super) struct CaseCall {
    pub(super) tool: String,
    pub(super) arguments: Value,
    #[serde(flatten)]
    pub(super) expected: Expected,
}

/// The musts. The paths of their files are absolute, below a subfolder of `folder` for each.
pub(super) fn musts(folder: &str) -> Vec<Case> {
    let vectors: Value = serde_json::from_str(TOOLS).expect("the tests read the vectors");
    let cases = items(&vectors["cases"]).iter().filter(|case| case["must"] == true);
    let placed = |(case, number): (&Value, usize)| {
        let folder = format!("{folder}/case-{number}");
        let in_json = Value::from(&*folder).to_string();
        let text = case.to_string().replace("$WS", in_json.trim_matches('"'));
        let case: Case = serde_json::from_str(&text).expect("the tests read the vectors");
        let absolute = |files: BTreeMap<String, String>| {
            files.into_iter().map(|(path, content)| (format!("{folder}/{path}"), content)).collect()
        };
        let mut files: BTreeMap<_, _> = absolute(case.files);
        // So that the folder is made. No list shows a hidden file.
        files.insert(format!("{folder}/.keep"), String::new());
        Case { files, files_after: absolute(case.files_after), ..case }
    };
    cases.zip(1..).map(placed).collect()
}
