//! A tool does what was asked or says why not, and never claims that there is nothing where there is something.

#[cfg(unix)]
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::support::{Call, World, assert_errors, assert_has, assert_lacks, bash, editor};

pub fn read(path: &str) -> Call {
    ("read", json!({ "file_path": path }))
}

pub fn write(path: &str, content: &str) -> Call {
    ("write", json!({ "file_path": path, "content": content }))
}

pub fn edit(path: &str, old: &str, new: &str) -> Call {
    ("edit", json!({ "file_path": path, "old_string": old, "new_string": new }))
}

pub fn grep(pattern: &str) -> Call {
    ("grep", json!({ "pattern": pattern }))
}

fn glob(pattern: &str) -> Call {
    ("glob", json!({ "pattern": pattern }))
}

fn with((tool, mut arguments): Call, name: &str, value: impl Into<Value>) -> Call {
    arguments[name] = value.into();
    (tool, arguments)
}

/// Makes each call, and checks that its result has the text beside it.
#[track_caller]
fn assert_told<const N: usize>(world: &World, cases: [(Call, &str); N]) -> [String; N] {
    let results = world.results(cases.clone().map(|(call, _)| call), &[]);
    results.iter().zip(cases).for_each(|(result, (_, wanted))| assert_has(result, &[wanted]));
    results
}

#[cfg(unix)]
#[test]
fn an_unknown_argument_stops_a_change_and_is_named_after_a_look() {
    let world = World::new();
    let file = world.write("a", "one\n");
    let replace = || editor("str_replace", &file, json!({ "old_str": "one" }));
    let cases = [
        (with(replace(), "new_string", "two"), "`new_string` (did you mean `new_str`?)"),
        (with(replace(), "file_text", "two"), "`file_text` (did you mean `new_str`?)"),
        (with(bash("rm a"), "workdir", "sub"), "`workdir` (use `cd`"),
        (with(edit("a", "one", "two"), "replaceAll", true), "`replace_all`?"),
        (with(write("a", "two"), "append", true), "`append`"),
        (
            with(grep("one"), "glob", "*.rs"),
            "a:1:one\n[ignored: this call has no argument `glob` (did you mean `include`?)",
        ),
    ];
    assert_errors(&assert_told(&world, cases)[..5]);
    let harmless = with(with(bash("mv a b; cat b"), "timeout", 5), "workdir", Value::Null);
    assert_eq!(world.results([harmless], &[]), ["one"]);
}

#[test]
fn write_waits_until_every_line_was_shown() {
    let world = World::new();
    let file = world.write("a", "one\ntwo\nthree\n");
    let long = world.write("long", "a line of some length\n".repeat(2000));
    let cases = [
        (with(read("a"), "limit", 1), "one"),
        (with(read("a"), "offset", 3), "three"),
        (write("a", "new"), "such as lines 2-2"),
        (editor("view", &file, json!({ "view_range": [2, 2] })), "two"),
        (write("a", "new"), "Replaced a."),
        (editor("view", &long, json!({})), "<response clipped>"),
        (write("long", "new"), "not been shown all"),
    ];
    assert_told(&world, cases);
}

#[test]
fn a_path_for_a_shell_makes_no_folder() {
    let world = World::new();
    let calls = [write("~/project/a", "a"), write("$HOME/project/b", "b"), write("$id/c", "c"), write("~bob/d", "")];
    assert_errors(&world.results(calls, &[])[3..]);
    assert_eq!(["a", "b", "$id/c"].map(|name| world.read(name)), ["a", "b", "c"]);
    assert_eq!(std::fs::read_dir(&world.workspace).unwrap().count(), 3);
}

#[cfg(unix)]
#[test]
fn after_cd_a_path_with_two_meanings_is_refused() {
    let world = World::new();
    let [outer, inner] = ["a", "sub/a"].map(|name| world.write(name, "one\n").display().to_string());
    let folder = world.workspace.display();
    let cases = [
        (bash("cd sub"), ""),
        (edit("a", "one", "two"), &*format!("{outer} (in the working folder) or {inner} (")),
        (edit("sub/a", "one", "two"), "Edited"),
        (write("new", ""), &format!("Created {folder}/new.")),
        (grep("one"), &format!("a:1:one\n[searched {folder}; ")),
        (bash("git init -q"), ""),
        (write("newer", ""), "could mean"),
        (write("sub/newer", ""), "Created"),
    ];
    assert_told(&world, cases);
}

#[cfg(unix)]
#[test]
fn a_search_finds_or_names_whatever_would_hide_a_match() {
    let world = World::new();
    world.write(".gitignore", "dist/\n");
    world.write("dist/bundle.js", "built\n");
    symlink(world.write("../common/user.proto", "linked both\n").parent().unwrap(), world.workspace.join("schemas"))
        .unwrap();
    symlink(world.write("../.aws/credentials", "hidden\n"), world.workspace.join("cloud")).unwrap();
    symlink(".", world.workspace.join("circle")).unwrap();
    world.write("keys.ts", "a = '\0'\nstray\n");
    world.write("old.c", b"// \xd7\xdc\xbc\xdb\nint total;\n");
    world.write("app/[id]/page.tsx", "both\n");
    world.write("{{name}}/x/a.py", "first\nSecond\nthird\nfourth\n");
    let cases = [
        (grep("built"), "match: dist/bundle.js\n"),
        (glob("dist/*.js"), "match: dist/bundle.js\n"),
        (glob("**/*.proto"), "match: schemas/user.proto\n"),
        (
            grep("both"),
            "page.tsx:1:both\n[these linked folders were not searched; give one as `path` for that: schemas]",
        ),
        (grep("hidden"), "No matches found."),
        (grep("stray"), "keys.ts]"),
        (grep("总价"), "[not UTF-8, so a match in them would be missed: old.c]"),
        (grep("//"), "old.c:1:// <not UTF-8>\n"),
        (glob("app/[id]/*.{ts,tsx}"), "app/[id]/page.tsx"),
        (glob("{{name}}/x/[ab].py"), "{{name}}/x/a.py"),
        (glob("app/*"), "app/[id]/\n[only folders match]"),
        (with(grep("both"), "include", "*.go"), "none matches `include`"),
        (glob("[a"), "Error: "),
    ];
    assert_told(&world, cases);
    let [around] = world.results([with(with(grep("second"), "ignore_case", true), "context", 1)], &[]);
    assert_has(&around, &["1-first\n", "2:Second\n", "3-third"]);
    assert_lacks(&around, &["fourth"]);
}

#[test]
fn a_near_miss_is_answered_with_what_is_there() {
    let world = World::new();
    world.write("src/helpers.py", "import os\n\ndef total(items):\n\treturn sum(item.price_cents)\n");
    let miss = |old| edit("src/helpers.py", old, "");
    let cases = [
        (
            miss("def total(items):\n\treturn sum(item.price)"),
            "\n-\t\treturn sum(item.price)\n+4\t\treturn sum(item.price_cents)",
        ),
        (miss("import os\ndef total(items):"), "):\n 1\timport os\n+2\t\n 3\tdef total(items):"),
        (miss("    return sum(item.price_cents)"), "only in white space"),
        (miss("something else entirely"), "Nothing in it is close"),
        (read("src/helper.py"), "Did you mean src/helpers.py?"),
        (edit("lib/helpers.py", "a", "b"), "Did you mean src/helpers.py?"),
        // Elsewhere, disks usually ignore letter case.
        (with(grep("a"), "path", if cfg!(target_os = "linux") { "Src" } else { "srcs" }), "Did you mean src?"),
    ];
    assert_errors(&assert_told(&world, cases));
}

#[test]
fn read_shows_cells_shortens_blobs_and_never_garbles() {
    let world = World::new();
    let blob = "iVBORw0KGgoAAAANSUhEUg".repeat(9000);
    let outputs = json!([{ "text": ["4", "2\n"] }, { "data": { "image/png": blob } }]);
    world.write(
        "a.ipynb",
        json!({ "cells": [{ "cell_type": "code", "source": ["a\n", "b"], "outputs": outputs }] }).to_string(),
    );
    world.write("a.html", format!("<p>\n<img src=\"data:image/png;base64,{blob}\">\n</p>\n"));
    world.write("wide", "\u{feff}错误\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    let old = world.write("old.c", b"// \xd7\xdc\xbc\xdb\nint total;\n");
    let cases = [
        (read("a.ipynb"), "[cell 1: code]\na\nb\n[output]\n42\n[output]\n[image/png not shown]\n[a notebook"),
        (read("a.html"), "encoded data not shown]\">\n3\t</p>"),
        (read("wide"), "1\t错误"),
        (read("old.c"), "1\t// <not UTF-8>\n2\tint total;\n[some text is not UTF-8"),
        (editor("view", &old, json!({})), "// <not UTF-8>\n"),
    ];
    assert_told(&world, cases);
    let [_, blob_lost, _, text_lost] =
        world.results([read("a.html"), write("a.html", ""), read("old.c"), write("old.c", "")], &[]);
    assert_errors(&[blob_lost, text_lost]);
}

#[cfg(unix)]
#[test]
fn an_edit_that_breaks_the_syntax_earns_one_line() {
    let world = World::new();
    let has = |program: &str| {
        ["/usr/local/bin", "/usr/bin"].iter().any(|bin| std::path::Path::new(bin).join(program).exists())
    };
    let cases = [
        ("a.json", "{\n\"a\": [1]}", true),
        ("a.toml", "\na = [1]", true),
        ("a.yml", "\na: [1]", true),
        ("run", "#!/bin/sh\nx=$(echo [1]); touch ran", true),
        ("a.py", "open('ran', 'w')\na = [1]", has("python3")),
        ("a.js", "import 'b'\nlet a = [1]", has("node")),
    ];
    for (name, source, _) in cases.into_iter().filter(|(.., can_check)| *can_check) {
        world.write(name, source);
        let [sound, broken, still_broken] =
            world.results([edit(name, "[1]", "[2]"), edit(name, "[2]", "[(\"2"), edit(name, "2", "3")], &[]);
        assert_eq!([&sound, &broken, &still_broken].map(|result| result.lines().count()), [1, 2, 1], "{broken}");
        assert_has(&broken, &["\nSyntax error", "line 2"]);
    }
    assert!(!world.workspace.join("ran").exists());
}
