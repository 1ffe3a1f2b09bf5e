//! What `doctor` says of hooks and deny rules.

use crate::workspace::working_folder::Workspace;

/// For `doctor`: a line for each thing found, and whether it is in force.
pub(crate) fn describe(workspace: &Workspace) -> Vec<(String, bool)> {
    let rules = workspace.user_rules();
    let mut lines = Vec::new();
    for file in &rules.hook_files {
        let runs = file.is_trusted() || workspace.trusts_project;
        let state = if runs { "" } else { ", not trusted yet (--trust-project)" };
        let path = file.path.display();
        lines.extend(file.handlers.iter().map(|handler| (format!("hook in {path}{state}: {handler}"), runs)));
    }
    lines
        .extend(rules.denied.iter().map(|rule| (format!("deny rule in {}: {}", rule.file.display(), rule.text), true)));
    for place in &workspace.policy().denied_but_tracked {
        let place = place.display();
        lines.push((format!("{place} is denied, but what git tracks of it is not hidden from commands"), false));
    }
    lines.extend(rules.problems.iter().chain(&rules.unread).map(|line| (line.clone(), false)));
    lines
}
