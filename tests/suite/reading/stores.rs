//! Stores that we do not know, or that can be read only in part.

use std::{fs, time::Instant};

use support::{eventually, files_under, read, write};

use super::*;

#[test]
fn tables_that_we_do_not_know_are_an_error() {
    let sandbox = Sandbox::new();
    fs::create_dir_all(sandbox.opencode_data()).unwrap();
    sandbox.db().execute_batch("CREATE TABLE thread (id); CREATE TABLE utterance (id)").unwrap();
    let output = sandbox.run(&["sync"]).exits(2).lacks("0 conversations");
    output.stderr_has("thread, utterance").stderr_has("upgrade opencode-autosave");
    sandbox.run(&["status"]).exits(1).stdout_has("thread, utterance").lacks("0 conversations");
}

#[test]
fn unknown_tables_beside_known_ones_are_an_error_and_the_known_ones_are_saved() {
    let changes = [
        ("CREATE TABLE session_v3 (id)", "session_v3"),
        ("ALTER TABLE session_part RENAME COLUMN data TO payload", "session_part"),
    ];
    for (change, table) in changes {
        let sandbox = Sandbox::with_fixture("2.2.5");
        sandbox.db().execute_batch(change).unwrap();
        sandbox.run(&["sync"]).exits(1).stderr_has(table);
        assert_eq!(sandbox.transcripts().len(), 11);
    }
}

#[test]
fn new_tables_and_columns_and_missing_ones_that_we_can_do_without_are_no_error() {
    let sandbox = Sandbox::with_fixture("1.19.5");
    let changes = "PRAGMA foreign_keys = off; CREATE TABLE bookmark (id); ALTER TABLE part ADD COLUMN mood;
        DROP TABLE todo; DROP TABLE event_sequence; DROP TABLE project; ALTER TABLE session DROP COLUMN time_archived";
    sandbox.db().execute_batch(changes).unwrap();
    assert_eq!(sandbox.sync().stderr, "");
    sandbox.transcript(&sandbox.id("tools")).has("project: shop").has("The total skipped the quantity.");
}

#[test]
fn a_file_that_is_no_database_stops_no_other() {
    let sandbox = Sandbox::with_fixture("2.2.5");
    write(sandbox.opencode_data().join("opencode-beta.db"), "Not a database. ".repeat(100));
    sandbox.run(&["sync"]).exits(1).stderr_has("opencode-beta.db").stderr_has("not an SQLite database");
    assert_eq!(sandbox.transcripts().len(), 11);
}

#[test]
fn a_database_that_was_cut_to_one_page_does_not_pass_for_a_new_one() {
    let sandbox = Sandbox::with_fixture("2.2.5");
    let file = fs::File::options().write(true).open(sandbox.db_path()).unwrap();
    file.set_len(4096).unwrap();
    file.set_modified(std::time::SystemTime::UNIX_EPOCH).unwrap();
    sandbox.run(&["sync"]).exits(2).stderr_has("malformed");
}

#[test]
fn files_of_storage_that_a_crash_cut_short_cost_only_themselves() {
    let sandbox = Sandbox::with_fixture("1.1.65");
    let storage = sandbox.opencode_data().join("storage");
    let cut_short = |folder: &str, holding: &str| {
        let path =
            files_under(storage.join(folder)).into_iter().find(|path| read(path).contains(holding)).unwrap();
        write(&path, read(&path).trim_end().trim_end_matches('}'));
    };
    let (tools, archived) = (sandbox.id("tools"), sandbox.id("archived"));
    cut_short(&format!("message/{tools}"), "assistant");
    cut_short("part", "The total skipped the quantity.");
    cut_short("session", &archived);
    sandbox.run(&["sync"]).exits(1).stderr_has(&format!("{archived}.json is not valid JSON"));
    assert_eq!(sandbox.transcripts().len(), 10);
    let text = sandbox.transcript(&tools).text;
    let order = ["I'll read the code.", "Unreadable", "NOTES.md", "The total skipped", "git status --short"];
    assert!(order.map(|piece| text.find(piece).unwrap()).is_sorted(), "{text}");
}

#[test]
fn a_conversation_that_keeps_failing_is_retried_after_a_pause_and_stops_no_other() {
    let sandbox = Sandbox::new();
    let opencode = sandbox.writer("2.2.5");
    let failing =
        with_block(&opencode, r#"{"type":"tool","state":{"content":[{"type":"file","uri":"media:00"}]}}"#);
    // A value that is neither text nor bytes cannot be opened.
    opencode.db().execute("INSERT INTO blob VALUES ('00', 'image/png', 1, 1, 1, 7, 0)", []).unwrap();
    sandbox.run(&["sync"]).exits(1).stderr_has(&failing.id);

    let start = Instant::now();
    let daemon = sandbox.spawn(&["watch", "-v"]);
    eventually(|| daemon.log().matches("the table `blob` cannot be read").count() >= 3);
    // The pauses are of 1, 2, 4, … seconds.
    assert!(start.elapsed().as_secs() >= 3, "{}", daemon.log());
    let other = opencode.session("Another");
    other.turn("A prompt.", "Saved all the same.");
    sandbox.wait_for_text(&other.id, "Saved all the same.");

    opencode.db().execute("UPDATE blob SET data = CAST('mended' AS BLOB)", []).unwrap();
    sandbox.wait_for_text(&failing.id, "mended");
}
