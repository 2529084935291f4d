//! Ports, missing folders, and stopping.

use std::net::TcpListener;

use super::*;

#[test]
fn a_port_comes_from_the_flag_then_from_each_variable_and_a_taken_one_is_named() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port().to_string();
    let mut sandbox = Sandbox::new();
    let refusal = format!("port {port} is already in use");
    sandbox.run(&["serve", "-p", &port]).exits(2).stderr_has(&refusal).stderr_has("--port");
    sandbox.set_env("API_PORT", &port).run(&["serve"]).exits(2).stderr_has(&refusal);
    assert_eq!(Server::of(sandbox.set_env("PORT", "0").spawn(&["serve"])).get("/").status, 200);
    sandbox.set_env("PORT", "http").run(&["serve"]).exits(2).stderr_has("PORT is `http`");
    assert_eq!(Server::start(&sandbox, &[]).get("/").status, 200);
}

#[test]
fn what_is_missing_is_named_and_the_rest_works() {
    let sandbox = Sandbox::new();
    sandbox.writer(V2).session("Fix the cart").turn("Why?", "Because.");
    let server = Server::start(&sandbox, &["--log-dir", "later", "--models", "none.json"]);
    server.process.wait_for_log("cannot read the folder of captures");
    server.wait_for_text("/", "cannot read the prices in");
    server.wait_for_text("/", "Fix the cart").has("cannot read the folder of captures");
    assert_eq!(server.get("/api/sessions").has("--log-dir").status, 500);

    write(sandbox.project().join("later/ses_a").join(FIRST), exchange("Hi").to_string());
    assert_eq!(server.get("/api/sessions").json()[0]["id"], "ses_a");
    server.get("/").lacks("cannot read the folder of captures");
}

#[test]
fn a_new_user_is_told_what_to_do_and_sees_the_first_conversation_arrive() {
    let sandbox = Sandbox::new();
    let server = Server::start(&sandbox, &[]);
    server.get("/").has("No conversations yet");
    assert_eq!(server.get("/api/sessions").json(), json!([]));
    let session = sandbox.writer(V2).session("Fix the cart");
    session.turn("Why?", "Because.");
    server.wait_for_text("/", "Fix the cart");
    server.wait_for_text(&format!("/conversations/{}/requests", session.id), "capture install");
}

#[cfg(unix)]
#[test]
fn another_database_is_shown_and_leaves_nothing_behind() {
    let mut sandbox = Sandbox::new();
    let (copy, temporary) = (sandbox.path("copy.db"), sandbox.path("tmp"));
    std::fs::create_dir(&temporary).unwrap();
    sandbox.set_env("TMPDIR", &temporary);
    let session = support::Writer::open(&copy, V1, &sandbox.project()).session("Elsewhere");
    session.turn("Why?", "Because.");
    let mut server = Server::start(&sandbox, &["--db", copy.to_str().unwrap()]);
    server.wait_for_text(&format!("/conversations/{}", session.id), "Because.");
    server.process.signal("INT");
    assert_eq!(server.process.wait(), Some(0));
    assert_eq!(support::files_under(temporary), [] as [PathBuf; 0]);
    assert!(sandbox.transcripts().is_empty() && sandbox.local_transcripts().is_empty());
}

#[test]
fn old_captures_are_removed_by_the_main_config_alone() {
    let sandbox = Sandbox::new();
    let [old, pruned] = ["ses_old/2020-01-01T00-00-00-000Z_0000.json", ".pruned"]
        .map(|it| sandbox.data().join("captures").join(it));
    write(&old, exchange("Long ago").to_string());
    write(sandbox.project().join("shape.yaml"), "capture: {keep_days: 0}");
    let _server = Server::start(&sandbox, &["--config", "shape.yaml"]);
    support::eventually(|| pruned.exists() && !old.exists());
}
