//! What the stages drop, in the words of the closing note.

/// One kind of dropped text. `#` stands for the number of lines.
pub type Omitted = &'static str;

pub const BOILERPLATE: Omitted = "boilerplate";
pub const FRAMES: Omitted = "library frames";
pub const GENERATED: Omitted = "changes to generated files";
pub const HASHES: Omitted = "full hashes";
pub const HINTS: Omitted = "hints";
pub const LIKE_FAILURES: Omitted = "the bodies of like failures";
pub const MATCHES: Omitted = "matches over the size limit";
pub const OVER_BUDGET: Omitted = "text over the size limit";
pub const PASSES: Omitted = "# pass lines";
pub const PROGRESS: Omitted = "progress";
pub const REPEATS: Omitted = "repeats";
pub const SIMILAR: Omitted = "similar lines";
pub const SOURCE: Omitted = "source context";
pub const STEPS: Omitted = "the output of other steps";
pub const TIMES: Omitted = "the time of each line";
