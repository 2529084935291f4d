//! A change of rules: what OpenCode has follows it both ways, and what only we hold waits to be asked.

use std::fs;

use serde_json::json;
use support::{Attachment, Sandbox, Session, Writer, eventually, read};

use super::{assert_no_trace, draw, on_both, our_files, traces};

const NAME: &str = "Falconridge";
const FLAT: &str = "save: {flat: ~/flat}";

fn mask_the_name(sandbox: &Sandbox) {
    sandbox.write_config(&format!("{FLAT}\nredact: {{exact: [{NAME}]}}"));
}

/// It has the name in its title, its file names, a subagent, and an output that takes several pages.
fn talk(opencode: &Writer) -> Session {
    let session = opencode.session(&format!("Plan {NAME}"));
    let files = [
        Attachment::png("plan.png"),
        Attachment::new("plan.svg", "image/svg+xml", format!("<svg>{NAME}</svg>")),
    ];
    session.prompt_with(&format!("{NAME} needs a plan"), &files);
    let mut reply = session.reply();
    reply.shell("cat plan", &format!("{NAME} step\n").repeat(3000));
    reply.start_subagent("Check", &format!("Check {NAME}")).reply().say("Fine.").finish();
    reply.complete_tool("Fine.").finish();
    session
}

fn published(sandbox: &Sandbox) -> Vec<(std::path::PathBuf, Vec<u8>)> {
    let paths = our_files(sandbox).into_iter().filter(|path| path.parent() != Some(&sandbox.data()));
    paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect()
}

#[test]
fn a_new_rule_leaves_no_old_bytes_and_allow_brings_the_text_back() {
    on_both(|sandbox, opencode| {
        sandbox.write_config(FLAT);
        let session = talk(opencode);
        sandbox.sync();
        let before = published(sandbox);

        mask_the_name(sandbox);
        sandbox.sync();
        sandbox.transcript(&session.id).has("[REDACTED:custom] needs a plan");
        assert_no_trace(sandbox, NAME);
        assert_eq!(published(sandbox).len(), before.len());

        sandbox.write_config(FLAT);
        sandbox.sync();
        assert_no_trace(sandbox, NAME);

        sandbox.write_config(&format!("{FLAT}\nredact: {{allow: [{NAME}]}}"));
        sandbox.sync();
        assert!(published(sandbox) == before, "{:#?}", our_files(sandbox));
    });
}

#[test]
fn a_new_rule_reaches_the_name_of_the_projects_folder() {
    let sandbox = Sandbox::new();
    let session = talk(&sandbox.writer("2.2.5").in_directory(&sandbox.path(NAME)));
    sandbox.sync();
    mask_the_name(&sandbox);
    sandbox.sync();
    sandbox.transcript(&session.id).has("needs a plan");
    assert_no_trace(&sandbox, NAME);
    assert!(!sandbox.global_dir().join(NAME).exists());
}

#[test]
fn a_new_rule_reaches_a_folder_that_is_no_longer_saved_to() {
    let sandbox = Sandbox::new();
    sandbox.write_config(FLAT);
    talk(&sandbox.writer("2.2.5"));
    sandbox.sync();
    sandbox.write_config(&format!("save: {{local: false}}\nredact: {{exact: [{NAME}]}}"));
    sandbox.sync();
    assert_no_trace(&sandbox, NAME);
}

#[test]
fn the_daemon_follows_an_edited_config_and_empties_its_log() {
    let sandbox = Sandbox::new();
    sandbox.write_config(FLAT);
    let session = talk(&sandbox.writer("1.19.5"));
    let _daemon = sandbox.watch();
    sandbox.wait_for_text(&session.id, NAME);
    mask_the_name(&sandbox);
    sandbox.wait_for_text(&session.id, "[REDACTED:custom] needs a plan");
    eventually(|| traces(&sandbox, NAME).is_empty());
}

#[test]
fn each_form_of_allow_brings_back_a_false_alarm() {
    for allow in ["sesame2x9", "{name: DOOR_PASSWORD}", "{kind: password}", "{pattern: '^sesame'}"] {
        let sandbox = Sandbox::new();
        let session = sandbox.writer("2.2.5").session("Door");
        session.turn("DOOR_PASSWORD=sesame2x9 API_TOKEN=otter-99-dances", "I say sesame2x9.");
        sandbox.sync();
        sandbox.transcript(&session.id).lacks("sesame2x9");
        sandbox.write_config(&format!("redact: {{allow: [{allow}]}}"));
        sandbox.sync();
        sandbox
            .transcript(&session.id)
            .has("DOOR_PASSWORD=sesame2x9 API_TOKEN=[REDACTED:token]")
            .has("I say sesame2x9.");
    }
}

#[test]
fn a_careless_pattern_does_not_touch_what_only_we_hold() {
    on_both(|sandbox, opencode| {
        let (deleted, live) = (talk(opencode), opencode.session("Live"));
        live.turn("The undone words", "Yes.");
        sandbox.sync();
        deleted.delete();
        live.undo();
        live.turn("The standing words", "Yes.");
        sandbox.sync();
        let before = sandbox.transcripts();

        sandbox.write_config("redact: {patterns: ['\\bwords|plan\\b']}");
        sandbox.sync();
        sandbox.transcript(&live.id).has("The undone words").has("The standing [REDACTED:custom]");
        assert!(before.contains(&sandbox.transcript(&deleted.id)));

        sandbox.write_config("redact: {allow: [{kind: custom}]}");
        sandbox.sync();
        assert_eq!(sandbox.transcripts(), before);
    });
}

#[test]
fn scrub_shows_counts_asks_and_only_then_rewrites() {
    on_both(|sandbox, opencode| {
        sandbox.write_config(FLAT);
        let session = talk(opencode);
        sandbox.sync();
        session.delete();
        sandbox.sync();
        mask_the_name(sandbox);
        let waiting = sandbox.run(&["secrets", "--json"]).success().json()["unscrubbed"].as_u64().unwrap();
        assert!(waiting > 3000);
        sandbox.run(&["secrets"]).success().stdout_has("secrets --scrub");
        sandbox.run(&["status"]).stdout_has("secrets --scrub");

        sandbox.run(&["secrets", "--scrub"]).exits(2).stderr_has("--yes");
        let refused = sandbox.run_with_input(&["secrets", "--scrub"], "n\n").exits(1).lacks(NAME);
        refused
            .stderr_has("3,0")
            .stderr_has("  custom")
            .stderr_has(&session.id)
            .stderr_has("Nothing was changed");
        assert!(read(sandbox.transcript(&session.id).path).contains(NAME));

        let done = sandbox.run_with_input(&["secrets", "--scrub", "--json"], "y\n").success().json();
        assert_eq!(done, json!({"scrubbed": waiting, "conversations": 1, "unscrubbed": 0, "problems": []}));
        sandbox.transcript(&session.id).has("[REDACTED:custom] needs a plan");
        assert_no_trace(sandbox, NAME);
        sandbox.run(&["secrets", "--scrub"]).success().stdout_has("Nothing to scrub");
    });
}

#[test]
fn scrub_keeps_to_the_conversations_named() {
    let sandbox = Sandbox::new();
    let opencode = sandbox.writer("2.2.5");
    let [named, other] = [(); 2].map(|()| talk(&opencode));
    opencode.session("Stays").turn("Hello", "Hello.");
    sandbox.sync();
    named.delete();
    other.delete();
    mask_the_name(&sandbox);
    sandbox.run(&["secrets", "--scrub", "--yes", &named.id]).success().stdout_has("in 1 conversation.");
    sandbox.transcript(&named.id).lacks(NAME);
    sandbox.transcript(&other.id).has(NAME);
}

#[test]
fn a_bad_pattern_is_an_error_that_names_it_and_nothing_is_saved() {
    let sandbox = Sandbox::new();
    talk(&sandbox.writer("2.2.5"));
    for (pattern, cause) in
        [("(open", "unclosed"), ("(?<=key=)\\w+", "look-around"), ("\\d*", "empty string")]
    {
        sandbox.write_config(&format!("redact:\n  exact: [{NAME}]\n  patterns:\n    - '{pattern}'\n"));
        for command in ["sync", "watch", "secrets", "redact"] {
            let refused = sandbox.run_with_input(&[command], NAME).exits(2).lacks(NAME);
            refused.stderr_has(pattern).stderr_has(cause).stderr_has("line 4").stderr_has("config.yaml");
        }
    }
    assert_eq!(our_files(&sandbox), [] as [std::path::PathBuf; 0]);
}

#[test]
fn a_replacement_may_use_pythons_groups() {
    let sandbox = Sandbox::new();
    let session = sandbox.writer("2.2.5").session("Mail");
    session.turn("Write to alice@corp.example", "Done.");
    sandbox.write_config(r"redact: {patterns: [['(\w)\w*@(corp)\.example', '\1 at \2']]}");
    sandbox.sync();
    session.turn("Again", "Done.");
    sandbox.sync();
    sandbox.transcript(&session.id).has("Write to a at corp\n");
}

#[test]
fn a_project_that_was_away_is_masked_when_it_is_back() {
    let sandbox = Sandbox::new();
    let (mounted, away) = (sandbox.path("disk"), sandbox.path("away"));
    fs::create_dir(&mounted).unwrap();
    talk(&sandbox.writer("2.2.5").in_directory(&mounted));
    sandbox.run(&["sync", "--local"]).success();
    let files = support::files_under(&mounted).len();
    fs::rename(&mounted, &away).unwrap();
    mask_the_name(&sandbox);
    sandbox.sync();
    sandbox.sync().stdout_has("Nothing new");
    assert_no_trace(&sandbox, NAME);

    fs::rename(&away, &mounted).unwrap();
    sandbox.sync();
    support::transcripts_in(mounted.join(".conversations"))[0].has("[REDACTED:custom] needs a plan");
    assert_eq!(support::files_with(&mounted, NAME), [] as [std::path::PathBuf; 0]);
    assert_eq!(support::files_under(&mounted).len(), files);
}

#[test]
fn a_folder_that_moves_as_a_rule_is_added_keeps_no_old_file() {
    let sandbox = Sandbox::new();
    talk(&sandbox.writer("2.2.5"));
    sandbox.sync();
    fs::rename(sandbox.global_dir(), sandbox.data().join("moved")).unwrap();
    let moved = json!(sandbox.data().join("moved"));
    sandbox.write_config(&format!("save: {{global: {moved}}}\nredact: {{exact: [{NAME}]}}"));
    sandbox.sync().stdout_has("1 transcript in");
    assert_no_trace(&sandbox, NAME);
}

#[test]
fn an_export_follows_a_new_rule_in_text_that_only_we_hold() {
    let sandbox = Sandbox::new();
    let session = talk(&sandbox.writer("2.2.5"));
    sandbox.sync();
    let id = session.id.clone();
    session.delete();
    sandbox.sync();
    mask_the_name(&sandbox);
    let site = sandbox.path("site");
    sandbox.run(&["export", "--out", site.to_str().unwrap()]).success();
    assert!(read(site.join("data/sessions.json")).contains("[REDACTED:custom] needs a plan"));
    assert_eq!(support::files_with(&site, NAME), [] as [std::path::PathBuf; 0]);
    sandbox.transcript(&id).has(NAME);
}

#[test]
fn a_bare_repeat_of_a_new_match_is_in_no_answer_and_is_scrubbed() {
    let (sandbox, password) = (Sandbox::new(), draw("%a{20}", 0));
    sandbox.write_config("redact: {builtin: false}");
    let session = sandbox.writer("2.2.5").session(&format!("About {password}"));
    session.turn(&format!("{password} fails"), "Where is it set?");
    session.turn(&format!("DB_PASSWORD={password}"), &format!("Trying {password}"));
    sandbox.sync();
    session.delete();
    sandbox.sync();
    sandbox.write_config("");

    let shown = &password[..12];
    for command in
        [&["list", "--all"][..], &["show", &session.id], &["show", "-t", &session.id], &["search", "Trying"]]
    {
        sandbox
            .run(command)
            .success()
            .stdout_has("[REDACTED:password]")
            .lacks(shown)
            .lacks(&shown.to_lowercase());
    }
    sandbox.run(&["search", &password]).stderr_has("No match");
    sandbox.run(&["export", "--out", "site"]).success();
    assert_eq!(support::files_with(sandbox.project().join("site"), shown), [] as [std::path::PathBuf; 0]);
    sandbox.run(&["secrets", "--scrub", "--yes"]).success();
    assert_no_trace(&sandbox, &password);
}

#[test]
fn a_scrub_masks_for_good_the_repeats_of_what_an_undone_turn_gave_away() {
    let (sandbox, password) = (Sandbox::new(), draw("%a{20}", 0));
    sandbox.write_config("redact: {builtin: false}");
    let session = sandbox.writer("2.2.5").session("Login");
    session.turn("It fails", &format!("Trying {password}"));
    session.turn(&format!("DB_PASSWORD={password}"), "Noted.");
    sandbox.sync();
    session.undo();
    session.commit_undo();
    sandbox.write_config("");
    sandbox.run(&["secrets", "--scrub", "--yes"]).success().stdout_has("Masked 2 places");
    session.turn("And now?", "It works.");
    sandbox.sync();
    sandbox.run(&["verify"]).success();
    assert_no_trace(&sandbox, &password);
}

#[test]
fn reading_follows_the_config_of_a_running_daemon() {
    let sandbox = Sandbox::new();
    let session = talk(&sandbox.writer("2.2.5"));
    sandbox.sync();
    session.delete();
    sandbox.sync();
    support::write(sandbox.project().join("own.yaml"), format!("redact: {{exact: [{NAME}]}}"));
    let daemon = sandbox.spawn(&["watch", "--config", "own.yaml"]);
    daemon.wait_for_log("caught up");
    sandbox.run(&["show", "-t", &session.id]).success().stdout_has("[REDACTED:custom] needs").lacks(NAME);
}
