//! `web_search` and `web_fetch`.

use serde_json::json;

use crate::support::{Call, KEY, World, bash, step};

fn search(query: &str) -> Call {
    ("web_search", json!({ "query": query }))
}

fn fetch(url: &str) -> Call {
    ("web_fetch", json!({ "url": url }))
}

#[test]
fn both_use_the_origin_and_the_key_and_are_billed() {
    let world = World::new();
    let hit = json!({ "title": "T", "url": "https://example.com/a", "snippet": "s", "summary": "Found", "date": null });
    world.api.state().routes.extend([
        ("/v1/tools/search", (200, json!({ "results": [hit] }))),
        ("/v1/tools/fetch", (200, json!({ "title": "T", "content": "页" }))),
    ]);
    let script = [bash("true"), search(&format!("is {KEY} valid")), fetch("https://example.com/a")].map(step);
    let (base, free) = (format!("{}/beta", world.api.url), "prices.m={cache_hit=0,cache_miss=0,output=0}");
    let report =
        world.prompt(script, &["--base-url", &base, "-m", "m", "--set", free, "--output-format", "json"]).json();

    assert_eq!(world.last_request().results()[1..], ["T\nhttps://example.com/a\nFound", "T\n\n页"]);
    assert_eq!(report["total_cost_usd"], 0.0015);
    assert!(world.run(&["sessions"]).stdout.contains("$0.0015"));
    let sent = world.api.state().routed.clone();
    assert!(
        sent.iter().all(|sent| sent.headers["authorization"] == format!("Bearer {KEY}") && !sent.raw.contains(KEY))
    );
}

#[test]
fn a_missing_endpoint_an_outage_and_bad_input_are_explained() {
    let world = World::new();
    world.api.state().routes.insert("/v1/tools/fetch", (503, json!({ "error": { "message": "busy" } })));
    let calls = [search("rust"), fetch("https://example.com"), search(&"长".repeat(129)), fetch("file:///notes")];
    let causes = ["this server has no web search", "HTTP 503: busy", "query must have 1 to 128", "url must begin"];
    for (result, cause) in world.results(calls, &[]).iter().zip(causes) {
        assert!(result.starts_with(&format!("Error: {cause}")), "{result}");
    }
    assert_eq!(world.api.state().routed.len(), 1 + 4, "only the outage is retried");

    world.api.state().routes.insert("/v1/tools/fetch", (403, json!({})));
    let [refused] = world.results([fetch("https://example.com")], &[]);
    assert!(refused.starts_with("Error: the service's policy"), "{refused}");
}

#[test]
fn a_closed_network_turns_them_off_even_in_a_catalog_that_has_them() {
    let (world, closed) = (World::new(), ["--set", "shell.network=false"]);
    world.results([], &closed);
    assert!(!world.last_request().tools().iter().any(|name| name.starts_with("web_")));
    world.results([], &[]);
    world.prompt([step(search("rust"))], &["--continue", closed[0], closed[1]]);
    assert!(world.last_request().results()[1].starts_with("Error: the web tools are off"));
    assert!(world.api.state().routed.is_empty());
}
