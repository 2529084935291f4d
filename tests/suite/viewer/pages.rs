//! What a browser is sent. `tests/e2e/viewer` has what it does with it.

use support::{Attachment, secret};

use super::*;

const MARKUP: &str = "<img src=x onerror=alert(1)>\"'";

fn follows_a_running_conversation(release: &str, sandbox: &Sandbox) {
    let session = sandbox.writer(release).session("Fix the cart");
    let (server, page) = (Server::start(sandbox, &[]), format!("/conversations/{}", session.id));
    session.prompt("Why is the total wrong?");
    let mut reply = session.reply();
    reply.say("Let me look.\n");
    server.wait_for_text(&page, "Let me look.").has("badge working");
    reply.say("It skips the quantity.").finish();
    server.wait_for_text(&page, "It skips the quantity.");
    eventually(|| !server.get(&page).text().contains("badge working"));
}

#[test]
fn a_running_conversation_is_followed_with_no_daemon() {
    follows_a_running_conversation(V1, &Sandbox::new());
    follows_a_running_conversation(V2, &Sandbox::new());
}

#[test]
fn a_running_conversation_is_followed_beside_the_daemon() {
    let sandbox = Sandbox::new();
    let _daemon = sandbox.watch();
    follows_a_running_conversation(V2, &sandbox);
}

#[test]
fn what_the_viewer_saves_follows_an_edited_config() {
    let sandbox = Sandbox::new();
    let session = sandbox.writer(V2).session("Plans");
    session.turn("What is Project Bluebird?", "A plan.");
    let (server, page) = (Server::start(&sandbox, &[]), format!("/conversations/{}", session.id));
    server.wait_for_text(&page, "Project Bluebird");
    sandbox.write_config("redact: {exact: [Project Bluebird]}");
    server.wait_for_text(&page, "[REDACTED").lacks("Bluebird");
}

#[test]
fn only_what_has_changed_is_sent_again() {
    let sandbox = Sandbox::new();
    let writer = sandbox.writer(V2);
    let (session, other) = (writer.session("Fix the cart"), writer.session("Another"));
    session.turn("Why?", "Because.");
    sandbox.sync();
    let (server, page) = (Server::start(&sandbox, &[]), format!("/conversations/{}", session.id));
    let first = server.get(&page);
    let [list, main] =
        ["conversation-list", "main"].map(|id| first.between(&format!("id=\"{id}\" data-stamp=\""), "\""));
    let again = || server.get_with(&page, &[&format!("X-Stamps: {list} {main}")]);
    assert_eq!(again().status, 204);
    other.turn("And?", "So.");
    wait_for(|| Some(again()).filter(|answer| answer.status == 200)).has("Another").lacks("Because.");
}

#[test]
fn subagents_nest_and_have_pages_of_their_own() {
    let sandbox = Sandbox::new();
    let session = sandbox.writer(V2).session("Fix the cart");
    session.prompt("Why?");
    let mut reply = session.reply();
    let child = reply.start_subagent("Check prices", "List the prices");
    child.reply().say("All five are right.").finish();
    reply.complete_tool("Done.").next_step().say("It skips the quantity.").finish();
    sandbox.sync();
    let page = Server::start(&sandbox, &[]).get(&format!("/conversations/{}", child.id));
    page.has("All five are right.").has("Fix the cart</a> ›").lacks("It skips the quantity.");
    assert!(page.between(&format!("<li data-key=\"{}\">", session.id), "</li>").contains(&child.id));
}

#[test]
fn search_leads_to_the_turn_and_a_forgotten_conversation_is_gone() {
    let sandbox = Sandbox::new();
    let writer = sandbox.writer(V2);
    let session = writer.session("Fix the cart");
    session.turn("Why?", "It skips the Quantity of <b>each</b> line.");
    writer.session("Another").turn("And?", "So.");
    sandbox.sync();
    let (server, page) = (Server::start(&sandbox, &[]), format!("/conversations/{}", session.id));
    let found = server.get("/search?q=quantity");
    found.has("<mark>Quantity</mark> of &lt;b&gt;").has(&format!("{page}?q=quantity#at-"));
    assert!(!found.between("id=\"results\"", "</main>").contains("Another"));
    server.get("/search?q=cart").has("id=\"results\"");
    server.get("/search?q=%28nowhere").has("Nothing matches");

    sandbox.run(&["forget", "--yes", &session.id]).success();
    assert_eq!(server.get(&page).lacks("Fix the cart").status, 404);
}

#[test]
fn attachments_are_served_so_that_they_cannot_run() {
    let sandbox = Sandbox::new();
    let session = sandbox.writer(V1).session("Look");
    let picture = Attachment::png("shot.png");
    session.prompt_with("Look", std::slice::from_ref(&picture));
    session.reply().say("I see.").finish();
    sandbox.sync();
    let server = Server::start(&sandbox, &[]);
    let page = server.get(&format!("/conversations/{}", session.id));
    let address = page.between("<img src=\"", "\"");
    let served = server.get(address);
    assert_eq!((served.header("content-type"), &served.body), (Some("image/png"), &picture.bytes));
    assert!(served.header("content-security-policy").unwrap().contains("sandbox"));
    let as_page = server.get(&address.replace(".png", ".html"));
    assert_eq!(as_page.header("content-disposition"), Some("attachment"));
    for file in ["0.png", "nothing"] {
        assert_eq!(server.get(&format!("/conversations/{}/files/{file}", session.id)).status, 404);
    }
}

#[test]
fn a_request_is_taken_apart_and_its_secrets_are_masked_on_every_tab() {
    let sandbox = Sandbox::new();
    let token = secret("ghp_%a{36}");
    let mut capture = exchange(&format!("Push with {token}"));
    capture["body"]["system"] =
        "You are an agent.\n<env>\n  linux\n</env>\nInstructions from: /shop/AGENTS.md\nBe brief.".into();
    capture["body"]["tools"] =
        json!([{"name": "read", "description": format!("Reads as {token}"), "input_schema": {}}]);
    wiretap(&sandbox, "ses_a", FIRST, capture);
    write_prices(&sandbox);
    let server = Server::start(&sandbox, &[]);
    let tab = |name| server.get(&format!("/conversations/ses_a/requests/{FIRST}?tab={name}"));
    tab("").has("<b>&lt;env&gt;</b>").has("<b>AGENTS.md</b>").has("An answer").has("$5.10");
    tab("tools").has("<b>read</b>");
    for name in ["", "tools", "raw"] {
        tab(name).has("[REDACTED:github-token]").lacks(&token);
    }
}

#[test]
fn a_refused_request_shows_the_providers_reason_and_leaves_the_total_exact() {
    let sandbox = Sandbox::new();
    let mut refused = exchange("Hi");
    let raw = json!({"text": json!({"error": {"message": "Overloaded"}}).to_string()});
    refused["response"] = json!({"status": 529, "state": "error", "error": "HTTP 529", "raw": raw});
    wiretap(&sandbox, "ses_a", FIRST, exchange("Hi"));
    wiretap(&sandbox, "ses_a", SECOND, refused);
    write_prices(&sandbox);
    let page = Server::start(&sandbox, &[]).get("/conversations/ses_a/requests");
    page.has("Failed (HTTP 529): Overloaded").has("<b>$5.10</b>").lacks("cost unknown");
}

#[test]
fn an_unknown_price_is_never_zero_and_a_corrupt_capture_is_explained() {
    let sandbox = Sandbox::new();
    let mut unlisted = exchange("Hi");
    unlisted["body"]["model"] = "unlisted".into();
    wiretap(&sandbox, "ses_a", FIRST, unlisted);
    wiretap(&sandbox, "ses_a", SECOND, "{\"body\": [");
    write_prices(&sandbox);
    let server = Server::start(&sandbox, &[]);
    server.wait_for_sweep();
    server.get(&format!("/conversations/ses_a/requests/{FIRST}")).has("no price listed").lacks("$0");
    server
        .get(&format!("/conversations/ses_a/requests/{SECOND}"))
        .has("is not a valid capture")
        .has("unlisted");
    server.get("/").has("cost unknown").lacks("$0");
}

#[test]
fn text_stays_text_on_every_page() {
    let sandbox = Sandbox::new();
    let session = sandbox.writer(V2).session(MARKUP);
    session.turn(MARKUP, MARKUP);
    sandbox.sync();
    let call = json!({"type": "tool_use", "id": MARKUP, "name": MARKUP, "input": {MARKUP: MARKUP}});
    let picture = json!({"type": "image", "source": {"media_type": "image/png", "data": MARKUP}});
    let capture = json!({"timestamp": MARKUP, "url": MARKUP, "opencode": {"purpose": MARKUP},
        "body": {"model": MARKUP, MARKUP: MARKUP, "system": format!("Instructions from: {MARKUP}"),
            "tools": [{"name": MARKUP, "description": MARKUP}], "messages": [{"role": MARKUP, "content": [call, picture]}]},
        "response": {"state": "error", "error": MARKUP, "headers": {MARKUP: MARKUP}, "raw": {"encoding": MARKUP, "text": MARKUP}}});
    wiretap(&sandbox, &session.id, FIRST, capture);
    let server = Server::start(&sandbox, &[]);
    let (page, typed) =
        (format!("/conversations/{}", session.id), "%3Cimg%20src%3Dx%20onerror%3Dalert(1)%3E%22");
    let below =
        ["", "/requests", "/requests?tab=tools", "/requests?tab=raw", &format!("/requests?tab={typed}")];
    for path in below
        .map(|rest| format!("{page}{rest}"))
        .into_iter()
        .chain(["/".into(), format!("/search?q={typed}")])
    {
        server.get(&path).has("&lt;img src=x").lacks("<img src=x");
    }
}

#[test]
fn a_deeply_nested_formula_or_diagram_does_not_end_the_viewer() {
    let sandbox = Sandbox::new();
    let session = sandbox.writer(V2).session("Deep");
    let formulas = [10, 1000].map(|depth| format!("$${}a{}$$", r"\sqrt{".repeat(depth), "}".repeat(depth)));
    let groups: String = (0..500).map(|group| format!("subgraph s{group}\n")).collect();
    let diagram = format!("```mermaid\nflowchart TD\n{groups}A --> B\n{}```", "end\n".repeat(500));
    session.turn(&diagram, &formulas.join("\n\n"));
    Server::start(&sandbox, &[]).wait_for_text(&format!("/conversations/{}", session.id), "<msqrt>");
}

#[test]
fn no_title_repeats_a_secret_that_only_added_rules_find() {
    let (sandbox, password) = (Sandbox::new(), support::secret("%a{20}"));
    sandbox.write_config("redact: {builtin: false}");
    write(sandbox.project().join("strict.yaml"), "redact: {exact: [Falconridge]}");
    let session = sandbox.writer("2.2.5").session(&format!("About {password}"));
    session.turn(&format!("DB_PASSWORD={password}"), "Noted.");
    let subagent = session.child(&format!("Try {password}"));
    subagent.turn("Log in", "Done.");
    sandbox.sync();
    let home = Server::start(&sandbox, &["--config", "strict.yaml"]).get("/");
    let page = String::from_utf8(home.body).unwrap();
    assert!(page.contains("Try [REDACTED:password]") && !page.contains(&password), "{page}");
}

#[test]
fn a_rule_that_is_added_meanwhile_masks_a_title_that_only_the_archive_has() {
    let sandbox = Sandbox::new();
    let session = sandbox.writer(V2).session("About Bluebird");
    session.turn("What is it?", "A plan.");
    sandbox.sync();
    session.delete();
    let server = Server::start(&sandbox, &[]);
    server.wait_for_text("/", "About Bluebird");
    sandbox.write_config("redact: {exact: [Bluebird]}");
    server.wait_for_text("/", "About [REDACTED").lacks("Bluebird");
    server.wait_for_text("/search?q=plan", "1 conversation with").lacks("Bluebird");
}

#[test]
fn nothing_is_saved_by_the_defaults_when_the_config_goes_missing() {
    let sandbox = Sandbox::new();
    sandbox.write_config("redact: {exact: [Bluebird]}");
    let session = sandbox.writer(V2).session("Plans");
    session.turn("What is it?", "A plan.");
    let server = Server::start(&sandbox, &[]);
    sandbox.wait_for_text(&session.id, "A plan.");
    std::fs::rename(sandbox.config_path(), sandbox.path("aside")).unwrap();
    server.wait_for_text("/", "is gone");
    session.turn("And Bluebird?", "Another.");
    std::fs::rename(sandbox.path("aside"), sandbox.config_path()).unwrap();
    sandbox.wait_for_text(&session.id, "Another.").lacks("Bluebird");
}

#[test]
fn the_list_follows_an_edited_config_and_outlasts_a_broken_one() {
    let (sandbox, added) = (Sandbox::new(), "added.yaml");
    write(sandbox.project().join(added), "{}");
    sandbox.writer(V2).session("About Bluebird").turn("What is it?", "A plan.");
    let server = Server::start(&sandbox, &["--config", added]);
    server.wait_for_text("/", "About Bluebird");
    write(sandbox.project().join(added), "redact: {exact: [Bluebird]}");
    assert!(server.get("/search?q=Bluebird").lacks("About Bluebird").text().contains("Nothing matches"));
    write(sandbox.project().join(added), "redcat: {}");
    let home = server.get("/");
    assert!(home.text().contains("redcat") && home.text().contains("About [REDACTED"), "{}", home.text());
}
