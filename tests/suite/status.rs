//! `status` tells the truth, and each problem comes with its remedy.

use std::fs;

use serde_json::{Value, json};
use support::{Daemon, Sandbox, eventually, files_under, run, secret, wait_for, write};

fn status(sandbox: &Sandbox) -> Value {
    let output = sandbox.run(&["status", "--json"]);
    let status = output.json();
    output.exits(if status["healthy"] == true { 0 } else { 1 });
    status
}

#[track_caller]
fn wait_until_caught_up(sandbox: &Sandbox) -> Value {
    wait_for(|| Some(status(sandbox)).filter(|it| it["healthy"] == true && it["saving"]["backlog"] == 0))
}

/// One conversation, whose id is returned, and a daemon that has saved it.
fn watched(sandbox: &Sandbox) -> (Daemon, String) {
    let session = sandbox.writer("2.2.5").session("Fix the cart");
    session.turn("Why is the total wrong?", "It skips the quantity.");
    let daemon = sandbox.watch();
    wait_until_caught_up(sandbox);
    (daemon, session.id.clone())
}

/// Waits until exactly one problem says `what`, and returns it.
#[track_caller]
fn problem(sandbox: &Sandbox, what: &str) -> Value {
    wait_for(|| {
        let status = status(sandbox);
        let mut problems = status["problems"].as_array().unwrap().clone();
        problems.retain(|problem| problem["what"].as_str().unwrap().contains(what));
        assert!(problems.len() <= 1, "{status:#}");
        problems.pop()
    })
}

#[track_caller]
fn assert_remedy(problem: &Value, severity: &str, remedy: &str) {
    assert!(
        problem["severity"] == severity && problem["remedy"].as_str().unwrap().contains(remedy),
        "{problem:#}"
    );
}

#[test]
fn a_fresh_machine_gets_the_next_step_and_no_file() {
    let sandbox = Sandbox::new();
    let bare = sandbox
        .run(&[])
        .exits(1)
        .stdout_has("not being saved")
        .stdout_has("opencode-autosave service install");
    assert_eq!(bare.stdout, sandbox.run(&["status"]).exits(1).stdout_has("Run OpenCode once").stdout);
    assert_eq!(fs::read_dir(sandbox.home()).unwrap().count(), 1, "only the project is there");
}

#[test]
fn a_reader_that_has_left_does_not_make_it_healthy() {
    let sandbox = Sandbox::new();
    for args in [&["status"][..], &["status", "--json"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(sandbox.command(args).stdout(writer).status().unwrap().code(), Some(1), "{args:?}");
    }
}

#[test]
fn before_the_first_run_everything_is_backlog() {
    let sandbox = Sandbox::new();
    let session = sandbox.writer("1.19.5").session("Audit");
    session.turn("Audit the shop", "Dispatching.");
    session.child("Prices").turn("Check prices", "Fine.");
    let saving = &status(&sandbox)["saving"];
    assert_eq!(saving["sources"], json!([{"path": sandbox.db_path(), "kind": "v1", "sessions": 2}]));
    assert_eq!((&saving["backlog"], &saving["last_save"]), (&json!(1), &Value::Null));
    assert!(!sandbox.data().exists());

    sandbox.sync();
    let status = status(&sandbox);
    assert_eq!((&status["healthy"], &status["saving"]["backlog"]), (&json!(false), &json!(0)));
}

#[test]
fn a_daemon_is_healthy_until_it_is_killed() {
    let sandbox = Sandbox::new();
    let (mut daemon, id) = watched(&sandbox);
    let alive = status(&sandbox);
    assert_eq!(alive["daemon"]["pid"], daemon.pid());
    assert_eq!(alive["problems"], json!([]));
    assert_eq!(alive["saving"]["last_save"]["id"], id);
    assert_eq!(alive["saving"]["archive"]["conversations"], 1);
    let folders = json!({"global": sandbox.global_dir(), "local": ".conversations", "flat": null});
    assert_eq!(alive["saving"]["destinations"], folders);
    let text = sandbox.run(&["status"]).success().stdout_has("Conversations are being saved.");
    text.stdout_has("(OpenCode 2, 1 session)")
        .stdout_has(".conversations in each project")
        .stdout_has("Fix the cart");

    daemon.kill();
    sandbox.writer("2.2.5").resume(&id).turn("Anyone there?", "No.");
    let dead = status(&sandbox);
    assert_eq!(dead["daemon"], json!({"state": "stopped", "pid": null, "version": null, "started_at": null}));
    assert_eq!((&dead["healthy"], &dead["saving"]["backlog"]), (&json!(false), &json!(1)));
}

#[cfg(unix)]
#[test]
fn a_daemon_that_hangs_is_unhealthy() {
    let sandbox = Sandbox::new();
    let (daemon, _) = watched(&sandbox);
    daemon.signal("STOP");
    sandbox.run(&["status"]).exits(1).stdout_has("not being saved").stdout_has("has not answered");
    daemon.signal("CONT");
    wait_until_caught_up(&sandbox);
}

#[test]
fn a_daemon_that_waits_for_opencode_is_healthy() {
    let sandbox = Sandbox::new();
    let _daemon = sandbox.watch();
    wait_until_caught_up(&sandbox);
    sandbox.run(&["status"]).success().stdout_has("Waiting for OpenCode");
}

#[test]
fn the_daemons_settings_count_and_not_the_shells() {
    let sandbox = Sandbox::new();
    let (config, elsewhere) = (sandbox.path("other.yaml"), sandbox.path("elsewhere"));
    write(&config, "save: {local: false, reasoning: false}");
    sandbox.writer("2.2.5").session("Elsewhere").turn("Where?", "There.");
    let mut watch = sandbox.command(&["watch", "--config", "../other.yaml"]);
    let _daemon = Daemon::spawn(watch.env("OPENCODE_AUTOSAVE_GLOBAL_DIR", &elsewhere));
    let status = wait_until_caught_up(&sandbox);
    assert_eq!(status["saving"]["destinations"], json!({"global": elsewhere, "local": null, "flat": null}));
    assert!(status["config"]["path"].as_str().unwrap().ends_with("other.yaml"));

    let unwatched = sandbox.path("work.db");
    support::Writer::open(&unwatched, "2.2.5", &sandbox.project()).session("Work").turn("Seen?", "No.");
    run(sandbox.command(&["status"]).env("OPENCODE_DB", &unwatched)).exits(1).stdout_has("does not watch");
}

#[test]
fn a_wrong_config_is_shown_with_or_without_a_daemon() {
    let sandbox = Sandbox::new();
    let (mut daemon, _) = watched(&sandbox);
    sandbox.write_config("save:\n  lokal: false\n");
    eventually(|| problem(&sandbox, "lokal")["remedy"].as_str().unwrap().contains("keeps to the config"));
    daemon.kill();
    assert_remedy(&problem(&sandbox, "lokal"), "failure", "Nothing is saved");
    sandbox.run(&["status"]).exits(1).stdout_has("line 2");
    sandbox.run(&["status", "--config", "absent.yaml"]).exits(1).stdout_has("not found").lacks("defaults");
}

#[test]
fn a_database_that_shrinks_or_vanishes_is_an_alarm() {
    let sandbox = Sandbox::new();
    sandbox.writer("2.2.5").session("Soon gone").turn("Hello", "Hi.");
    sandbox.sync();
    files_under(sandbox.opencode_data()).iter().for_each(|file| fs::remove_file(file).unwrap());
    assert_remedy(&problem(&sandbox, "has vanished"), "alarm", "restore");
    drop(sandbox.writer("2.2.5"));
    assert_remedy(&problem(&sandbox, "has shrunk"), "alarm", "restore");
    let _daemon = sandbox.watch();
    eventually(|| status(&sandbox)["daemon"]["state"] == "running");
    sandbox.run(&["status"]).exits(1).stdout_has("needs a look");
}

#[test]
fn an_unknown_schema_is_a_failure() {
    let sandbox = Sandbox::new();
    fs::create_dir_all(sandbox.opencode_data()).unwrap();
    sandbox.db().execute_batch("CREATE TABLE session_v9 (id); INSERT INTO session_v9 VALUES (1)").unwrap();
    assert_remedy(&problem(&sandbox, "session_v9"), "failure", "upgrade opencode-autosave");
}

#[test]
fn an_unwritable_folder_is_told_once_before_and_after_a_save_fails() {
    let sandbox = Sandbox::new();
    write(sandbox.path("notes"), "a file in the way");
    sandbox.write_config("save: {global: ~/notes/opencode}");
    assert_remedy(&problem(&sandbox, "cannot write transcripts"), "failure", "save.global");
    sandbox.writer("2.2.5").session("Blocked").turn("Hello", "Hi.");
    sandbox.run(&["sync"]).exits(1);
    assert_remedy(&problem(&sandbox, "cannot write transcripts"), "failure", "The archive has");

    fs::remove_file(sandbox.path("notes")).unwrap();
    let _daemon = sandbox.watch();
    wait_until_caught_up(&sandbox);
}

#[test]
fn a_conversation_with_a_bad_row_is_named() {
    let sandbox = Sandbox::new();
    let session = sandbox.writer("1.19.5").session("Torn");
    session.turn("Hello", "Hi.");
    sandbox.db().execute("UPDATE part SET data = '{torn' WHERE data LIKE '%Hi.%'", []).unwrap();
    sandbox.run(&["sync"]);
    assert_eq!(problem(&sandbox, "not valid JSON")["subject"], session.id);
}

#[test]
fn a_damaged_archive_is_shown_and_left_alone() {
    let sandbox = Sandbox::new();
    let (archive, rubbish) = (sandbox.data().join("archive.db"), "not a database ".repeat(100));
    write(&archive, &rubbish);
    assert_remedy(&problem(&sandbox, "archive.db"), "failure", "backup");
    assert_eq!(support::read(archive), rubbish);
}

#[test]
fn what_was_stored_before_it_was_excluded_points_to_forget() {
    let sandbox = Sandbox::new();
    let (_daemon, id) = watched(&sandbox);
    sandbox.write_config("save: {exclude: [shop]}");
    assert_remedy(&problem(&sandbox, "excluded"), "notice", &format!("forget {id}"));
    assert_eq!(status(&sandbox)["saving"]["stored_but_excluded"], json!([id]));
    sandbox.run(&["forget", &id, "--yes"]).success();
    assert_eq!(wait_until_caught_up(&sandbox)["problems"], json!([]));
}

#[test]
fn a_new_rule_that_matches_text_only_we_hold_points_to_scrub() {
    let sandbox = Sandbox::new();
    let session = sandbox.writer("2.2.5").session("Plans");
    session.turn("What is it called?", "Project Nightjar.");
    sandbox.sync();
    session.delete();
    sandbox.sync();
    sandbox.write_config("redact: {exact: [[Nightjar, CODENAME]]}");
    sandbox.sync();
    assert_remedy(&problem(&sandbox, "match 1 place"), "alarm", "secrets --scrub");
    assert_eq!(status(&sandbox)["saving"]["unscrubbed"], 1);
}

#[test]
fn a_title_shows_no_secret_and_no_control_character() {
    let sandbox = Sandbox::new();
    let token = secret("ghp_%a{36}");
    sandbox.writer("2.2.5").session(&format!("Use \x1b]0;x\x07{token}\nnow")).turn("Hello", "Hi.");
    sandbox.sync();
    sandbox.run(&["status"]).stdout_has("Use [REDACTED:github-token] now").lacks("\x1b");
    sandbox.run(&["status", "--json"]).lacks(&token);
}

#[test]
fn the_problem_of_a_subagent_goes_when_its_parent_turns_up() {
    let sandbox = Sandbox::new();
    let opencode = sandbox.writer("2.2.5");
    let [parent, child] = ["Parent", "Child"].map(|title| opencode.session(title));
    [&parent, &child].iter().for_each(|session| _ = session.turn("Hello", "Hello."));
    write(sandbox.global_dir(), "in the way");
    sandbox.run(&["sync"]).exits(1);
    std::fs::remove_file(sandbox.global_dir()).unwrap();
    opencode
        .db()
        .execute("UPDATE session_v2 SET parent_id = ? WHERE id = ?", [&parent.id, &child.id])
        .unwrap();
    (0..2).for_each(|_| _ = sandbox.sync());
    sandbox.run(&["status"]).lacks("cannot write");
}
