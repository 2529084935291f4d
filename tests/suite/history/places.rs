//! One conversation in several places: both generations' tables, several databases, and `storage/`.

use std::{fs, path::Path, time::Duration};

use serde_json::{Value, json};
use support::Attachment;

use super::*;

/// Writes a database of OpenCode 1 out as the files of a release before 1.2.
fn write_storage(opencode: &Writer, storage: &Path) {
    let files = "
        SELECT format('session/%s/%s', project_id, id), json_object('id', id, 'projectID', project_id,
            'parentID', parent_id, 'directory', directory, 'title', title,
            'time', json_object('created', time_created, 'updated', time_updated)) FROM session
        UNION ALL SELECT format('project/%s', id), json_object('id', id, 'worktree', worktree) FROM project
        UNION ALL SELECT format('message/%s/%s', session_id, id), json_set(data, '$.id', id) FROM message
        UNION ALL SELECT format('part/%s/%s', message_id, id), json_set(data, '$.id', id) FROM part";
    let mut files = opencode.db().prepare(files).unwrap();
    for file in files.query_map([], |row| <(String, String)>::try_from(row)).unwrap() {
        let (name, json) = file.unwrap();
        support::write(storage.join(format!("{name}.json")), format!("{:#}", json.parse::<Value>().unwrap()));
    }
}

/// Another database that starts as a copy, and whose clock is `seconds` ahead.
fn branch(sandbox: &Sandbox, from: &Writer, path: &Path, seconds: u64) -> Writer {
    from.back_up(path);
    let copy = Writer::open(path, "1.19.5", &sandbox.project());
    copy.advance_clock(Duration::from_secs(seconds));
    copy
}

#[test]
fn the_upgrade_adds_no_message_twice_and_no_second_file() {
    let sandbox = Sandbox::new();
    let old = sandbox.writer("1.19.5");
    let session = old.session("Fix the cart");
    session.prompt_with("q1", &[Attachment::png("shot.png"), Attachment::new("a.txt", "text/plain", "q2")]);
    let mut reply = session.reply();
    reply.start_subagent("Check prices", "q3").reply().say("a3").finish();
    reply.complete_tool("Done.").next_step().shell("ls", "a2").say("a1").finish();
    sandbox.sync();
    let (files, told) = (support::files_under(sandbox.global_dir()), story(&sandbox, &session.id));

    old.upgrade();
    assert_synced(&sandbox, &session.id, &told);
    assert_eq!(support::files_under(sandbox.global_dir()), files);
    sandbox.transcript(&session.id).has("tokens: {input: 1200,");
}

#[test]
fn the_recorded_upgrade_has_every_turn_once() {
    let sandbox = Sandbox::with_fixture("1.19.5-then-2.2.5");
    sandbox.sync();
    let transcripts = sandbox.transcripts();
    let count =
        |line: &str| transcripts.iter().flat_map(|it| it.text.lines()).filter(|it| *it == line).count();
    assert_eq!(transcripts.len(), 13);
    assert_eq!(count("Written after the upgrade."), 3);
    assert_eq!(count("Written by the old release after the upgrade."), 3);
    assert_eq!(count("git status --short"), 1);
    // In `images`, and in its fork.
    assert_eq!(count("<type>file</type>"), 3);
    assert!(transcripts.iter().all(|it| !it.text.contains("unavailable after migration")));
}

#[test]
fn a_conversation_that_went_on_in_both_generations_is_in_time_order() {
    let sandbox = Sandbox::new();
    let old = sandbox.writer("1.19.5");
    let in_old = conversation(&old, [1]);
    let _daemon = sandbox.watch();
    wait_for_story(&sandbox, &in_old.id, "q1 a1");
    let in_new = old.upgrade().resume(&in_old.id);
    turns(&in_new, [2]);
    turns(&in_old, [3]);
    wait_for_story(&sandbox, &in_old.id, "q1 a1 q2 a2 q3 a3");
    turns(&in_new, [4]);
    turns(&in_old, [5]);
    wait_for_story(&sandbox, &in_old.id, "q1 a1 q2 a2 q3 a3 q4 a4 q5 a5");
    assert_eq!(sandbox.transcripts().len(), 1);
}

#[test]
fn every_place_adds_its_turns_to_one_transcript() {
    let sandbox = Sandbox::new();
    let data = sandbox.opencode_data();
    let main = sandbox.writer("1.19.5");
    let id = conversation(&main, [1]).id;
    let stranded = branch(&sandbox, &main, &sandbox.path("stranded.db"), 10);
    turns(&stranded.resume(&id), [2]);
    write_storage(&stranded, &data.join("storage"));
    turns(&branch(&sandbox, &main, &data.join("opencode-beta.db"), 40).resume(&id), [5]);
    turns(&branch(&sandbox, &main, &sandbox.path("laptop.db"), 20).resume(&id), [3]);
    main.advance_clock(Duration::from_secs(30));
    turns(&main.upgrade().resume(&id), [4]);

    assert_synced(&sandbox, &id, "q1 a1 q2 a2 q4 a4 q5 a5");
    sandbox.write_config(&json!({"db": [data, sandbox.path("laptop.db")]}).to_string());
    assert_synced(&sandbox, &id, "q1 a1 q2 a2 q3 a3 q4 a4 q5 a5");
    assert_eq!(sandbox.transcripts().len(), 1);
    sandbox.transcript(&id).has("tokens: {input: 2000,");

    // A place that is no longer read takes nothing away.
    sandbox.write_config(&json!({"db": sandbox.db_path()}).to_string());
    sandbox.run(&["sync", "--rebuild"]).success();
    assert_eq!(story(&sandbox, &id), "q1 a1 q2 a2 q3 a3 q4 a4 q5 a5");
}

#[test]
fn a_copy_that_is_left_around_does_not_bring_an_undone_turn_back() {
    let sandbox = Sandbox::new();
    let main = sandbox.writer("1.19.5");
    let session = conversation(&main, 1..=2);
    main.back_up(&sandbox.opencode_data().join("opencode-copy.db"));
    write_storage(&main, &sandbox.opencode_data().join("storage"));
    sandbox.sync();
    session.undo();
    assert_synced(&sandbox, &session.id, "q1 a1 [ q2 a2 ]");
    turns(&session, [3]);
    session.rename("A later title");
    assert_synced(&sandbox, &session.id, "q1 a1 [ q2 a2 ] q3 a3");
    sandbox.transcript(&session.id).has("# A later title");
}

#[test]
fn moving_from_files_to_a_database_changes_no_transcript() {
    let sandbox = Sandbox::new();
    let scratch = Writer::open(&sandbox.path("scratch.db"), "1.2.27", &sandbox.project());
    let session = conversation(&scratch, [1]);
    turns(&session.child("Check prices"), [2]);
    let fork = session.fork();
    write_storage(&scratch, &sandbox.opencode_data().join("storage"));
    assert_synced(&sandbox, &session.id, "q1 a1 q2 a2");
    assert_eq!(sandbox.transcript(&fork.id).field("forked_from"), Some(&*session.id));
    let before = sandbox.transcripts();

    scratch.back_up(&sandbox.db_path());
    sandbox.sync();
    assert_eq!(sandbox.transcripts(), before);
    for folder in ["storage/part", "storage/message", "storage"] {
        fs::remove_dir_all(sandbox.opencode_data().join(folder)).unwrap();
        sandbox.sync();
        assert_eq!(sandbox.transcripts(), before);
    }
}

#[test]
fn the_daemon_picks_up_places_that_appear_later() {
    let sandbox = Sandbox::new();
    let daemon = sandbox.watch();
    daemon.wait_for_log("waiting for OpenCode");
    let open = |path: &Path, release| Writer::open(path, release, &sandbox.project());
    wait_for_story(&sandbox, &conversation(&sandbox.writer("2.2.5"), [1]).id, "q1 a1");
    let channel = open(&sandbox.opencode_data().join("opencode-beta.db"), "1.19.5");
    wait_for_story(&sandbox, &conversation(&channel, [2]).id, "q2 a2");

    let scratch = open(&sandbox.path("scratch.db"), "1.2.27");
    let id = conversation(&scratch, [3]).id;
    write_storage(&scratch, &sandbox.path("storage"));
    fs::rename(sandbox.path("storage"), sandbox.opencode_data().join("storage")).unwrap();
    wait_for_story(&sandbox, &id, "q3 a3");
}

#[test]
fn the_database_of_the_previews_raises_no_alarm() {
    let sandbox = Sandbox::new();
    conversation(&sandbox.writer("2.2.5"), [1]);
    let preview = rusqlite::Connection::open(sandbox.opencode_data().join("opencode-next.db")).unwrap();
    preview.execute_batch("CREATE TABLE session (id); CREATE TABLE session_message (id)").unwrap();
    assert_eq!(sandbox.sync().stderr, "");
}
