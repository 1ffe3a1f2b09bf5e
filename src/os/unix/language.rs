//! The system's language.

/// Whether it is Chinese, asked when no locale variable is set. Here those variables are all there is.
pub(crate) fn is_chinese() -> bool {
    false
}
