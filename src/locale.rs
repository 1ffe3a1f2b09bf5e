//! Messages in the user's language, the gettext way: the English sentence is its own key in `locales/zh.po`.

use std::sync::atomic::{AtomicBool, Ordering};

/// Only the program sets it, so the library speaks English.
static IS_CHINESE: AtomicBool = AtomicBool::new(false);

/// Only what is made for the user is translated.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Reader {
    User,
    Model,
    Script,
}

tokio::task_local! {
    /// Who reads the messages that this task makes, if not the user. One error can go either way: the user sees that
    /// the API is down, and so does the model when its search fails. A spawned task or thread does not inherit it.
    pub(crate) static READER: Reader;
}

/// A message in its reader's language. `tr!("Done.")` is a `&str`.
/// `tr!("cannot read {file}: {error}", file = path.display(), error)` is a `String`.
macro_rules! tr {
    ($english:literal) => {
        $crate::locale::translate($english)
    };
    ($english:literal, $($name:ident $(= $value:expr)?),+ $(,)?) => {{
        // Has the compiler check that each placeholder has a value, and each value a placeholder.
        let _ = || format!(concat!($english), $($name = ""),+);
        $crate::locale::fill($english, &[$((stringify!($name), tr!(@value $name $($value)?).to_string())),+])
    }};
    (@value $name:ident) => { $name };
    (@value $name:ident $value:expr) => { $value };
}

/// Marks a message in a constant, which is given to [`translate`] where it is shown.
macro_rules! message {
    ($english:literal) => {
        $english
    };
}

pub(crate) fn speak_chinese(is_chinese: bool) {
    IS_CHINESE.store(is_chinese, Ordering::Relaxed);
}

/// Text that the catalog lacks stays as it is.
pub(crate) fn translate(english: &str) -> &str {
    let is_chinese = IS_CHINESE.load(Ordering::Relaxed) && READER.try_get().unwrap_or(Reader::User) == Reader::User;
    if is_chinese { chinese(english) } else { english }
}

fn chinese(english: &str) -> &str {
    include!(concat!(env!("OUT_DIR"), "/zh.rs"))
}

/// Translates a message and fills its placeholders in one pass, so that braces in a value stay text.
pub(crate) fn fill(english: &str, values: &[(&str, String)]) -> String {
    let mut pieces = translate(english).split('{');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for (name, rest) in pieces.filter_map(|piece| piece.split_once('}')) {
        text.extend([values.iter().find(|(known, _)| *known == name).map_or(name, |(_, value)| value), rest]);
    }
    text
}
