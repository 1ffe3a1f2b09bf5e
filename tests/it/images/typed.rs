//! Images that a typed message names.

use super::{FLASH, flash, png, widths};
#[cfg(unix)]
use crate::repl::terminal::Terminal;
use crate::support::{Reply, UNTIL_RELEASED, World, assert_has, bash, step};

#[test]
fn a_path_is_found_however_a_terminal_writes_it() {
    let world = World::new();
    world.write("a.png", png(1, 1));
    world.write("my shots/it's (1).PNG", png(2, 1));
    world.write("截图 一.JPEG", png(3, 1));
    let folder = world.workspace.display();
    for (prompt, expected) in [
        ("is @a.png like (@a.png)?".to_owned(), &[1][..]),
        ("请看@截图 一.JPEG和@a.png。".into(), &[3, 1]),
        ("@\"my shots/it's (1).PNG\" or ~/project/a.png.".into(), &[2, 1]),
        (format!(r"{folder}/my\ shots/it\'s\ \(1\).PNG {folder}/a.png"), &[2, 1]),
        (format!(r"'{folder}/my shots/it'\''s (1).PNG' what?"), &[2]),
        (format!("这是什么{folder}/截图 一.JPEG？"), &[3]),
        (format!("file://{folder}/%E6%88%AA%E5%9B%BE%20%E4%B8%80.JPEG"), &[3]),
        (format!("a.png me@a.png @a.png.bak @new.png `{folder}/a.png` https:/{folder}/a.png"), &[]),
    ] {
        // No terminal on Windows escapes with backslashes.
        if cfg!(windows) && prompt.contains(r"\'") {
            continue;
        }
        world.run(&flash(&["-p", &prompt])).exited(0);
        assert_eq!(widths(&world.last_request()), expected, "{prompt}");
    }
}

#[test]
fn a_listing_piped_input_and_a_command_file_attach_nothing() {
    let world = World::new();
    let listing = Vec::from_iter((0..21).map(|n| world.write(format!("{n}.png"), png(1, 1)).display().to_string()));
    assert_has(&world.run(&flash(&["-p", &listing.join("\n")])).exited(0).stderr, &["over 20 images"]);
    world.run_with_input(&flash(&["-p", "go"]), &listing[0]).exited(0);
    assert!(world.requests().iter().all(|request| widths(request).is_empty()));
    world.write(".claude/commands/look.md", "Compare @0.png with $ARGUMENTS");
    world.write("mine.png", png(9, 1));
    world.run(&flash(&["-p", "/look @mine.png"])).exited(0);
    assert_eq!(widths(&world.last_request()), [9]);
}

#[cfg(unix)]
#[test]
fn the_repl_takes_images_at_the_start_in_a_draft_and_during_a_turn() {
    let world = World::new();
    (1..=3).for_each(|n| drop(world.write(format!("{n}.png"), png(n, 1))));
    world.api.script([Reply::says("ONE"), step(bash(UNTIL_RELEASED)), Reply::says("TWO")]);
    let mut terminal = Terminal::start(world.command(&flash(&["--image", "1.png"])), 80, "");
    terminal.ready();
    terminal.say("what is this?", "ONE");
    terminal.press("and @2.png\r");
    terminal.sees("until [");
    terminal.press("also @3.png\r");
    terminal.sees("↳ also");
    world.release();
    terminal.sees("TWO");
    assert_eq!(Vec::from_iter(world.requests().iter().map(widths)), [&[1][..], &[1, 2], &[1, 2, 3]]);
    terminal.ready();
    terminal.say("/context", "images");
}

#[cfg(unix)]
#[test]
fn a_draft_with_a_bad_image_is_not_sent_and_stays_in_the_editor() {
    let world = World::new();
    world.write("shot.png", "<html>");
    world.api.script([Reply::says("SEEN")]);
    let mut terminal = Terminal::start(world.command(&FLASH), 120, "");
    terminal.ready();
    terminal.press("look at @shot.png\r");
    terminal.sees("cannot attach shot.png");
    assert!(world.requests().is_empty());
    world.write("shot.png", png(4, 4));
    terminal.say(" again", "SEEN");
    assert_has(&world.last_request().raw, &["look at @shot.png again"]);
    assert_eq!(widths(&world.last_request()), [4]);
}
