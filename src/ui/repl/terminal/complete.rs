//! Completion of `/commands`, their arguments and `@paths`.

use std::path::Path;

use ignore::WalkBuilder;

use crate::os::paths::slashed;
use crate::ui::repl::render::{ACCENT, DIM, Line, abridge};
use crate::ui::repl::tty::Size;
use crate::ui::slash::Usage;
use crate::ui::text::half_width;

const MENU_ROWS: usize = 8;
/// Bounds the wait in a huge tree.
const ENTRIES_SEARCHED: usize = 50_000;

/// A replacement for the word before the caret.
pub struct Candidate {
    word: String,
    about: String,
}

/// Chinese has no spaces, so an `@` straight after it also begins a word.
fn last_word(before: &str) -> &str {
    let word = before.rsplit(char::is_whitespace).next().unwrap_or_default();
    let follows_chinese = |at: &usize| word[..*at].ends_with(|character: char| !character.is_ascii());
    &word[word.rmatch_indices('@').map(|(at, _)| at).find(follows_chinese).unwrap_or(0)..]
}

/// The candidates that begin with the last word of `before`.
pub fn candidates(before: &str, commands: &[Usage], folder: &Path) -> Vec<Candidate> {
    let word = last_word(before);
    let candidate = |word: &str, about: &str| Candidate { word: format!("{word} "), about: about.to_owned() };
    let mut found = if let Some(path) = word.strip_prefix('@') {
        paths(folder, path.rfind('/').map_or("", |slash| &path[..=slash]), Some(1))
    } else if word == before && word.starts_with(['/', '／']) {
        commands.iter().map(|command| candidate(&command.name, &command.about)).collect()
    } else {
        let command = commands.iter().find(|command| before[..before.len() - word.len()].trim_end() == command.name);
        command.into_iter().flat_map(Usage::choices).map(|choice| candidate(choice, "")).collect()
    };
    let typed = half_width(word).to_lowercase();
    found.retain(|candidate| half_width(&candidate.word).to_lowercase().starts_with(&typed));
    found
}

/// What Tab makes of `before`: the part that all candidates share, or else the first of them. If no path begins
/// with the word, it is looked for in the whole tree.
pub fn extend(before: &str, commands: &[Usage], folder: &Path) -> Option<String> {
    let word = last_word(before);
    let mut found = candidates(before, commands, folder);
    if found.is_empty() {
        let part = word.strip_prefix('@')?.to_lowercase();
        let holding = paths(folder, "", None).into_iter().filter(|path| path.word.to_lowercase().contains(&part));
        found.extend(holding.min_by_key(|path| path.word.len()));
    }
    let first = &found.first()?.word;
    let differs =
        |&end: &usize| found.iter().any(|other| !other.word.starts_with(&first[..first.ceil_char_boundary(end + 1)]));
    let shared = first
        .char_indices()
        .map(|(offset, _)| offset)
        .find(differs)
        .filter(|&end| first[..end].chars().count() > word.chars().count());
    Some(format!("{}{}", &before[..before.len() - word.len()], &first[..shared.unwrap_or(first.len())]))
}

/// The entries under `parent`, as the user wrote it, that git does not ignore.
fn paths(folder: &Path, parent: &str, depth: Option<usize>) -> Vec<Candidate> {
    let root = folder.join(parent);
    let mut walk = WalkBuilder::new(&root);
    walk.max_depth(depth).hidden(false).require_git(false).filter_entry(|entry| entry.file_name() != ".git");
    let entries = walk.build().skip(1).flatten().take(ENTRIES_SEARCHED);
    let mut found: Vec<_> = entries
        .filter_map(|entry| {
            let name = entry
                .path()
                .strip_prefix(&root)
                .ok()?
                .to_str()
                .map(slashed)
                .filter(|name| !name.contains(char::is_control))?;
            let end = if entry.file_type()?.is_dir() { '/' } else { ' ' };
            Some(Candidate { word: format!("@{parent}{name}{end}"), about: String::new() })
        })
        .collect();
    found.sort_by_cached_key(|path| (path.word.contains("@.") || path.word.contains("/."), path.word.clone()));
    found
}

/// The rows that list `candidates` under the draft.
pub fn menu(candidates: &[Candidate], size: Size) -> Vec<Line> {
    let row = |Candidate { word, about }: &Candidate| {
        let word = if about.is_empty() { word.trim_end().to_owned() } else { format!("{word:13} ") };
        Line::blank(2).with(ACCENT, word).with(DIM, about)
    };
    let mut rows = candidates.iter().map(row).collect();
    abridge(&mut rows, MENU_ROWS.min(size.height / 3));
    rows.into_iter().map(|row: Line| row.clip(size.width.saturating_sub(1))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn completes_commands_and_their_arguments() {
        let commands = [("/rtk", "[stats|set KEY VALUE]"), ("/resume", "[ID]"), ("/reset", "")]
            .map(|(name, arguments)| Usage { name: name.into(), arguments, about: String::new(), is_report: true });
        let tab = |before| extend(before, &commands, Path::new("."));
        assert_eq!(tab("/re").as_deref(), Some("/res"));
        assert_eq!(tab("／re").as_deref(), Some("/res"));
        assert_eq!(tab("/res").as_deref(), Some("/resume "));
        assert_eq!(tab("/rtk st").as_deref(), Some("/rtk stats "));
        assert_eq!([tab("see /re"), tab("/resume I"), tab("")], [None, None, None]);
    }

    #[test]
    fn completes_paths_that_git_does_not_ignore() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("src")).unwrap();
        for (name, text) in [(".gitignore", "*.log"), ("src/说明.md", ""), ("src/run.log", "")] {
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        let tab = |before| extend(before, &[], folder.path());
        assert_eq!(tab("read @S").as_deref(), Some("read @src/"));
        assert_eq!(tab("@src/").as_deref(), Some("@src/说明.md "));
        assert_eq!(tab("@说").as_deref(), Some("@src/说明.md "));
        assert_eq!(tab("请看@a，再看@sr").as_deref(), Some("请看@a，再看@src/"));
        assert_eq!([tab("@src/r"), tab("me@sr")], [None, None]);
    }
}
