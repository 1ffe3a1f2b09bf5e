//! One table per tool: the lines that show it ran, and a rule for each shape of line that it prints.
//! `pattern.rs` explains the patterns and `rules.rs` the rules. The first rule that matches wins.

use super::rules::Rule::{
    Aside, Culprit, Echo, End, Failure, Fence, GoodNews, Keep, Lead, Message, Noise, Pass, Place, Sample, Sequel, Short,
};
use super::rules::{Rule, Tool};
use crate::compress::omitted::{BOILERPLATE, PROGRESS, REPEATS};

const STEP: Rule = Noise(PROGRESS);
const FILLER: Rule = Noise(BOILERPLATE);
const SYSTEM: Rule = Noise("notes from the C++ library");
const COMMAND: Rule = Sample("compiler commands");

pub const TEST_RUNNERS: &[Tool] = &[NEXTEST, LIBTEST, PYTEST, UNITTEST, JEST, VITEST, MOCHA, NODE_SPEC, TAP, GO_TEST];
pub const BUILD_TOOLS: &[Tool] = &[CARGO, GCC, MAKE, TSC, GO, MAVEN, NPM, PIP, APT];

const NEXTEST: Tool = Tool {
    signs: &["Starting # test* across # binar*", "Summary [*] * run: *"],
    rules: &[
        ("PASS [*] *", Pass),
        ("FAIL [*] (*) @ *", Failure("$4", "FAIL $3 $4")),
        ("FAIL [*] @ *", Failure("$3", "FAIL $2 $3")),
        ("Summary [*] *", End("Summary: $2")),
        ("@ [ *s] *", End("")),
        ("error: test run failed", End("")),
        ("Nextest run ID *", FILLER),
        ("────*", FILLER),
        ("stdout ───", FILLER),
        ("stderr ───", FILLER),
        ("    failures:", FILLER),
        ("    test result: *", FILLER),
    ],
};

const LIBTEST: Tool = Tool {
    signs: &["running # test*", "test result: *"],
    rules: &[
        ("test * ... ok", Pass),
        ("..~ #/#", Pass),
        ("test * - should panic ... FAILED", Echo("$1")),
        ("test * ... FAILED", Echo("$1")),
        ("running # test*", FILLER),
        ("---- * stdout ----", Failure("$1", "FAILED $1")),
        ("thread '*'* panicked at *", Place("panicked at $3")),
        ("note: run with `RUST_BACKTRACE=*", FILLER),
        ("note: Some details are omitted, run with *", FILLER),
        ("successes:", Aside("")),
        ("failures:", Fence),
        ("test result: *; 0 ignored; 0 measured; 0 filtered out; *", End("test result: $1")),
        ("test result: *; 0 measured; 0 filtered out; *", End("test result: $1")),
        ("test result: *; 0 measured; *; finished in *", End("test result: $1; $2")),
        ("test result: *", End("")),
        ("Running * (*/deps/*)", Short("Running $1")),
    ],
};

const PYTEST: Tool = Tool {
    signs: &[
        "=~ test session starts =~",
        "=~ * in #s* =~",
        "=~ FAILURES =~",
        "# passed* in #s*",
        "# failed* in #s*",
        "@::* PASSED*",
    ],
    rules: &[
        ("E  *", Message),
        ("E", FILLER),
        (">   *", Culprit),
        ("^~", FILLER),
        ("_ _ _ _ _ *", FILLER),
        ("=~ test session starts =~", FILLER),
        ("=~ FAILURES =~", Fence),
        ("=~ ERRORS =~", Fence),
        ("=~ short test summary info =~", Fence),
        ("=~ * in #s =~", End("== $1 in $2s ==")),
        ("=~  *", Keep),
        ("==================~ * ==================~", Aside("== $1 ==")),
        ("# @* in #s*", End("")),
        ("self = <@ object at @>", FILLER),
        ("PASSED @::*", Pass),
        ("FAILED @::*] - *", Echo("$1::$2]")),
        ("!!!~ * !!!~", End("!! $1 !!")),
        ("__~ ERROR at @ of * __~", Failure("$2", "ERROR at $1 of $2")),
        ("__~ ERROR collecting * __~", Failure("$1", "ERROR collecting $1")),
        ("__~ * __~", Failure("$1", "FAILED $1")),
        ("_ @ _", Failure("$1", "FAILED $1")),
        ("---~ Captured * ---~", Short("-- Captured $1 --")),
        ("FAILED @ - *", Echo("$1")),
        ("FAILED *", Echo("$1")),
        ("ERROR @ - *", Echo("$1")),
        ("ERROR @", Echo("$1")),
        ("[gw#] [*%] PASSED *", Pass),
        ("platform @ -- Python *", FILLER),
        ("cachedir: *", FILLER),
        ("rootdir: *", FILLER),
        ("plugins: *", FILLER),
        ("Hint: make sure your test modules*", FILLER),
        ("-- Docs: https://docs.pytest.org*", FILLER),
        ("..~ ~[*%]", Pass),
        ("@ .~ ~[*%]", Pass),
        ("@::@ PASSED ~[*%]", Pass),
        ("@::*] PASSED ~[*%]", Pass),
        ("@::@ PASSED", Pass),
        ("@::*] PASSED", Pass),
        ("@::* FAILED ~[*%]", Echo("$1::$2")),
        ("@::* ERROR ~[*%]", Echo("$1::$2")),
        ("@:#:*", Place("")),
    ],
};

const UNITTEST: Tool = Tool {
    signs: &["Ran # test* in #s", "test@ (@) ... ok"],
    rules: &[
        ("@ (@) ... FAIL", Echo("$1 ($2)")),
        ("@ (@) ... ERROR", Echo("$1 ($2)")),
        ("* ... ok", Pass),
        ("test@ (@)", Lead),
        ("FAIL: @ (*", Failure("$1 ($2", "")),
        ("ERROR: @ (*", Failure("$1 ($2", "")),
        ("======================================================================", FILLER),
        ("----------------------------------------------------------------------", FILLER),
        ("Ran # test* in #s", End("")),
        ("File \"*\", line #, in *", Place("")),
    ],
};

const JEST: Tool = Tool {
    signs: &["Test Suites: * total", "Tests: ~* total"],
    rules: &[
        ("✓ *", Pass),
        ("PASS *", Pass),
        ("✕ * (# ms)", Echo("$1")),
        ("✕ *", Echo("$1")),
        ("● Console", End("")),
        ("● Test suite failed to run", End("")),
        ("● *", Failure("$1", "● $1")),
        ("FAIL @", End("")),
        ("FAIL @ (# s)", End("FAIL $1")),
        ("at *", Place("")),
        ("Summary of all failing tests", End("")),
        ("Test Suites: *", End("")),
        ("Snapshots: ~0 total", FILLER),
        ("Time: ~# s*", FILLER),
        ("Ran all test suites.", FILLER),
    ],
};

const VITEST: Tool = Tool {
    signs: &["Test Files ~*(#)"],
    rules: &[
        ("✓ *", Pass),
        ("× * #ms", Echo("$1")),
        ("× *", Echo("$1")),
        ("→ *", Sequel),
        ("FAIL ~*", Failure("$1", "FAIL $1")),
        ("❯ *:#:#", Place("")),
        ("⎯*[#/#]⎯", FILLER),
        ("⎯* Failed Tests # ⎯*", Fence),
        ("⎯* * ⎯*", End("== $2 ==")),
        ("Test Files ~*", End("")),
        ("RUN ~v# *", FILLER),
        ("Start at ~#:#:#", FILLER),
        ("Duration ~#*s (*)", FILLER),
    ],
};

const MOCHA: Tool = Tool { signs: &["# passing (*)"], rules: &[("✔ *", Pass), ("✓ *", Pass)] };

const NODE_SPEC: Tool = Tool {
    signs: &["ℹ tests #"],
    rules: &[
        ("✔ *", Pass),
        ("▶ *", Lead),
        ("✖ failing tests:", Fence),
        ("at *", Place("")),
        ("✖ * (#ms)", Failure("$1", "✖ $1")),
        ("test at @:#:#", End("")),
        ("﹣ *", End("")),
        ("ℹ tests #", End("")),
        ("ℹ fail 0", Keep),
        ("ℹ @ 0", FILLER),
        ("ℹ duration_ms #", FILLER),
        ("generatedMessage: @", FILLER),
    ],
};

const TAP: Tool = Tool {
    signs: &["TAP version #", r"\# duration_ms #"],
    rules: &[
        (r"ok # * \# SKIP*", Keep),
        (r"ok # * \# TODO*", Keep),
        ("ok # *", Pass),
        (r"\# Subtest: *", FILLER),
        (r"\# fail 0", Keep),
        (r"\# @ 0", FILLER),
        (r"\# duration_ms #", FILLER),
        ("TAP version #", FILLER),
        ("1..#", FILLER),
        ("---", FILLER),
        ("...", FILLER),
        ("duration_ms: #", FILLER),
        ("type: 'test'", FILLER),
        ("type: 'suite'", FILLER),
        ("failureType: 'testCodeFailure'", FILLER),
        ("failureType: 'subtestsFailed'", FILLER),
        ("code: 'ERR_TEST_FAILURE'", FILLER),
    ],
};

const GO_TEST: Tool = Tool {
    signs: &["=== RUN ~@", "--- FAIL: @ (#s)", "ok ~\t@\t*"],
    rules: &[
        ("--- PASS: *", Pass),
        ("--- FAIL: @ (#s)", End("--- FAIL: $1")),
        ("=== RUN *", Lead),
        ("=== NAME *", Lead),
        ("=== CONT *", Lead),
        ("=== PAUSE *", STEP),
        ("PASS", GoodNews),
        ("ok ~\t@\t*", GoodNews),
        ("? ~\t@\t[no test files]", GoodNews),
    ],
};

const CARGO: Tool = Tool {
    signs: &[
        "Compiling @ v#*",
        "Checking @ v#*",
        "Downloaded @ v#*",
        "Finished * target(s) in *",
        "error: could not compile *",
    ],
    rules: &[
        ("Compiling @ v#*", STEP),
        ("Checking @ v#*", STEP),
        ("Downloaded @ v#*", STEP),
        ("Documenting @ v#*", STEP),
        ("Fresh @ v#*", STEP),
        ("Downloading crates ...", STEP),
        ("Blocking waiting for file lock *", STEP),
        ("Finished * target(s) in *", GoodNews),
        ("= help: for further information visit *\\#@", Short(" = help: see clippy::$2")),
        ("= note: `\\#[@(@)]` *on by default", Short(" = note: `#[$1($2)]`")),
        ("= note: `-D @` implied by `-D warnings`", FILLER),
        ("= help: to override `-D warnings` add *", Short(" = help: or add $1")),
        ("Updating @ index", STEP),
        ("--> /rustc/*", FILLER),
        ("Some errors have detailed explanations: *", FILLER),
        ("For more information about * error, try `rustc --explain *", FILLER),
    ],
};

const GCC: Tool = Tool {
    signs: &["@:#:#: error: *", "@:#:#: warning: *", "@:#:#: fatal error: *"],
    rules: &[
        ("/*: *error: *", Keep),
        ("/*: warning: *", Keep),
        ("/*/include/c++/*: *", SYSTEM),
        ("In file included from /*/include/c++/*", SYSTEM),
        ("from @:#@", Sequel),
        ("@:#:#: note:   *", Sequel),
        ("# |*", Sequel),
        ("|*", Sequel),
        ("@: In *function *:", FILLER),
        ("@: At top level:", FILLER),
        ("@:#:#: note: each undeclared identifier is reported only once*", FILLER),
    ],
};

const MAKE: Tool = Tool {
    signs: &["[*%] Building *", "[#/#] Building *", "make*: *", "-- Configuring *", "@ -* -c *", "@ -c *"],
    rules: &[
        ("[*%] Building *", STEP),
        ("[*%] Linking *", STEP),
        ("[*%] Built target *", GoodNews),
        ("[#/#] Building *", STEP),
        ("-- Detecting *", STEP),
        ("-- Check for working * - skipped", STEP),
        ("-- Looking for * - found", STEP),
        ("-- Looking for @", STEP),
        ("-- Performing Test @ - Success", STEP),
        ("-- Performing Test @", STEP),
        ("make*: Entering directory *", Lead),
        ("make*: Leaving directory *", STEP),
        ("cc *-c *", COMMAND),
        ("c++ *-c *", COMMAND),
        ("gcc *-c *", COMMAND),
        ("g++ *-c *", COMMAND),
        ("clang* -c *", COMMAND),
    ],
};

const TSC: Tool =
    Tool { signs: &["Found # errors in # files."], rules: &[("Errors  Files", Noise(REPEATS)), ("#  @:#", Sequel)] };

const GO: Tool = Tool { signs: &["go: downloading @ v*"], rules: &[("go: downloading @ v*", STEP)] };

const MAVEN: Tool = Tool {
    signs: &["[INFO] Scanning for projects...", "[INFO] BUILD @"],
    rules: &[("*Download@ from @: *", STEP), ("[INFO]", FILLER), ("[INFO] ---~", FILLER)],
};

const NPM: Tool = Tool {
    signs: &["npm @ *"],
    rules: &[
        ("npm http fetch GET 200 *", STEP),
        ("npm http cache *", STEP),
        ("npm timing *", STEP),
        ("npm notice", FILLER),
        ("npm error", FILLER),
        ("npm ERR!", FILLER),
    ],
};

const PIP: Tool = Tool {
    signs: &[
        "Collecting @",
        "Requirement already satisfied: *",
        "Successfully installed *",
        "Installing collected packages: *",
    ],
    rules: &[
        ("Requirement already satisfied: * in @ (from *", Noise("satisfied dependencies")),
        ("Collecting @ (from *)", Lead),
        ("Collecting @", Lead),
        ("Downloading @ (# @)", STEP),
        ("Using cached @ (# @)", STEP),
        ("━* #/# @B *", STEP),
        ("Looking in @: *", FILLER),
        ("Installing collected packages: *", STEP),
        ("Installing * dependencies: started", STEP),
        ("Getting requirements to build *: started", STEP),
        ("Preparing *metadata (*): started", STEP),
        ("Building @ for *: started", STEP),
        ("*: finished with status 'done'", STEP),
        ("Created wheel for *", STEP),
        ("Stored in directory: *", STEP),
        ("Attempting uninstall: @", STEP),
        ("Uninstalling @:", STEP),
        ("Found existing installation: *", STEP),
        ("[notice] *pip*", FILLER),
    ],
};

const APT: Tool = Tool {
    signs: &["Reading package lists...*", "Setting up @ (@) ..."],
    rules: &[
        ("Reading package lists...*", STEP),
        ("Building dependency tree...*", STEP),
        ("Reading state information...*", STEP),
        ("Get:# *", STEP),
        ("Hit:# *", STEP),
        ("(Reading database *", STEP),
        ("Selecting previously unselected package *", STEP),
        ("Preparing to unpack *", Lead),
        ("Unpacking * ...", Lead),
        ("Setting up * ...", Lead),
        ("Processing triggers for * ...", STEP),
        ("update-alternatives: using *", STEP),
        ("debconf: delaying package configuration*", FILLER),
    ],
};

#[cfg(test)]
mod tests;
