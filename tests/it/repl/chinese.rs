//! What a Chinese keyboard types, Chinese file names, and costs in yuan.

use super::terminal::Terminal;
use crate::support::{Reply, World, assert_has, assert_lacks, bash, escalate, look, step};

const YUAN: [&str; 2] = ["--set", "ui.currency=CNY"];

#[test]
fn a_full_width_slash_starts_a_command_but_other_text_is_sent_as_typed() {
    let world = World::new();
    let mut terminal = Terminal::open(&world, [Reply::says("ONE"), Reply::says("TWO")]);
    terminal.say("／effort\u{3000}low", "effort  low");
    for (line, reply) in [("／目录，在哪？", "ONE"), ("！touch made", "TWO")] {
        terminal.say(line, reply);
        assert!(world.last_request().text().contains(line));
    }
    assert!(world.requests().len() == 2 && !world.workspace.join("made").exists());
}

#[test]
fn a_question_takes_chinese_and_full_width_answers() {
    for (answer, allows) in [("是", true), ("Ｙ", true), ("否", false)] {
        let world = World::new();
        let escalate = step(escalate("touch made"));
        let mut terminal = Terminal::open(&world, [look(), escalate, Reply::says("OVER")]);
        terminal.press("go\r");
        terminal.sees("[y/N]");
        terminal.pause_before_answering();
        terminal.say(answer, "OVER");
        assert_eq!(world.workspace.join("made").exists(), allows);
        assert_lacks(&world.last_request().text(), &[answer]);
    }
}

#[test]
fn git_shows_chinese_names_and_keeps_the_users_variables() {
    let numbered = |key| [("GIT_CONFIG_COUNT", "1"), ("GIT_CONFIG_KEY_0", key), ("GIT_CONFIG_VALUE_0", "true")];
    let cases: [(&[_], _); 4] = [
        (&[], "说明.md"),
        (&numbered("my.flag"), "说明.md\ntrue"),
        (&numbered("core.quotePath"), "\\350"),
        (&[("GIT_CONFIG_PARAMETERS", "'core.quotepath=true'")], "\\350"),
    ];
    for (variables, expected) in cases {
        let mut world = World::new();
        world.git(&["init", "-q"]);
        world.write("说明.md", "");
        world.env.extend(variables.iter().map(|&(name, value)| (name, value.into())));
        let [result] = world.results([bash("git ls-files -o; git config my.flag; true")], &[]);
        assert_has(&result, &[expected]);
    }
}

#[test]
fn yuan_is_shown_to_people_also_for_a_session_that_was_run_in_dollars() {
    let world = World::new();
    assert!(world.prompt([], &["--output-format", "json"]).json()["total_cost_usd"].as_f64() > Some(0.0));
    let shown = [
        world.run(&[&YUAN[..], &["sessions"]].concat()).stdout,
        world.run_with_input(&[&YUAN[..], &["--continue"]].concat(), "/cost\n").stdout,
        world.prompt([], &YUAN).stderr,
    ];
    assert!(shown.iter().all(|text| text.contains('¥') && !text.contains('$')), "{shown:?}");
    let own_price = ["--continue", "--set", "prices.deepseek-v4-pro={ cache_hit = 1, cache_miss = 1, output = 1 }"];
    let mixed = world.run_with_input(&[&YUAN[..], &own_price].concat(), "go\n/cost\n").stdout;
    assert!(mixed.contains('$') && !mixed.contains('¥'), "{mixed}");
}
