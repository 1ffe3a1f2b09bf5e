//! Keeps the tables free of rules that match nothing.

use super::super::pattern::Subject;
use super::super::terminal::clean;
use super::{BUILD_TOOLS, TEST_RUNNERS};

/// Lines that no vector has, since only other versions or circumstances print them.
const UNRECORDED: &str = "\
.......... 87/120
type: 'test'
Blocking waiting for file lock on build directory
/usr/include/c++/12/bits/stl_vector.h:1:2: warning: unused parameter
a.c: At top level:
[3/9] Building C object a.o
clang++ -O2 -c a.cpp
go: downloading example.com/scale v1.2.0
npm http cache https://registry.example/left-pad 3ms (cache hit)
npm notice
npm ERR!
Using cached scale-1.0.tar.gz (912 bytes)
[notice] To update, run: pip install --upgrade pip
Hit:1 https://registry.example/debian stable InRelease";

#[test]
fn every_rule_matches_some_line() {
    let mut lines: Vec<String> = UNRECORDED.lines().map(String::from).collect();
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/vectors/compress")).unwrap() {
        let vector: serde_json::Value = serde_json::from_slice(&std::fs::read(file.unwrap().path()).unwrap()).unwrap();
        let output = vector["output"].as_array().unwrap().iter().map(|line| line.as_str().unwrap());
        lines.extend(output.map(|line| clean(line.into(), true).into_owned()));
    }
    let patterns = TEST_RUNNERS.iter().chain(BUILD_TOOLS).flat_map(|tool| tool.rules).map(|(pattern, _)| *pattern);
    let is_idle = |pattern: &&str| !lines.iter().any(|line| Subject::new(line).is_any(&[pattern]));
    assert_eq!(patterns.filter(is_idle).collect::<Vec<_>>(), [""; 0]);
}
