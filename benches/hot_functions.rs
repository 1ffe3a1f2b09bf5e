//! Records `hot_functions.txt`, the functions of ordinary runs, which `build.rs` has the linker put side by side.
//!
//! Record it again for a new version, compiler or set of dependencies. It takes Valgrind 3.24 or later, and a release
//! build that has kept its names:
//!
//! ```sh
//! cargo rustc --release --bin dsanchor -- -C strip=none
//! cargo bench --profile dev --bench hot_functions -- target/release/dsanchor
//! ```

#[path = "../tests/it/support/mod.rs"]
pub mod support;

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::json;
use support::{Call, Reply, World, bash, step};

const STEPS: u64 = 30;

fn main() {
    // A plain `cargo bench` names no binary, and must leave the list as it is.
    let Some(binary) = std::env::args().skip(1).find(|word| !word.starts_with('-')) else { return };
    let binary = fs::canonicalize(binary).unwrap();
    let mut world = World::new();
    (0..40).for_each(|n| _ = world.write(format!("notes/{n}.txt"), "a note\n"));
    let steps = || (0..STEPS).map(|n| bash(&format!("echo {n} >>notes/0.txt; ls")));
    // Each run adds to what the earlier ones needed, so the functions that every run needs come first. A second run in
    // a folder finds what the first has stored.
    let mut runs = vec![
        functions(&binary, &world, steps()),
        functions(&binary, &world, steps()),
        functions(&binary, &world, [bash("pwd"), bash("seq 5000000"), bash("base64 /bin/sh | head -100")]),
    ];
    world.write("AGENTS.md", "Run `make` before you finish.\n");
    world.write("src/main.c", "int main(void) {\n    return 1;\n}\n");
    world.git(&["init", "-q"]);
    world.git(&["add", "."]);
    let certificate = world.use_https("127.0.0.1");
    world.trust(&certificate);
    let work = [
        bash("git status; ls -lR /usr/share/doc"),
        ("grep", json!({ "pattern": "return \\d" })),
        ("read", json!({ "file_path": "src/main.c" })),
        ("edit", json!({ "file_path": "src/main.c", "old_string": "1", "new_string": "0" })),
        bash("make"),
    ];
    runs.push(functions(&binary, &world, work));

    // Before them all come those of every step, which then take fewer pages for the processor to look up.
    let in_each_step = runs[1].iter().filter(|(_, calls)| **calls >= STEPS - 1);
    let (names, mut listed) = (in_each_step.chain(runs.iter().flatten()).map(|(name, _)| name), HashSet::new());
    let list: String = names.filter(|name| listed.insert(*name)).flat_map(|name| [name, "\n"]).collect();
    fs::write(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/hot_functions.txt"), list).unwrap();
}

/// The functions of the binary that run in a headless turn with these calls, and how often each is called.
fn functions(binary: &Path, world: &World, calls: impl IntoIterator<Item = Call>) -> BTreeMap<String, u64> {
    world.api.script(calls.into_iter().map(step).chain([Reply::says("Done.")]));
    let profiles = tempfile::tempdir().unwrap();
    let mut valgrind = Command::new(std::env::var_os("VALGRIND").unwrap_or("valgrind".into()));
    valgrind.args(["--tool=callgrind", "--demangle=no", "--separate-recs=1", "--compress-strings=no"]);
    valgrind.arg(format!("--callgrind-out-file={}/%p", profiles.path().display()));
    valgrind.arg(binary).args(["--max-steps", "100", "-p", "Fix the build."]);
    let ran =
        valgrind.current_dir(&world.workspace).env_clear().envs(&world.env).stdin(Stdio::null()).output().unwrap();
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));

    let profiles = fs::read_dir(&profiles).unwrap().map(|file| fs::read_to_string(file.unwrap().path()).unwrap());
    let profile: String = profiles.collect();
    let symbols = Command::new("nm").args(["--defined-only", "--format=just-symbols"]).arg(binary).output().unwrap();
    let own: HashSet<&str> = str::from_utf8(&symbols.stdout).unwrap().lines().collect();
    // A call is two lines: `cfn=NAME`, and then `calls=COUNT PLACE`.
    let mut counts = BTreeMap::new();
    for (line, next) in profile.lines().zip(profile.lines().skip(1)) {
        if let Some(name) = line.strip_prefix("cfn=").filter(|name| own.contains(name)) {
            let count = next.trim_start_matches("calls=").split(' ').next().unwrap();
            *counts.entry(name.to_owned()).or_default() += count.parse::<u64>().unwrap();
        }
    }
    counts
}
