//! The user reads Chinese, and the model and scripts read what they read in English.

use std::fs;

use regex::Regex;
use serde_json::json;

use super::terminal::Terminal;
use crate::mcp::servers::{scripted, tool};
use crate::support::{Reply, World, assert_has, bash, look, step};

fn chinese_world() -> World {
    let mut world = World::new();
    world.env.insert("LANG", "zh_CN.UTF-8".into());
    world
}

fn has_chinese(text: &str) -> bool {
    text.contains(|character| ('一'..='鿿').contains(&character))
}

#[test]
fn the_setting_chooses_the_language_or_else_the_locale() {
    let cases: [(&[(_, &str)], _, &[_], _); 9] = [
        (&[], "", &[], false),
        (&[("LANG", "zh_TW.UTF-8")], "", &[], true),
        (&[("LANG", "zh_CN"), ("LC_ALL", "C")], "", &[], false),
        (&[("LC_MESSAGES", "zh_CN"), ("LC_ALL", "")], "", &[], true),
        (&[("LANG", "zh_CN")], "ui.language = 'en'", &[], false),
        (&[], "max_steps = 0\n[UI]\nLanguage = 'ZH'", &[], true),
        (&[], "[profiles.cn.ui]\nlanguage = 'zh'", &["--profile", "cn"], true),
        (&[], "ui.language = 'zh'", &["--set", "ui.language=auto"], false),
        (&[], "", &["--set", "ui.language=zh"], true),
    ];
    for (variables, settings, flags, is_chinese) in cases {
        let mut world = World::new();
        world.env.extend(variables.iter().map(|&(name, value)| (name, value.into())));
        world.write(world.state.join("config.toml"), settings);
        let help = world.run(&[&["--help"], flags].concat()).exited(0).stdout;
        let mistake = world.run(&[flags, &["-p", "go", "--max-cost", "0"]].concat()).exited(2).stderr;
        assert_eq!([has_chinese(&help), has_chinese(&mistake)], [is_chinese; 2], "{variables:?} {settings} {flags:?}");
    }
}

#[test]
fn no_english_sentence_is_left_in_any_help_or_common_usage_error() {
    let world = chinese_world();
    let sentence = Regex::new(r"\b[A-Z][a-z]+(:| [a-z]{2,})|\[[a-z ]+:|error:").unwrap();
    let listed = world.run(&["-h"]).stdout;
    let names = Regex::new(r"(?m)^  ([a-z]+)  ").unwrap();
    let mut pages: Vec<_> = names.captures_iter(&listed).map(|name| (format!("help {}", &name[1]), 0)).collect();
    assert!(pages.len() > 10, "{listed}");
    pages.extend(["-h", "--help", "mcp add -h"].map(|line| (line.into(), 0)));
    let mistakes = ["--modle x", "--model", "--set x", "-c -r 1", "--plan --plan", "--fork", "mcp", "mcp lst"];
    pages.extend(mistakes.map(|line| (line.into(), 2)));
    for (line, code) in pages {
        let ran = world.run(&Vec::from_iter(line.split(' '))).exited(code);
        let page = ran.stdout + &ran.stderr;
        assert!(has_chinese(&page) && !sentence.is_match(&page) && !page.contains('\x1b'), "{line}: {page}");
    }
    assert_has(&world.run(&["--modle"]).stderr, &["'--modle'", "'--model'"]);
    assert_has(&world.run(&["-p", "go", "--output-format", "xml"]).stderr, &["'xml'", "text, json, stream-json"]);
}

#[test]
fn requests_and_the_log_are_the_same_in_both_languages_through_failures() {
    let mut world = World::new();
    world.write("AGENTS.md", "Use tabs.");
    world.write("broken.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0");
    world.api.state().routes.insert("/v1/tools/search", (402, json!({ "error": { "message": "no funds" } })));
    // It dies in its first call, and cannot start again.
    let server = scripted("[ -e started ] && read -r line && exit 3; touch started", &[tool("t")], "exit 4");
    world.write(world.state.join("mcp.json"), json!({ "mcpServers": { "s": server } }).to_string());
    // Times, ids, costs, and whether bash still knows the job's exit code.
    let varying = [
        r"\d{4}-\d\d-\d\dT[\d:.]+Z",
        r"\b[0-9a-f][0-9a-f-]{7,}\b|call_\w+",
        r#""(usd|cny)":[\d.e-]+"#,
        r"\) ended[a-z;0 ]+",
    ];
    let varying = Regex::new(&varying.join("|")).unwrap();

    let [(english, _), (chinese, told)] = ["C", "zh_CN.UTF-8"].map(|locale| {
        world.env.insert("LANG", locale.into());
        let sent_before = world.requests().len();
        let script = [
            Reply::error(503, "busy"),
            step(bash("touch held")),
            step(("read", json!({ "file_path": "broken.png" }))),
            step(("web_search", json!({ "query": "q" }))),
            step(("subagent", json!({ "description": "d", "prompt": "p" }))),
            Reply::error(401, "bad key"),
            step(("mcp__s__t", json!({}))),
            step(("mcp__s__t", json!({}))),
            step(bash("(until [ -e go ]; do sleep 0.01; done) >/dev/null 2>&1 &")),
            step(bash("touch go; wait; rm go")),
            Reply::error(402, "no funds"),
        ];
        let told = world.attempt(script, &["--set", "api.retry_delay_ms=1"]).exited(1).stderr;
        let mut texts = Vec::from_iter(world.requests()[sent_before..].iter().map(|request| request.raw.to_string()));
        let mut logs = Vec::from_iter(world.stored("sessions").iter().map(|log| fs::read_to_string(log).unwrap()));
        logs.sort_by_key(String::len);
        texts.extend(logs);
        fs::remove_dir_all(world.state.join("sessions")).unwrap();
        fs::remove_file(world.workspace.join("started")).unwrap();
        (varying.replace_all(&texts.join("\n"), "").into_owned(), told)
    });
    assert_has(&english, &["is damaged", "balance is used up", "key was refused", "failed: it ended", "Job 1"]);
    for (english, chinese) in english.lines().zip(chinese.lines()) {
        assert_eq!(english, chinese);
    }
    assert_eq!(english.len(), chinese.len());
    assert_has(&told, &["第 1 次重试", "账户余额已用完（no funds）"]);
}

#[test]
fn what_a_script_reads_is_english() {
    let world = chinese_world();
    for format in ["json", "stream-json"] {
        let script = [Reply::error(503, "busy"), Reply::error(401, "bad key")];
        let ran = world.attempt(script, &["--output-format", format, "--set", "api.retry_delay_ms=1"]).exited(1);
        assert_has(&ran.stdout, &["the API key was refused"]);
        assert!(!has_chinese(&ran.stderr), "{ran:?}");
    }
    let lines =
        ["sessions", "completions zsh", "-p go --dry-run -r ffff", "compress --set x=1", "probe --json --effort off"];
    for line in lines {
        let ran = world.run(&Vec::from_iter(line.split(' ')));
        let printed = ran.stdout + &ran.stderr;
        assert!(!printed.is_empty() && !has_chinese(&printed), "{line}: {printed}");
    }
}

#[test]
fn a_question_from_within_a_tool_is_chinese_and_its_result_is_not() {
    let world = chinese_world();
    let escalate = step(("escalate", json!({ "command": "touch made", "reason": "{reason} {x}" })));
    let mut terminal = Terminal::open(&world, [look(), escalate, Reply::says("OVER")]);
    terminal.say("/help", "列出命令和按键");
    terminal.press("go\r");
    terminal.sees("模型请求离开沙箱：{reason} {x}");
    terminal.sees("在沙箱外运行一次吗？ [y/N]");
    terminal.pause_before_answering();
    terminal.say("n", "OVER");
    assert!(!has_chinese(&world.last_request().raw));
}
