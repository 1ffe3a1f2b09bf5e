//! The footer, ringing, Shift+Enter, images that must not get lost, `/copy`, `/export` and `/context`.

use base64::prelude::{BASE64_STANDARD, Engine};
use image::{ImageFormat, RgbImage};

use super::terminal::Terminal;
use crate::support::{KEY, Reply, World, assert_has, assert_lacks, bash, escalate, look, step};

fn has_rung(terminal: &Terminal) -> bool {
    terminal.raw.contains(&0x07)
}

const FLASH: [&str; 2] = ["-m", "deepseek-flash"];

/// A world with `shot.png`, which is 4 by 3 pixels.
fn with_shot() -> World {
    let world = World::new();
    RgbImage::new(4, 3).save_with_format(world.workspace.join("shot.png"), ImageFormat::Png).unwrap();
    world
}

fn images_sent(world: &World) -> usize {
    world.last_request().raw.matches("data:image/png").count()
}

#[test]
fn the_footer_keeps_to_one_row_and_drops_the_least_useful_figures_first() {
    for (columns, figures) in [(60, 1), (80, 2), (120, 3)] {
        let world = World::new();
        world.api.script([look(), Reply::says("ONE")]);
        let mut terminal = Terminal::start(world.command(&[]), columns, "");
        terminal.say("hi", "ONE");
        terminal.say("/plan", "Plan mode is on");
        let footer = terminal.text().lines().nth_back(1).unwrap().to_owned();
        assert!(footer.starts_with("plan mode · deepseek-v4-pro · workspace"), "{footer}");
        let shown = ["context", "~$", "cache"].map(|figure| footer.contains(figure));
        assert_eq!(shown, [1, 2, 3].map(|rank| rank <= figures), "{footer}");
    }
}

#[test]
fn an_image_waits_for_a_message_that_is_sent_goes_with_a_plan_and_shows_after_a_resume() {
    let world = with_shot();
    let typed = "/model deepseek-v4-pro\none\n/model deepseek-flash\n/plan like @shot.png\n/allow ~\nmore\n";
    let shown = world.run_with_input(&[&FLASH[..], &["--image", "shot.png"]].concat(), typed).exited(0).stdout;
    assert_has(&shown, &["takes no images", "plan mode ends"]);
    assert_eq!(images_sent(&world), 2);
    assert_has(&world.run_with_input(&["-c"], "").exited(0).stdout, &["Image: 4×3"]);
}

#[test]
fn a_headless_run_with_a_bad_or_piped_image_sends_nothing() {
    let world = with_shot();
    world.write("bad.png", "<html>");
    let ask = |prompt| [&FLASH[..], &["-p", prompt]].concat();
    assert_has(&world.run(&ask("see @bad.png")).exited(2).stderr, &["bad.png", "not a PNG", "backticks"]);
    let shot = std::fs::read(world.workspace.join("shot.png")).unwrap();
    assert_has(&world.run_with_input(&ask("what is it?"), shot).exited(1).stderr, &["--image"]);
    assert!(world.requests().is_empty());
}

#[test]
fn a_question_rings_unless_notify_is_off_and_a_short_turn_never_does() {
    for notify in [true, false] {
        let world = World::new();
        world.api.script([Reply::says("ONE"), step(escalate("true"))]);
        let mut terminal = Terminal::start(world.command(&["--set", &format!("notify={notify}")]), 80, "");
        terminal.say("hi", "ONE");
        assert!(!has_rung(&terminal));
        terminal.press("go\r");
        terminal.sees("[y/N]");
        assert_eq!(has_rung(&terminal), notify);
    }
}

/// The ten seconds are its subject.
#[test]
fn the_end_of_a_long_turn_rings_a_terminal_but_not_a_pipe() {
    let (world, piped) = (World::new(), World::new());
    let script = [step(bash("sleep 10")), Reply::says("OVER")];
    piped.api.script(script.clone());
    let child = piped.start_with_input(&[], "go\n");
    let mut terminal = Terminal::open(&world, script);
    terminal.say("go", "OVER");
    assert!(has_rung(&terminal));
    let ran = crate::support::Ran::wait_for(child).exited(0);
    assert_lacks(&(ran.stdout + &ran.stderr), &["\x07", "\x1b"]);
}

#[test]
fn shift_enter_starts_a_line_and_its_tail_can_still_be_typed() {
    let world = World::new();
    let mut terminal = Terminal::open(&world, [Reply::says("GOT IT")]);
    terminal.say("13\x1b[27;2;13~\x1b[27;2;13~13~", "GOT IT");
    assert_eq!(world.last_request().last_message(), "13\n\n13~");
}

#[test]
fn copy_sends_the_last_answer_as_it_was_written() {
    let (world, answer) = (World::new(), "**完成** TWO\n\n```sh\nmake\n```");
    let mut terminal = Terminal::open(&world, [Reply::says("ONE"), Reply::says(answer)]);
    terminal.say("/copy", "no answer to copy");
    terminal.say("a", "ONE");
    terminal.say("b", "TWO");
    terminal.say("/copy", "clipboard.");
    assert_has(
        &String::from_utf8_lossy(&terminal.raw),
        &[&format!("\x1b]52;c;{}\x07", BASE64_STANDARD.encode(answer))],
    );
    drop(terminal);
    let piped = world.run_with_input(&["--continue"], "/copy\n").exited(0).stdout;
    assert!(piped.contains("no terminal") && !piped.contains('\x1b'), "{piped}");
}

#[test]
fn export_fences_results_hides_secrets_and_overwrites_nothing() {
    let world = World::new();
    world.write("notes.md", format!("````\n{KEY}\n"));
    world.api.script([step(bash("cat notes.md")), Reply::says("It is **ONE**.")]);
    let typed =
        "/export\n问题\n```open\n/export 'my talk.md'\n/export notes.md\n/export no/such.md\n/export\n/export\n";
    let shown = world.run_with_input(&[], typed).exited(0).stdout;
    assert_has(&shown, &["nothing to export", "notes.md exists", "Cannot write no/such.md", "-2.md"]);
    let text = world.read("my talk.md");
    assert_has(&text, &["## User\n\n问题\n\n## Assistant", "command: cat notes.md", "`````\n````\n", "It is **ONE**."]);
    assert_has(&text, &["## User\n\n````\n```open\n````"]);
    assert!(!text.contains(KEY) && world.read("notes.md").contains(KEY));
    assert_eq!(world.workspace.read_dir().unwrap().count(), 4);
}

#[test]
fn export_goes_on_after_an_escape_sequence_that_is_never_closed() {
    let world = World::new();
    world.api.script(["ONE\x1b]0;title", "TWO"].map(Reply::says));
    world.run_with_input(&[], "a\nb\n/export talk.md\n").exited(0);
    assert_has(&world.read("talk.md"), &["ONE\n", "TWO"]);
    assert_lacks(&world.read("talk.md"), &["\x1b"]);
}

#[test]
fn context_names_the_parts_and_sends_nothing() {
    let world = World::new();
    world.api.script([step(bash("echo hi")), Reply::says("ONE")]);
    let shown = world.run_with_input(&[], "/context\ngo\n/context\n").exited(0).stdout;
    assert_has(&shown, &["Nothing has been sent", "tool descriptions", "your messages", "tool results", "of 1.0M"]);
    assert_eq!(world.requests().len(), 2);
}

#[test]
fn a_piped_line_is_never_a_shell_command() {
    let world = World::new();
    world.run_with_input(&[], "!touch made\n").exited(0);
    assert_eq!(world.last_request().last_message(), "!touch made");
    assert!(!world.workspace.join("made").exists());
}
