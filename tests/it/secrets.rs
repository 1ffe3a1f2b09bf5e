//! Secrets in files and output: what is hidden, what is not, and how the model works with marks.

use serde_json::json;

use crate::calls::{edit, grep, read, write};
use crate::support::{World, assert_errors, assert_has, assert_lacks, bash, editor, step};

const MARK: &str = concat!("[dsanchor", "-redacted:");

/// Made at run time, so that no scanner takes this file for a leak.
fn drawn(seed: u64) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..64).map(|_| random.alphanumeric()).collect()
}

fn mark_in(result: &str) -> &str {
    result[result.find(MARK).unwrap()..].split_inclusive(']').next().unwrap()
}

#[track_caller]
fn assert_hidden(world: &World, secret: &str) {
    let stored = [world.stored("sessions"), world.stored("outputs")].concat().into_iter().map(|file| world.read(file));
    let everything: String =
        stored.chain(world.requests().into_iter().map(|request| request.raw.to_string())).collect();
    assert_lacks(&everything, &[&secret[..12], &secret[secret.len() - 12..]]);
}

#[test]
fn a_secret_in_a_file_has_one_mark_in_every_tool_and_after_a_resume() {
    let (world, secret) = (World::new(), drawn(1));
    let file = world.write("app.yml", format!("port: 80\napi_key: {secret}\n"));
    let flood = bash("seq 30000; cat app.yml; seq 30000");
    let [printed, rest @ .., _] = world
        .results([bash("cat app.yml"), read("app.yml"), editor("view", &file, json!({})), grep("api"), flood], &[]);
    let line = format!("api_key: {}", mark_in(&printed));
    rest.iter().for_each(|result| assert_has(result, &[&line]));
    world.prompt([step(bash("tail -n 1 app.yml"))], &["--continue"]);
    assert_eq!(world.last_request().results().pop().unwrap(), line);
    assert_hidden(&world, &secret);
}

#[test]
fn a_value_is_hidden_without_its_name_if_an_env_file_or_a_named_file_has_it() {
    let (world, secrets) = (World::new(), [drawn(1), drawn(2)]);
    world.write("api/.env", format!("PAYMENT_SECRET={}\n", secrets[0]));
    world.write("db.ini", format!("password={}\n", secrets[1]));
    let results = world.results([bash("cd api; . .env; cd ..; echo $PAYMENT_SECRET"), bash("cut -d= -f2 db.ini")], &[]);
    assert!(results.iter().all(|result| result == mark_in(result)) && results[0] != results[1], "{results:?}");
}

#[test]
fn the_middle_of_a_private_key_is_hidden() {
    let page = ("read", json!({ "file_path": "server.pem", "offset": 3, "limit": 1 }));
    for call in [page, bash("sed -n 3p server.pem"), grep(&format!("^{}", &drawn(2)[..4]))] {
        let world = World::new();
        world.write("server.pem", format!("-----BEGIN PRIVATE KEY-----\n{}\n{}\n", drawn(1), drawn(2)));
        assert_has(&world.results([call], &[])[0], &[MARK]);
        assert_hidden(&world, &drawn(2));
    }
}

#[test]
fn a_private_key_is_hidden_from_a_command_that_does_not_spell_out_its_file() {
    let cases = [
        ("certs/server.key", "grep -rv PRIVATE certs"),
        ("deploy/id_rsa", "grep -rv PRIVATE deploy"),
        ("certs/server.txt", "tail -n 1 c*/*.txt"),
    ];
    for (file, command) in cases {
        let world = World::new();
        world.write(file, format!("-----BEGIN PRIVATE KEY-----\n{}\n{}\n", drawn(1), drawn(2)));
        assert_has(&world.results([bash(command)], &[])[0], &[MARK]);
        assert_hidden(&world, &drawn(2));
    }
}

#[test]
fn piped_input_is_hidden_but_what_the_user_typed_or_the_model_wrote_is_not() {
    let (world, [piped, typed, written]) = (World::new(), [1, 2, 3].map(drawn));
    world.write(".env", format!("A_TOKEN={typed}\n"));
    world.api.script([bash("true"), write("test.env", &format!("B_TOKEN={written}\n"))].map(step));
    world.run_with_input(&["-p", &format!("is {typed} valid?")], format!("C_TOKEN={piped}\n")).exited(0);
    world.prompt([step(bash("cat .env test.env"))], &["--continue"]);
    assert_eq!(world.last_request().results().pop().unwrap(), format!("A_TOKEN={typed}\nB_TOKEN={written}"));
    assert_hidden(&world, &piped);
}

#[test]
fn a_mark_stands_for_its_secret_only_in_a_file_that_has_it() {
    let (world, secret) = (World::new(), drawn(1));
    let file = world.write(".env", format!("A_TOKEN={secret}\n"));
    world.write("notes", format!("marks look like {MARK}this]\n"));
    let [shown] = world.results([read(".env")], &[]);
    let mark = mark_in(&shown);
    let calls = [
        read(".env"),
        write(".env", &format!("B_TOKEN={mark}\n")),
        edit(".env", &format!("B_TOKEN={mark}"), &format!("C_TOKEN={mark}")),
        editor("insert", &file, json!({ "insert_line": 0, "new_str": format!("D_TOKEN={mark}") })),
        edit("notes", &format!("like {MARK}this]"), &format!("so: {MARK}this]")),
        edit("notes", "marks", mark),
        write("copy", mark),
        edit(".env", "C_TOKEN", &mark[..mark.len() - 2]),
    ];
    assert_errors(&world.results(calls, &[])[5..]);
    assert_eq!(world.read(".env"), format!("D_TOKEN={secret}\nC_TOKEN={secret}\n"));
    assert_eq!(world.read("notes"), format!("marks look so: {MARK}this]\n"));
    assert_hidden(&world, &secret);
}

#[test]
fn reveal_shows_a_name_anywhere_and_a_path_to_the_file_tools() {
    let (world, [named, fixture, other]) = (World::new(), [1, 2, 3].map(drawn));
    world.write(".env", format!("DEMO_TOKEN={named}\nREAL_TOKEN={other}\n"));
    world.write("fixtures/a.env", format!("A_TOKEN={fixture}\n"));
    let calls = [bash("cat .env fixtures/a.env"), read("fixtures/a.env"), grep("TOKEN")];
    let [printed, shown, found] = world.results(calls, &["--set", "secrets.reveal=DEMO_TOKEN,fixtures/*.env"]);
    assert!(printed.contains(&named) && !printed.contains(&fixture), "{printed}");
    assert!(shown.contains(&fixture) && found.contains(&fixture), "{shown} {found}");
    assert_hidden(&world, &other);
}

#[test]
fn the_key_variable_is_withheld_and_secret_headers_are_hidden() {
    let (mut world, [key, header]) = (World::new(), [1, 2].map(drawn));
    world.env.insert("GATEWAY", key.clone());
    let settings =
        format!("[api]\nkey_env = \"GATEWAY\"\nheaders = {{ X-Gate = \"{header}\", X-Title = \"my-coding-agent\" }}");
    world.write(world.state.join("config.toml"), settings);
    world.write("notes", format!("{key} {header} my-coding-agent"));
    let [printed] = world.results([bash("echo ${GATEWAY-unset}; cat notes")], &[]);
    assert!(printed.starts_with("unset\n") && printed.ends_with("] my-coding-agent"), "{printed}");
    [key, header].iter().for_each(|secret| assert_hidden(&world, secret));
}
