//! Which words on the command line are prompts, and what piped input means beside them.

#[cfg(unix)]
use crate::repl::terminal::Terminal;
use crate::support::{Reply, World, assert_has};

#[test]
fn a_prompt_with_piped_input_is_one_headless_run() {
    let (world, diff) = (World::new(), "-old\n+new\n/exit\n!touch made");
    world.api.script([Reply::says("Fine."), Reply::says("Still fine.")]);
    assert_eq!(world.run_with_input(&["review"], diff).exited(0).stdout, "Fine.\n");
    assert_eq!(world.last_request().last_message(), format!("review\n\n{diff}"));
    let ran = world.run_with_input(&["review", "--output-format", "json"], diff).exited(0);
    assert_eq!(ran.json()["result"], "Still fine.");
    assert!(world.requests().len() == 2 && !world.workspace.join("made").exists());
}

#[test]
fn help_and_version_are_subcommands() {
    let world = World::new();
    let printed = |arguments: &[&str]| world.run(arguments).exited(0).stdout;
    assert_eq!(printed(&["version"]), printed(&["--version"]));
    assert_has(&printed(&["help"]), &["--permissions", "doctor"]);
    assert_has(&printed(&["help", "mcp", "add"]), &["--transport"]);
    assert!(world.requests().is_empty());
}

#[cfg(unix)]
#[test]
fn resume_opens_the_named_session_or_else_the_newest() {
    let world = World::new();
    world.run(&["resume"]).exited(2);
    let older = world.prompt([Reply::says("OLDER")], &["--output-format", "json"]).json();
    world.prompt([Reply::says("NEWER")], &[]);
    Terminal::start(world.command(&["resume"]), 80, "").sees("NEWER");
    let id = older["session_id"].as_str().unwrap();
    assert_has(&world.run(&["resume", &id[..6]]).exited(0).stdout, &["OLDER", id]);
    world.run_with_input(&["resume", id, "--fork"], "more\n").exited(0);
    assert_eq!((world.requests().len(), world.stored("sessions").len()), (3, 3));
}

#[test]
fn a_word_that_is_nearly_a_subcommand_is_not_sent() {
    let world = World::new();
    for (word, meant) in [("doctro", "doctor"), ("session", "sessions"), ("Login", "login"), ("hlep", "help")] {
        assert_has(&world.run(&[word]).exited(2).stderr, &[&format!("`dsanchor {meant}`")]);
    }
    assert!(world.requests().is_empty());
    for arguments in [&["hello"][..], &["go"], &["undo it"], &["你好"], &["--", "doctro"], &["--", "help"]] {
        world.run(arguments).exited(0);
        assert_eq!(world.last_request().last_message(), *arguments.last().unwrap());
    }
}
