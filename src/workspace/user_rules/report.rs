//! What `doctor` says of hooks and deny rules.

use crate::workspace::working_folder::Workspace;

/// For `doctor`: a line for each thing found, and whether it is in force.
pub(crate) fn describe(workspace: &Workspace) -> Vec<(String, bool)> {
    let rules = workspace.user_rules();
    let mut lines = Vec::new();
    for file in &rules.hook_files {
        let runs = file.is_trusted() || workspace.trusts_project;
        let state = if runs { "" } else { tr!(", not trusted yet (--trust-project)") };
        let path = file.path.display();
        lines.extend(
            file.handlers.iter().map(|handler| (tr!("hook in {path}{state}: {handler}", path, state, handler), runs)),
        );
    }
    lines.extend(
        rules
            .denied
            .iter()
            .map(|rule| (tr!("deny rule in {file}: {rule}", file = rule.file.display(), rule = rule.text), true)),
    );
    for place in &workspace.policy().denied_but_tracked {
        let place = place.display();
        lines.push((tr!("{place} is denied, but what git tracks of it is not hidden from commands", place), false));
    }
    lines.extend(rules.problems.iter().chain(&rules.unread).map(|line| (line.clone(), false)));
    lines
}
