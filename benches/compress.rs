//! The cost of compression, start-up included: `cargo bench --bench compress`.

use divan::Bencher;
use divan::counter::BytesCount;
use dsanchor::compress::{Compressor, Original, Source};
use dsanchor::config::CompressSettings;

fn main() {
    divan::main();
}

fn measure(bencher: Bencher, command: &str, output: &str) {
    let settings = CompressSettings::default();
    bencher.counter(BytesCount::of_str(output)).bench(|| {
        let mut compressor = Compressor::new(&settings, Source::Command(command));
        output.as_bytes().chunks(64 << 10).for_each(|chunk| compressor.push(chunk));
        compressor.finish(1, Original { path: "/outputs/3fa9c1d27b04", whole: true })
    });
}

/// A recorded run's command, and its output repeated to about `size` bytes.
fn recorded(name: &str, size: usize) -> (String, String) {
    let path = format!("{}/tests/vectors/compress/{name}.json", env!("CARGO_MANIFEST_DIR"));
    let vector: serde_json::Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let output: String =
        vector["output"].as_array().unwrap().iter().flat_map(|line| [line.as_str().unwrap(), "\n"]).collect();
    let mut output = output.repeat(size.div_ceil(output.len()));
    output.truncate(output.floor_char_boundary(size));
    (vector["command"].as_str().unwrap().to_owned(), output)
}

/// Between them, these runs exercise every stage.
const RUNS: [&str; 8] = ["pytest", "cargo-test", "jest", "clippy", "gxx", "git-log-patch", "grep", "json-log"];

#[divan::bench(args = RUNS, consts = [30_000, 3_000_000, 300_000_000], max_time = 1)]
fn bytes<const SIZE: usize>(bencher: Bencher, name: &str) {
    let (command, output) = recorded(name, SIZE);
    measure(bencher, &command, &output);
}

#[divan::bench]
fn incompressible_8_kb(bencher: Bencher) {
    let mut rng = fastrand::Rng::with_seed(1);
    let output: String = (1..8192).map(|at| if at % 77 == 0 { '\n' } else { rng.alphanumeric() }).collect();
    measure(bencher, "./encode", &output);
}

#[divan::bench(sample_count = 5)]
fn flood_of_20_million_numbers(bencher: Bencher) {
    let output: String = (1..=20_000_000).map(|n| format!("{n}\n")).collect();
    measure(bencher, "seq 1 20000000", &output);
}
