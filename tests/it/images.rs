//! Images: where they come from, what is done to them, and that they never jam a session.

mod room;
mod typed;

use std::io::Cursor;

use base64::prelude::{BASE64_STANDARD, Engine};
use dsanchor::deepseek::ImageUrl;
use image::{DynamicImage, ImageEncoder, ImageFormat, Rgb, RgbImage, RgbaImage};
use serde_json::json;

use crate::calls::read;
#[cfg(unix)]
use crate::mcp::servers::{scripted, tool};
use crate::support::{PAIR, Reply, Request, STREAM_JSON, World, assert_append_only, assert_has, bash, look, step};

const FLASH: [&str; 2] = ["-m", "deepseek-flash"];
const LEFT_OUT: &str = "An image is left out";

fn encoded(image: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Vec::new();
    image.into().write_to(Cursor::new(&mut bytes), format).unwrap();
    bytes
}

fn plain(width: u32, height: u32) -> RgbImage {
    RgbImage::from_pixel(width, height, Rgb([200, 16, 16]))
}

fn png(width: u32, height: u32) -> Vec<u8> {
    encoded(plain(width, height), ImageFormat::Png)
}

/// Pixels that no format can compress.
fn noise(side: u32) -> RgbaImage {
    let mut random = fastrand::Rng::with_seed(7);
    RgbaImage::from_fn(side, side, |_, _| random.u32(..).to_le_bytes().into())
}

/// The files that a request carries. Each must be labelled as what it is.
fn sent(request: &Request) -> Vec<Vec<u8>> {
    let body = request.body();
    let parts = body["messages"].as_array().unwrap().iter().filter_map(|message| message["content"].as_array());
    let file = |url: &str| {
        let (label, data) = url.split_once(";base64,").unwrap();
        let bytes = BASE64_STANDARD.decode(data).unwrap();
        assert_eq!(label, format!("data:{}", image::guess_format(&bytes).unwrap().to_mime_type()));
        bytes
    };
    parts.flatten().filter_map(|part| part["image_url"]["url"].as_str()).map(file).collect()
}

fn widths(request: &Request) -> Vec<u32> {
    sent(request).iter().map(|bytes| image::load_from_memory(bytes).unwrap().width()).collect()
}

fn flash<'a>(arguments: &[&'a str]) -> Vec<&'a str> {
    [&FLASH, arguments].concat()
}

fn as_sent(name: &str, bytes: Vec<u8>) -> (ImageFormat, RgbaImage) {
    let world = World::new();
    world.write(name, bytes);
    world.prompt([], &flash(&["--image", name]));
    let bytes = sent(&world.last_request()).remove(0);
    (image::guess_format(&bytes).unwrap(), image::load_from_memory(&bytes).unwrap().into_rgba8())
}

#[test]
fn small_images_are_in_request_one_as_they_are_and_survive_a_resume() {
    let world = World::new();
    let files = [png(64, 48), encoded(plain(30, 20), ImageFormat::Jpeg)];
    let paths = [world.write("a.png", &files[0]), world.write("really-a-jpeg.png", &files[1])];
    let dump = ["--dump-requests", "dump"];
    let images = ["--image", "a.png", "--image", "really-a-jpeg.png"];
    let ran = world.prompt([look()], &flash(&[&images[..], &dump, &STREAM_JSON].concat()));
    let first = &world.requests()[0];
    assert_eq!((sent(first), first.tools()), (files.to_vec(), PAIR.map(String::from).into()));
    assert_eq!(first.body()["messages"][1]["content"][0], json!({ "type": "text", "text": "go" }));
    assert!(!ran.stdout.contains("base64"));

    paths.iter().for_each(|path| std::fs::remove_file(path).unwrap());
    world.prompt([], &[&["--continue"][..], &dump].concat());
    assert_eq!(sent(&world.last_request()), files);
    assert_append_only(&world.requests()[1..]);
    world.run(&["verify", "dump"]).exited(0);
    assert!(world.run(&["sessions"]).stdout.len() < 500);
}

#[test]
fn other_images_are_fitted_and_turned_upright() {
    let (format, wide) = as_sent("wide.png", png(4096, 40));
    assert_eq!((format, wide.dimensions()), (ImageFormat::Png, (2048, 20)));
    assert_eq!(as_sent("line.png", png(9000, 1)).1.dimensions(), (2048, 1));
    for format in [ImageFormat::Gif, ImageFormat::WebP] {
        let (format, clear) = as_sent("clear", encoded(RgbaImage::new(8, 4), format));
        assert_eq!((format, clear.dimensions(), clear[(0, 0)][3]), (ImageFormat::Png, (8, 4), 0));
    }

    let mut photo = Vec::new();
    let mut encoder = image::codecs::jpeg::JpegEncoder::new(&mut photo);
    let turned_right = b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0\0\0\0\0";
    encoder.set_exif_metadata(turned_right.into()).unwrap();
    plain(40, 16).write_with_encoder(encoder).unwrap();
    assert_eq!(as_sent("photo.jpg", photo).1.dimensions(), (16, 40));
}

#[test]
fn a_heavy_image_becomes_a_jpeg_on_white() {
    let mut heavy = noise(560);
    image::imageops::replace(&mut heavy, &RgbaImage::new(32, 32), 0, 0);
    let (format, image) = as_sent("heavy.png", encoded(heavy, ImageFormat::Png));
    assert!(format == ImageFormat::Jpeg && image[(4, 4)][0] > 250);
}

#[cfg(unix)]
#[test]
fn a_file_that_cannot_be_sent_is_named_with_the_cause() {
    let world = World::new();
    let photo = encoded(DynamicImage::from(noise(64)).into_rgb8(), ImageFormat::Jpeg);
    world.write("words.png", "<html>404</html>");
    world.write("empty.png", "");
    world.write("cut.png", &encoded(noise(64), ImageFormat::Png)[..9000]);
    world.write("cut.jpg", &photo[..photo.len() / 2]);
    // A few bytes that claim to be 65,535 pixels a side.
    let mut vast = encoded(plain(1, 1), ImageFormat::Gif);
    vast[6..10].fill(0xff);
    world.write("vast.gif", vast);
    std::fs::File::options().write(true).open(world.write("huge.png", png(1, 1))).unwrap().set_len(8 << 30).unwrap();
    assert!(std::process::Command::new("mkfifo").arg(world.workspace.join("pipe.png")).status().unwrap().success());
    for (name, cause) in [
        ("missing.png", "No such file"),
        ("words.png", "not a PNG"),
        ("empty.png", "not a PNG"),
        ("cut.png", "damaged or incomplete"),
        ("cut.jpg", "damaged or incomplete"),
        ("vast.gif", "120 megapixels"),
        ("huge.png", "64 MiB"),
        ("pipe.png", "not a regular file"),
    ] {
        assert_has(&world.attempt([], &flash(&["--image", name])).exited(2).stderr, &[name, cause]);
    }
    assert!(world.requests().is_empty() && world.stored("sessions").is_empty());
}

#[test]
fn read_shows_an_image_under_the_rules_for_any_file() {
    let world = World::new();
    world.write("shot", png(64, 48));
    world.write("cut.png", &png(64, 48)[..60]);
    world.write("private/a.png", png(5, 5));
    world.write(world.home.join(".aws/a.png"), png(6, 6));
    world.write(".claude/settings.json", json!({ "permissions": { "deny": ["Read(private/**)"] } }).to_string());
    let reads = ["shot", "cut.png", "private/a.png", "~/.aws/a.png"].map(read);
    let ran = world.prompt([look(), Reply::calls(reads)], &flash(&STREAM_JSON));
    assert_eq!(widths(&world.last_request()), [64]);
    assert_has(&world.last_request().raw, &["Error: cut.png: the image is damaged", "holds keys"]);
    assert!(!ran.stdout.contains("base64"));
}

#[cfg(unix)]
#[test]
fn an_mcp_tool_shows_its_images_and_new_ones_are_no_repetition() {
    let world = World::new();
    (1..=7).for_each(|n| drop(world.write(format!("{n}.png"), png(n, 1))));
    let part = r#"{\"type\":\"image\",\"mimeType\":\"image/jpeg\",\"data\":\"$data\"}"#;
    let folder = world.workspace.display();
    let shoot = format!(r#"((++n)); data=$(base64 < {folder}/$n.png | tr -d '\n'); answer "{{\"content\":[{part}]}}""#);
    let servers = json!({ "mcpServers": { "s": scripted(":", &[tool("shoot")], &shoot) } });
    world.write(world.state.join("mcp.json"), servers.to_string());
    let shots = std::iter::repeat_n(("mcp__s__shoot", json!({})), 7);
    world.prompt([bash("true")].into_iter().chain(shots).map(step), &FLASH);
    assert_eq!(widths(&world.last_request()), [1, 2, 3, 4, 5, 6, 7]);
}

#[test]
fn on_pro_the_user_or_the_model_is_told_which_model_takes_images() {
    let world = World::new();
    world.write("shot.png", png(64, 48));
    assert_has(&world.attempt([], &["--image", "shot.png"]).exited(2).stderr, &["deepseek-flash"]);
    assert!(world.requests().is_empty());
    assert_has(&world.run(&["-p", "shrink @shot.png"]).exited(0).stderr, &["only the path", "deepseek-flash"]);
    assert_eq!(world.last_request().last_message(), "shrink @shot.png");
    assert_has(&world.results([read("shot.png")], &[])[0], &["cannot see", "deepseek-flash"]);
}

#[test]
fn an_image_costs_what_deepseek_counts_for_it() {
    let tokens = |width, height| ImageUrl::from_bytes(&png(width, height)).unwrap().tokens();
    assert_eq!([tokens(64, 64), tokens(512, 512), tokens(1280, 720)], [184, 184, 578]);
    assert_eq!(ImageUrl { url: "https://example.com/a.png".into() }.tokens(), 1024);
}
