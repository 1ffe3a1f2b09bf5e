//! The user's hooks and deny rules.

use super::working_folder::Workspace;

/// For `doctor`: a line for each thing found, and whether it is in force.
pub(crate) fn describe(_: &Workspace) -> Vec<(String, bool)> {
    Vec::new()
}
