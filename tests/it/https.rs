//! TLS, against certificates made for the test.
#![cfg(target_os = "linux")]

use crate::support::{World, bash};

#[test]
fn one_verified_connection_serves_a_whole_run() {
    let mut world = World::new();
    let certificate = world.use_https("127.0.0.1");
    world.trust(&certificate);
    assert_eq!(world.results([bash("echo one"), bash("echo two")], &[]), ["one", "two"]);
    assert!(world.requests().iter().all(|request| request.connection == 0));
}

#[test]
fn nothing_is_sent_to_a_server_whose_certificate_is_unknown_or_for_another_name() {
    let mut world = World::new();
    let for_another_name = world.use_https("other.example");
    world.trust(&for_another_name);
    assert!(world.attempt([], &[]).exited(75).stderr.contains("certificate") && world.requests().is_empty());
    world.use_https("127.0.0.1");
    assert!(world.attempt([], &[]).exited(75).stderr.contains("certificate") && world.requests().is_empty());
}
