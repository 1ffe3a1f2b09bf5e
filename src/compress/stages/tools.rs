//! What only a tool's own format can tell, such as where a failure's report starts and ends. Progress and passes look
//! much the same everywhere, and need no table of their own. `rules.rs` explains the rules.

use super::rules::Rule::{
    Aside, Culprit, Echo, End, Failure, Fence, GoodNews, Keep, Lead, Message, Noise, Pass, Place, Sample, Sequel, Short,
};
use super::rules::{Rule, Tool};
use crate::compress::omitted::{BOILERPLATE, PROGRESS, REPEATS};

const STEP: Rule = Noise(PROGRESS);
const FILLER: Rule = Noise(BOILERPLATE);

pub static TEST_RUNNERS: &[&Tool] = &[&NEXTEST, &LIBTEST, &PYTEST, &UNITTEST, &JEST, &VITEST, &NODE, &TAP, &GO_TEST];
pub static BUILD_TOOLS: &[&Tool] = &[&CARGO, &GCC, &MAKE, &TSC, &TAGGED, &PIP, &APT];

/// The ways in which runners mark a test that passed.
pub static ANY_RUNNER: Tool = Tool::new(
    &["test", "Test", "passed", "passing", "spec"],
    &[
        (r"ok \d+ .*# (?i:skip|todo).*", Keep),
        (r"(?:✓|✔|√|ok \d+|\(pass\)|\[ *(?:OK|PASS) *\]|(?:--- |\[ *\d+%\] |\[gw\d+\] )*PASS(?:ED)?:?) .*", Pass),
        (r".*\.\.\. *(?:ok|OK|[Pp]assed|PASSED)(?: +\(?[\d.]+ ?(?:ms|s|sec)\)?)?", Pass),
        (r"\S+(?:::| > ).* PASSED(?: +\[ *\d+%\])?|(?:\S+ )?\.+ +\[ *\d+%\]|\.+ \d+/\d+", Pass),
        (r"\S.* (?:\| PASS \||\[ *(?:PASS|OK) *\])|.* Failures: 0, Errors: 0, Skipped: 0, Time .*", Pass),
        (r"(?:\[ RUN +\]|=== (?:RUN|NAME|CONT|PAUSE)) .*|1\.\.\d+", Lead),
    ],
);

static NEXTEST: Tool = Tool::new(
    &["Nextest run ID", " tests run: ", " test run: "],
    &[
        (r"FAIL \[.*?\] (?:\(.*?\) )?(\S+) (.*)", Failure("$2", "FAIL $1 $2")),
        (r"Summary \[.*?\] (.*)", End("Summary: $1")),
        (r"(?:SKIP|SLOW|LEAK|TIMEOUT|SIG[A-Z]+) \[.*s\] .*|error: test run failed", End("")),
        (r"Nextest run ID .*|─{12}|std(?:out|err) ───|^    (?:failures:|test result: .*)", FILLER),
    ],
);

static LIBTEST: Tool = Tool::new(
    &["test result: ", " stdout ----"],
    &[
        (r"test (.*?)(?: - should panic)? \.\.\. FAILED", Echo("$1")),
        (r"running \d+ tests?|note: (?:run with `RUST_BACKTRACE=|Some details are omitted, run with ).*", FILLER),
        (r"---- (.*) stdout ----", Failure("$1", "FAILED $1")),
        (r"thread '.*(panicked at .*)", Place("$1")),
        (r"successes:", Aside("")),
        (r"failures:", Fence),
        (r"(test result: .*?)(?:; 0 ignored)?; 0 measured; 0 filtered out; .*", End("$1")),
        (r"(test result: .*); 0 measured(; .*); finished in .*", End("$1$2")),
        (r"test result: .*", End("")),
        (r"(Running .*) \(.*/deps/.*\)", Short("$1")),
    ],
);

static PYTEST: Tool = Tool::new(
    &["= test session starts =", "= FAILURES =", "= ERRORS =", "= short test summary info =", "s ====="],
    &[
        (r"E  .*", Message),
        (r">   .*", Culprit),
        (r"E|\^+|_ _ _ _ _ .*|=+ test session starts =+|self = <\S+ object at \S+>", FILLER),
        (r"=+ (?:FAILURES|ERRORS|short test summary info) =+", Fence),
        (r"=+ (.* in [\d.]+s) =+", End("== $1 ==")),
        (r"={18,} (\S.*?) ={18,}", Aside("== $1 ==")),
        (r"\d+ [a-z].* in [\d.]+s.*", End("")),
        (r"!{3,} (.*?) !{3,}", End("!! $1 !!")),
        (r"__+ (ERROR (?:at \S+ of|collecting)) (.*?) __+", Failure("$2", "$1 $2")),
        (r"__+ (.*?) __+|_ (\S+) _", Failure("$1$2", "FAILED $1$2")),
        (r"-{3,} (Captured .*?) -{3,}", Short("-- $1 --")),
        (r"(?:FAILED|ERROR) (\S+::.*?\]|\S+)(?: - .*)?", Echo("$1")),
        (r"(\S+::.*) (?:FAILED|ERROR) +\[ *\d+%\]", Echo("$1")),
        (r"(?:platform \S+ -- Python|cachedir:|rootdir:|plugins:|Hint: make sure your test|-- Docs:) .*", FILLER),
        (r"[^\s:]+:\d+:.*", Place("")),
    ],
);

static UNITTEST: Tool = Tool::new(
    &[" tests in ", " test in ", ") ... ok"],
    &[
        (r"(\S+ \(\S+\)) \.\.\. (?:FAIL|ERROR)", Echo("$1")),
        (r"test\S+ \(\S+\)", Lead),
        (r"(?:FAIL|ERROR): (\S+ \(.*)", Failure("$1", "")),
        (r"={70}|-{70}", FILLER),
        (r"Ran \d+ tests? in [\d.]+s", End("")),
        (r#"File ".*", line \d+, in .*"#, Place("")),
    ],
);

static JEST: Tool = Tool::new(
    &["Test Suites: ", "Tests:   "],
    &[
        (r"✕ (.*?)(?: \(\d+ ms\))?", Echo("$1")),
        (r"● (?:Console|Test suite failed to run)|Summary of all failing tests|Test Suites: .*|FAIL \S+", End("")),
        (r"● (.*)", Failure("$1", "● $1")),
        (r"(FAIL \S+) \([\d.]+ s\)", End("$1")),
        (r"at .*", Place("")),
        (r"Snapshots: +0 total|Time: +[\d.]+ s.*|Ran all test suites\.", FILLER),
    ],
);

static VITEST: Tool = Tool::new(
    &["Test Files  "],
    &[
        (r"× (.*?)(?: \d+ms)?", Echo("$1")),
        (r"→ .*", Sequel),
        (r"FAIL +(.*)", Failure("$1", "FAIL $1")),
        (r"❯ .*:\d+:\d+", Place("")),
        (r"⎯+\[\d+/\d+\]⎯|RUN +v\d.*|Start at +[\d:]+|Duration +[\d.]+m?s \(.*\)", FILLER),
        (r"⎯+ Failed Tests \d+ ⎯+", Fence),
        (r"⎯+ (.*) ⎯+", End("== $1 ==")),
        (r"Test Files .*", End("")),
    ],
);

static NODE: Tool = Tool::new(
    &["ℹ tests "],
    &[
        (r"▶ .*", Lead),
        (r"✖ failing tests:", Fence),
        (r"at .*", Place("")),
        (r"✖ (.*) \([\d.]+ms\)", Failure("$1", "✖ $1")),
        (r"test at \S+:\d+:\d+|﹣ .*|ℹ tests \d+", End("")),
        (r"ℹ (?:(?:suites|cancelled|skipped|todo) 0|duration_ms [\d.]+)|generatedMessage: \S+", FILLER),
    ],
);

static TAP: Tool = Tool::new(
    &["TAP version ", "# duration_ms "],
    &[
        (r"# (?:Subtest: .*|(?:suites|cancelled|skipped|todo) 0|duration_ms [\d.]+)|TAP version \d+", FILLER),
        (r"1\.\.\d+|---|\.\.\.|duration_ms: [\d.]+|type: '(?:test|suite)'", FILLER),
        (r"failureType: '(?:testCodeFailure|subtestsFailed)'|code: 'ERR_TEST_FAILURE'", FILLER),
    ],
);

static GO_TEST: Tool = Tool::new(
    &["=== RUN ", "--- FAIL: ", "ok  \t"],
    &[(r"(--- FAIL: \S+) \([\d.]+s\)", End("$1")), (r"PASS|ok +\t\S+\t.*|\? +\t\S+\t\[no test files\]", GoodNews)],
);

static CARGO: Tool = Tool::new(
    &["  Compiling ", "  Checking ", "  Downloaded ", " target(s) in ", "error: could not compile "],
    &[
        (r"(?:Compiling|Checking|Downloaded|Documenting|Fresh) \S+ v\d.*", STEP),
        (r"Downloading crates \.\.\.|Blocking waiting for file lock .*|Updating \S+ index", STEP),
        (r"Finished .* target\(s\) in .*", GoodNews),
        (r"= help: for further information visit [^#]*#(\S+)", Short(" = help: see clippy::$1")),
        (r"= note: (`#\[[^`]+`) .*on by default", Short(" = note: $1")),
        (r"= help: to override `-D warnings` (add .*)", Short(" = help: or $1")),
        (r"= note: `-D \S+` implied by `-D warnings`|--> /rustc/.*", FILLER),
        (r"Some errors have detailed explanations: .*|For more information about .* error, try `rustc .*", FILLER),
    ],
);

static GCC: Tool = Tool::new(
    &[": error: ", ": warning: ", ": fatal error: "],
    &[
        (r"/.*: (?:.*error|warning): .*", Keep),
        (r"/.*/include/c\+\+/.*: .*|In file included from /.*/include/c\+\+/.*", Noise("notes from the C++ library")),
        (r"from \S+:\d\S+|\S+:\d+:\d+: note:   .*|(?:\d+ )?\|.*", Sequel),
        (r"\S+: (?:In .*function .*:|At top level:|note: each undeclared identifier is reported only once.*)", FILLER),
    ],
);

static MAKE: Tool = Tool::new(
    &[": Entering directory ", " -c ", "-- Detecting ", "%] Building "],
    &[
        (r"g?make\S*: Entering directory .*", Lead),
        (r"g?make\S*: Leaving directory .*|-- Detecting .*|-- Check for working .* - skipped", STEP),
        (r"\[ *\d+%\] (?:Building|Linking) .*", STEP),
        (r"-- Looking for (?:\S+|.* - found)|-- Performing Test \S+(?: - Success)?", STEP),
        (r"(?:g?cc|[cg]\+\+|clang\S*) (?:.* )?-c .*", Sample("compiler commands")),
    ],
);

static TSC: Tool = Tool::new(&["Errors  Files"], &[(r"Errors  Files", Noise(REPEATS)), (r"\d+  \S+:\d+", Sequel)]);

/// Tools that tag every line, even an empty one.
static TAGGED: Tool = Tool::new(
    &["[INFO] --", "npm "],
    &[
        (r"\[[A-Z]+\](?: ---+)?|npm (?:notice|error|ERR!)", FILLER),
        (r"npm (?:http fetch GET 200|http cache|timing) .*|.*Download(?:ing|ed) from \S+: .*", STEP),
    ],
);

static PIP: Tool = Tool::new(
    &["Collecting ", "Requirement already satisfied: ", "Installing collected packages: "],
    &[
        (r"Requirement already satisfied: .* in \S+ \(from .*", Noise("satisfied dependencies")),
        (r"Collecting \S+(?: \(from .*\))?", Lead),
        (r"(?:Downloading|Using cached) \S+ \([\d.]+ \S+\)|━.* [\d.]+/[\d.]+ \S*B .*", STEP),
        (r"(?:Installing|Getting|Preparing|Building) .*: (?:started|finished with status 'done')", STEP),
        (r"(?:Installing collected packages|Stored in directory|Found existing installation): .*", STEP),
        (r"Created wheel for .*|Attempting uninstall: \S+|Uninstalling \S+:", STEP),
        (r"Looking in \S+: .*|\[notice\] .*pip.*", FILLER),
    ],
);

static APT: Tool = Tool::new(
    &["Reading package lists...", "Preparing to unpack "],
    &[
        (
            r"(?:Reading package lists|Building dependency tree|Reading state information)\.\.\..*|(?:Get|Hit):\d+ .*",
            STEP,
        ),
        (r"(?:\(Reading database|Selecting previously|Processing triggers|update-alternatives: using) .*", STEP),
        (r"(?:Preparing to unpack|Unpacking|Setting up) .* \.\.\.", Lead),
    ],
);

#[cfg(test)]
mod tests {
    use super::super::pattern::Patterns;
    use super::super::terminal::clean;
    use super::*;

    #[test]
    fn every_rule_matches_some_recorded_line() {
        let mut lines = Vec::new();
        for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/vectors/compress")).unwrap() {
            let run: serde_json::Value = serde_json::from_slice(&std::fs::read(file.unwrap().path()).unwrap()).unwrap();
            let output = run["output"].as_array().unwrap().iter().map(|line| line.as_str().unwrap());
            lines.extend(output.map(|line| clean(line.into(), true).into_owned()));
        }
        for Tool { rules, .. } in TEST_RUNNERS.iter().chain(BUILD_TOOLS).chain([&&ANY_RUNNER]) {
            for entry in rules.entries.chunks(1) {
                let rule = Patterns::new(entry);
                assert!(lines.iter().any(|line| rule.find(line).is_some()), "{}", entry[0].0);
            }
        }
    }
}
