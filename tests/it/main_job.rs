//! The job that dsanchor is for, from end to end.

use serde_json::json;

use crate::support::{PAIR, Reply, World, assert_append_only, bash, editor, step};

#[test]
fn a_failing_cargo_test_is_found_and_fixed() {
    let mut world = World::new();
    let toolchain = std::path::Path::new(env!("CARGO")).parent().unwrap();
    world.env.insert("PATH", format!("{}:{}", toolchain.display(), world.env["PATH"]));
    world.write("Cargo.toml", "[package]\nname = \"sums\"\nedition = \"2021\"\n");
    let source = "pub fn add(a: i32, b: i32) -> i32 { a - b }\n#[test]\nfn adds() { assert_eq!(add(2, 2), 4); }\n";
    let file = world.write("src/lib.rs", source);
    world.git(&["init", "-q"]);

    let test = || step(bash("cargo test --offline --lib"));
    let fix = editor("str_replace", &file, json!({ "old_str": "a - b", "new_str": "a + b" }));
    let script = [test(), step(("grep", json!({ "pattern": "fn add\\(" }))), step(fix), test(), Reply::says("Fixed.")];
    assert_eq!(world.prompt(script, &[]).stdout, "Fixed.\n");

    let (requests, results) = (world.requests(), world.last_request().results());
    assert!(results[0].contains("src/lib.rs:3") && results[0].ends_with("[exit code: 101]"), "{}", results[0]);
    assert!(results[1].contains("src/lib.rs") && results[3].contains("1 passed"), "{results:?}");
    assert_eq!(requests[0].tools(), PAIR);
    assert_append_only(&requests[1..]);
}
