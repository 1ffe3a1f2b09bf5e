//! `dsanchor mcp`: the user's file, and logins.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::thread;

use reqwest::Url;
use serde_json::{Value, json};

use super::servers::{HELLO, tool};
use crate::support::server::{read_request, send_json};
use crate::support::{Ran, World, assert_has, assert_lacks, look};

fn mcp(world: &World, words: &str) -> Ran {
    world.run(&["mcp"].into_iter().chain(words.split(' ')).collect::<Vec<_>>())
}

#[test]
fn adding_and_removing_lose_nothing_else() {
    let world = World::new();
    let before = "{\r\n  // Mine\r\n  \"servers\": {\r\n    \"a\": { \"command\": \"x\" }, // old\r\n  },\r\n  \"inputs\": [],\r\n}\r\n";
    let file = world.write(world.state.join("mcp.json"), before);
    mcp(&world, "add b -e K=hidden -- run --env 1").exited(0);
    mcp(&world, "add --transport http c http://127.0.0.1:1/mcp?key=hidden -H X-Key:hidden").exited(0);
    assert_eq!(mcp(&world, "list").exited(0).stdout, "a  x\nb  run --env 1\nc  http://127.0.0.1:1/mcp\n");
    assert_has(&mcp(&world, "add a --url http://127.0.0.1:1").exited(1).stderr, &["already has"]);
    mcp(&world, "add d --url nowhere").exited(2);
    mcp(&world, "remove b").exited(0);
    mcp(&world, "remove c").exited(0);
    mcp(&world, "remove c").exited(1);
    assert_eq!(world.read(&file), before);

    world.write(&file, "{\n,");
    assert_has(&mcp(&world, "add b -- run").exited(1).stderr, &["mcp.json", "line 2"]);
    assert_eq!(world.read(&file), "{\n,");
}

/// The address of a server behind OAuth whose tool `who` says its token back, and the number of the one valid token.
fn guarded() -> (String, Arc<AtomicUsize>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (origin, valid) = (format!("http://{}", listener.local_addr().unwrap()), Arc::<AtomicUsize>::default());
    let handles = (format!("{origin}/mcp"), Arc::clone(&valid));
    let metadata = json!({
        "issuer": origin, "authorization_endpoint": format!("{origin}/agree"), "token_endpoint": format!("{origin}/token"),
        "registration_endpoint": format!("{origin}/register"), "response_types_supported": ["code"],
        "code_challenge_methods_supported": ["S256"],
    });
    thread::spawn(move || {
        for mut socket in listener.incoming().flatten() {
            let Ok(request) = read_request(&mut BufReader::new(&socket), 0) else { continue };
            let message: Value = serde_json::from_str(&request.raw).unwrap_or_default();
            let answer = |result: Value| (200, json!({ "jsonrpc": "2.0", "id": message["id"], "result": result }));
            let (token, shown) = (format!("pass-{}", valid.load(SeqCst)), request.headers.get("authorization"));
            let (status, body) = match (request.path.as_str(), message["method"].as_str()) {
                ("/.well-known/oauth-authorization-server", _) => (200, metadata.clone()),
                ("/register", _) => (201, json!({ "client_id": "us", "client_secret": "ours", "redirect_uris": [] })),
                // The client's secret comes as basic authentication.
                ("/token", _) if shown.is_some() => {
                    (200, json!({ "access_token": token, "token_type": "Bearer", "refresh_token": "renewal" }))
                }
                ("/mcp", _) if shown != Some(&format!("Bearer {token}")) => (401, Value::Null),
                ("/mcp", Some("initialize")) => answer(serde_json::from_str(HELLO).unwrap()),
                ("/mcp", Some("tools/list")) => answer(json!({ "tools": [tool("who")] })),
                ("/mcp", Some("tools/call")) => answer(json!({ "content": [{ "type": "text", "text": token }] })),
                ("/mcp", Some("notifications/initialized")) => (202, Value::Null),
                ("/mcp", _) => (405, Value::Null),
                _ => (404, Value::Null),
            };
            let headers = "content-type: application/json\r\nwww-authenticate: Bearer\r\nconnection: close\r\n";
            let _ = send_json(&mut socket, (status, headers), &body);
        }
    });
    handles
}

/// Plays the browser, which first brings an answer to some other login, and then `answer`.
fn log_in(world: &World, answer: &str) -> Ran {
    let mut login =
        world.command(&["mcp", "login", "web"]).env("BROWSER", "true").stdout(Stdio::piped()).spawn().unwrap();
    let page = BufReader::new(login.stdout.as_mut().unwrap()).lines().find_map(|line| Url::parse(&line.unwrap()).ok());
    let Some(page) = page else { return Ran::wait_for(login) };
    let parameter = |name: &str| page.query_pairs().find(|(key, _)| key == name).unwrap().1.into_owned();
    let back = Url::parse(&parameter("redirect_uri")).unwrap();
    for query in ["error=stray&state=other".to_owned(), format!("{answer}&state={}", parameter("state"))] {
        let mut socket = TcpStream::connect(back.authority()).unwrap();
        write!(socket, "GET {}?{query} HTTP/1.1\r\n\r\n", back.path()).unwrap();
        socket.read_to_end(&mut Vec::new()).unwrap();
    }
    Ran::wait_for(login)
}

#[test]
fn a_login_is_private_refreshed_bound_to_its_address_and_never_shown() {
    let (world, (url, valid)) = (World::new(), guarded());
    mcp(&world, &format!("add web {url}")).exited(0);
    let warnings = || world.prompt([look()], &[]).stderr;
    assert_has(&warnings(), &["dsanchor mcp login web"]);
    assert_has(&log_in(&world, "error=access_denied").exited(1).stderr, &["access_denied"]);
    log_in(&world, "code=1").exited(0);
    let stored = fs::read_dir(world.state.join("credentials/mcp")).unwrap().next().unwrap().unwrap().path();
    for file in [&stored, &world.state.join("mcp.json")] {
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o077, 0);
    }

    valid.store(1, SeqCst);
    assert_eq!(world.results([("mcp__web__who", json!({}))], &[]), ["[redacted token]"]);
    assert_has(&world.read(&stored), &["pass-1"]);
    assert_lacks(&warnings(), &["mcp login"]);

    // This server would accept the other's first token.
    let (elsewhere, its_valid) = guarded();
    its_valid.store(1, SeqCst);
    world.write(".mcp.json", json!({ "mcpServers": { "web": { "url": elsewhere } } }).to_string());
    assert_has(&world.prompt([look()], &["--trust-project"]).stderr, &["mcp login web"]);
    mcp(&world, "remove web").exited(0);
    assert!(!stored.exists());
}

#[test]
fn there_is_no_login_to_a_server_of_an_untrusted_project() {
    let world = World::new();
    world.write(".mcp.json", json!({ "mcpServers": { "web": { "url": guarded().0 } } }).to_string());
    assert_has(&log_in(&world, "code=1").exited(1).stderr, &["not trusted"]);
}
