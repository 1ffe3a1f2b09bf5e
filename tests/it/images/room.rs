//! Images against the window, the limits of a request, and models and servers that take none.

use std::sync::Arc;

use dsanchor::agent::{Agent, Error, Extras, Start, Stop};
use dsanchor::deepseek::{ImageUrl, Script};
use dsanchor::session::UserMessage;
use image::ImageFormat;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::{FLASH, LEFT_OUT, encoded, flash, noise, png, read, widths};
use crate::support::{Reply, World, assert_append_only, assert_has, assert_lacks, bash, look, step};

/// Has the server refuse each request with more than `most` images.
fn refuse_over(world: &World, most: usize, status: u16, message: &'static str) {
    world.api.state().dialect = Arc::new(move |request| {
        (widths(request).len() > most).then(|| (status, json!({ "error": { "message": message } })))
    });
}

fn with_images(count: u32) -> World {
    let world = World::new();
    (1..=count).for_each(|n| drop(world.write(format!("{n}.png"), png(n, 1))));
    world
}

#[test]
fn a_change_to_pro_leaves_notes_and_a_change_back_brings_the_images_back() {
    let world = with_images(2);
    let script = [look(), step(read("2.png"))];
    world.prompt(script, &flash(&["--image", "1.png", "--dump-requests", "dump"]));
    let on_pro = ["-c", "-m", "deepseek-v4-pro", "--dump-requests", "dump"];
    assert_has(&world.prompt([], &on_pro).stderr, &["takes no images", "deepseek-flash"]);
    assert_eq!(world.last_request().text().matches(LEFT_OUT).count(), 2);
    assert_lacks(&world.prompt([], &on_pro).stderr, &["takes no images"]);
    world.prompt([], &flash(&["-c", "--dump-requests", "dump"]));
    assert_eq!(widths(&world.last_request()), [1, 2]);
    world.run(&["verify", "dump"]).exited(0);
}

#[test]
fn a_server_that_refuses_images_gets_notes_and_the_user_is_told() {
    for (status, message) in [
        (400, "messages[1].content: invalid type: sequence, expected a string"),
        (404, "No endpoints found that support image input"),
        (413, "Request Entity Too Large"),
        (500, "image input is not supported"),
    ] {
        let world = with_images(1);
        refuse_over(&world, 0, status, message);
        assert_has(&world.prompt([], &["-m", "local", "--image", "1.png"]).stderr, &["refused the images"]);
        assert_has(&world.last_request().text(), &["go", LEFT_OUT]);
        world.prompt([], &["-c"]);
        assert_eq!(world.api.state().refusals, 1, "{message}");
    }
}

#[test]
fn a_server_that_takes_few_images_keeps_the_newest() {
    let world = with_images(2);
    refuse_over(&world, 1, 400, "At most 1 image(s) may be provided in one prompt");
    world.prompt([bash("true"), read("1.png"), read("2.png")].map(step), &FLASH);
    assert_eq!(widths(&world.last_request()), [2]);
}

#[test]
fn a_refusal_for_another_cause_costs_no_image() {
    let world = with_images(1);
    world.attempt(vec![Reply::error(400, "no such model"); 2], &flash(&["--image", "1.png"])).exited(1);
    world.prompt([], &["-c"]);
    assert_eq!(widths(&world.last_request()), [1]);
}

#[test]
fn moderation_and_undo_take_an_image_out() {
    let world = with_images(2);
    refuse_over(&world, 1, 400, "Content Exists Risk");
    world.prompt([bash("true"), read("2.png")].map(step), &flash(&["--image", "1.png"]));
    assert_eq!(widths(&world.last_request()), [1]);
    world.run(&["undo"]).exited(0);
    world.prompt([], &["-c"]);
    assert!(widths(&world.last_request()).is_empty());
}

#[cfg(unix)]
#[test]
fn past_600_images_the_oldest_make_way_once() {
    let world = with_images(1);
    let reads = |count| Reply::calls(vec![read("1.png"); count]);
    let ran = world.prompt([look(), reads(600), step(bash(":")), reads(1), reads(2)], &FLASH);
    let requests = world.requests();
    assert_eq!(Vec::from_iter(requests.iter().map(|request| widths(request).len())), [0, 0, 600, 600, 300, 302]);
    assert_eq!(ran.stderr.matches("no longer fit").count(), 1);
    assert_append_only(&requests[4..]);
}

#[test]
fn an_image_counts_by_its_tokens_and_not_by_its_size() {
    let world = World::new();
    world.write("heavy.png", encoded(noise(400), ImageFormat::Png));
    let arguments = flash(&["--dry-run", "--set", "api.context_window=20000"]);
    let room = |more: &[&str]| world.prompt([], &[&arguments, more].concat()).json()["max_tokens"].as_u64().unwrap();
    // What has not been counted yet is given three times its room.
    assert!((3 * 184..3 * 250).contains(&(room(&[]) - room(&["--image", "heavy.png"]))));
}

#[test]
fn a_compaction_keeps_the_users_image_and_drops_those_of_old_steps() {
    let world = with_images(2);
    let script = [look(), step(read("2.png")), step(bash("echo more")), Reply::says("done")];
    world.prompt(script, &flash(&["--image", "1.png"]));
    world.api.script([Reply::says("THE SUMMARY")]);
    world.run_with_input(&["-c"], "/compact\n").exited(0);
    assert_eq!(widths(&world.last_request()), [1, 2]);
    world.prompt([], &["-c"]);
    assert!(widths(&world.last_request()) == [1] && world.last_request().raw.contains("THE SUMMARY"));
}

#[tokio::test]
async fn no_request_is_over_48_mib() {
    let world = World::new();
    let mut config = world.config();
    config.settings.model = "deepseek-flash".into();
    let script = Arc::new(Script::new(vec![Script::say("Seen."); 3]));
    let extras = Extras { model: Some(script), ..Extras::default() };
    let mut agent = Agent::open_with(config, Start::New, Arc::new(|_| ()), extras).unwrap();
    let of_mib = |size: usize| {
        let image = ImageUrl { url: format!("data:image/png;base64,{}", "A".repeat(size << 20)) };
        UserMessage { parts: vec![image.into()] }
    };
    let cancel = CancellationToken::new();
    assert!(matches!(agent.turn(of_mib(49), &cancel).await.result, Err(Stop::Failed(Error::TooManyImages))));
    for size in [30, 19] {
        agent.turn(of_mib(size), &cancel).await.result.unwrap();
    }
    assert!(agent.status().context_tokens < 10_000);
    let last = agent.dry_run("go").await.unwrap();
    assert_eq!(last.len() >> 20, 19);
}
