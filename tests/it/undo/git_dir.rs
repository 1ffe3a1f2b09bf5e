//! Undo and the repository itself.

use super::repository;
use crate::support::{World, assert_has, bash, step};

const AS_TEST: &str = "git -c user.name=Test -c user.email=test@example.com";

/// A repository with a branch that was never pushed, a tag, a stash and something staged.
fn history() -> World {
    let world = repository(&[("a.txt", "0")]);
    let commands = [
        "add .",
        "commit -qm one",
        "branch -M main",
        "tag v1",
        "switch -qc idea",
        "commit -qm idea --allow-empty",
        "switch -q main",
        "remote add origin ../origin.git",
        "config branch.idea.remote origin",
    ];
    commands.iter().for_each(|command| drop(world.git(&Vec::from_iter(command.split(' ')))));
    for command in [&["stash", "-q"], &["add", "."]] {
        world.write("a.txt", "changed");
        world.git(command);
    }
    world
}

/// All that git says of it.
fn view(world: &World) -> Vec<String> {
    let commands =
        ["for-each-ref", "config --local --list", "stash list", "status --porcelain", "fsck --full --no-dangling"];
    let mut lines: Vec<String> = commands
        .map(|command| world.git(&Vec::from_iter(command.split(' '))))
        .concat()
        .lines()
        .map(Into::into)
        .collect();
    lines.sort();
    lines
}

fn do_and_undo(world: &World, command: &str) -> String {
    world.prompt([step(bash(command))], &[]);
    world.run(&["undo"]).exited(0).stdout
}

#[test]
fn what_a_turn_removed_from_the_repository_comes_back() {
    let removals = ["rm -rf .git", "git branch -D idea; git tag -d v1; git stash clear; git remote remove origin"];
    let pruning = format!("{}; git reflog expire --expire=now --all; git gc -q --prune=now", removals[1]);
    for (is_packed, command) in [false, true]
        .into_iter()
        .flat_map(|is_packed| [removals[0], removals[1], &pruning].map(|command| (is_packed, command)))
    {
        let world = history();
        if is_packed {
            world.git(&["gc", "-q"]);
        }
        let before = view(&world);
        assert_has(&do_and_undo(&world, command), &["is back"]);
        assert_eq!(view(&world), before, "{command}");
    }
}

#[test]
fn a_commit_stays_and_is_named_and_packing_refs_moves_none() {
    let world = history();
    let said = do_and_undo(&world, &format!("{AS_TEST} commit -qm 第二; git pack-refs --all"));
    assert_has(&said, &[&format!("commit {} (第二) stays", &world.git(&["rev-parse", "main"])[..7])]);
    assert_eq!(world.git(&["log", "--format=%s"]), "第二\none\n");
}

#[test]
fn a_merge_that_the_turn_finished_does_not_start_again() {
    let world = history();
    world.git(&["reset", "-q", "--hard"]);
    world.git(&["merge", "-q", "--no-ff", "--no-commit", "idea"]);
    do_and_undo(&world, &format!("{AS_TEST} commit -qm merged"));
    assert!(!world.workspace.join(".git/MERGE_HEAD").exists());
}

#[test]
fn the_repositorys_own_excludes_are_followed() {
    let world = history();
    let excludes = world.write(world.home.join("ignores"), "*.log");
    world.git(&["config", "core.excludesFile", excludes.to_str().unwrap()]);
    world.write(".git/info/exclude", "*.db");
    do_and_undo(&world, "touch a.log a.db a.rs");
    assert_eq!(["a.log", "a.db", "a.rs"].map(|name| world.workspace.join(name).exists()), [true, true, false]);
}
