//! Shows a Jupyter notebook as its cells.

use std::fmt::Write;
use std::io::{BufReader, Read};

use serde_json::Value;

use crate::text::{items, one_or_more};

/// A notebook is parsed in memory. A larger one is read as plain text.
const LARGEST: u64 = 64 << 20;

/// Each cell's source and output, unless the file is no sound notebook.
pub(super) fn cells(file: impl Read) -> Option<String> {
    let notebook: Value = serde_json::from_reader(BufReader::new(file.take(LARGEST))).ok()?;
    let mut text = String::new();
    for (cell, number) in notebook["cells"].as_array().filter(|cells| !cells.is_empty())?.iter().zip(1..) {
        let kind = cell["cell_type"].as_str()?;
        let _ = writeln!(text, "[cell {number}: {kind}]\n{}", joined(&cell["source"], ""));
        for output in items(&cell["outputs"]) {
            let _ = writeln!(text, "[output]\n{}", describe(output));
        }
    }
    Some(text)
}

fn describe(output: &Value) -> String {
    let error = output["ename"].as_str().map(|name| format!("{name}: {}", joined(&output["evalue"], "")));
    let data = output["data"].as_object().into_iter().flatten().map(|(kind, content)| match kind.as_str() {
        "text/plain" | "text/markdown" => joined(content, ""),
        _ => format!("[{kind} not shown]"),
    });
    let parts = [joined(&output["text"], ""), joined(&output["traceback"], "\n")].into_iter().chain(error).chain(data);
    parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
}

/// A notebook keeps a text as one string or as a list of them.
fn joined(text: &Value, separator: &str) -> String {
    one_or_more(text)
        .iter()
        .filter_map(Value::as_str)
        .collect::<Vec<_>>()
        .join(separator)
        .trim_end_matches('\n')
        .to_owned()
}
