//! `save.exclude` and the ignore file.

use std::fs;

use serde_json::json;
use support::{Attachment, Sandbox, Session, Writer, write};

use super::assert_nowhere;

const IGNORE_FILE: &str = ".opencode-autosave-ignore";

fn work_in(sandbox: &Sandbox, opencode: &Writer, folder: &str, mark: &str) -> Session {
    fs::create_dir_all(sandbox.path(folder)).unwrap();
    let session = opencode.in_directory(&sandbox.path(folder)).session(mark);
    session.prompt_with(mark, &[Attachment::new("shot.png", "image/png", format!("\0{mark}"))]);
    session.reply().say(mark).finish();
    session
}

#[test]
fn a_pattern_keeps_out_its_folders_all_below_them_and_no_other() {
    let sandbox = Sandbox::new();
    sandbox.write_config("save: {exclude: [~/clients/*, '**/private', ~/tax/]}");
    let opencode = sandbox.writer("2.2.5");
    let excluded = ["clients/acme", "clients/acme/src", "shop/private", "tax"]
        .map(|folder| work_in(&sandbox, &opencode, folder, "Aardvark"));
    // A subagent goes with its parent, wherever it works.
    opencode.resume(&excluded[0].id).child("Aardvark").turn("Aardvark", "Aardvark");
    let kept = ["shop", "taxi", "shop/privateer"].map(|folder| work_in(&sandbox, &opencode, folder, "Kept"));

    sandbox.run(&["sync", "--local", "--rebuild"]).success();
    assert_nowhere(&sandbox, "Aardvark");
    kept.iter().for_each(|session| _ = sandbox.transcript(&session.id));
    let mut verify = sandbox.run(&["verify"]).success().stdout_has("Excluded, so not saved");
    for session in &excluded {
        verify = verify.stdout_has(&session.id);
    }
}

#[test]
fn the_ignore_file_works_at_once_under_the_daemon_and_only_while_it_is_there() {
    let sandbox = Sandbox::new();
    let opencode = sandbox.writer("1.19.5");
    let daemon = sandbox.watch();
    daemon.wait_for_log("caught up");
    write(sandbox.path("client").join(IGNORE_FILE), "");
    let excluded = work_in(&sandbox, &opencode, "client/src", "Aardvark");
    let kept = work_in(&sandbox, &opencode, "shop", "Kept");
    sandbox.wait_for_text(&kept.id, "Kept");
    sandbox.sync();
    assert_nowhere(&sandbox, "Aardvark");

    fs::remove_file(sandbox.path("client").join(IGNORE_FILE)).unwrap();
    excluded.turn("More", "No longer private.");
    sandbox.wait_for_text(&excluded.id, "No longer private.").has("Aardvark");
}

#[test]
fn deleting_an_ignored_project_does_not_let_its_conversations_in() {
    let sandbox = Sandbox::new();
    let excluded = work_in(&sandbox, &sandbox.writer("2.2.5"), "client", "Aardvark");
    write(sandbox.path("client").join(IGNORE_FILE), "");
    sandbox.sync();
    fs::remove_dir_all(sandbox.path("client")).unwrap();
    sandbox.sync();
    assert_nowhere(&sandbox, "Aardvark");
    assert_eq!(sandbox.run(&["verify", "--json"]).success().json()["excluded"], json!([excluded.id]));
}

#[test]
fn status_points_to_forget_after_the_ignored_project_is_deleted() {
    let sandbox = Sandbox::new();
    let session = work_in(&sandbox, &sandbox.writer("2.2.5"), "client", "Earlier");
    sandbox.sync();
    write(sandbox.path("client").join(IGNORE_FILE), "");
    sandbox.run(&["sync", "--rebuild"]).success();
    fs::remove_dir_all(sandbox.path("client")).unwrap();
    sandbox.run(&["status"]).stdout_has(&format!("forget {}", session.id));
}

#[test]
fn what_was_stored_before_stays_as_it_was_until_it_is_forgotten() {
    let sandbox = Sandbox::new();
    let session = work_in(&sandbox, &sandbox.writer("2.2.5"), "client", "Earlier");
    sandbox.sync();
    let before = sandbox.transcript(&session.id);
    sandbox.write_config("save: {exclude: [~/client]}");
    session.turn("Aardvark", "Aardvark");
    session.rename("Aardvark");
    sandbox.run(&["sync", "--rebuild"]).success();
    assert_nowhere(&sandbox, "Aardvark");
    assert_eq!(sandbox.transcript(&session.id), before);

    sandbox.run(&["status"]).stdout_has("forget").stdout_has(&session.id);
    sandbox.run(&["forget", "--yes", &session.id]).success();
    assert_nowhere(&sandbox, "Earlier");
}

#[cfg(unix)]
#[test]
fn a_pattern_may_go_through_a_link() {
    let sandbox = Sandbox::new();
    work_in(&sandbox, &sandbox.writer("2.2.5"), "disk/scratch-1", "Aardvark");
    std::os::unix::fs::symlink(sandbox.path("disk"), sandbox.path("work")).unwrap();
    sandbox.write_config("save: {exclude: ~/work/scratch-*}");
    sandbox.sync();
    assert_nowhere(&sandbox, "Aardvark");
}

#[test]
fn the_latest_copy_of_a_session_says_which_folder_it_is_in() {
    for (stale, latest) in [("opencode.db", "opencode-dev.db"), ("opencode-dev.db", "opencode.db")] {
        let sandbox = Sandbox::new();
        let opencode = Writer::open(&sandbox.opencode_data().join(latest), "2.2.5", &sandbox.project());
        let session = work_in(&sandbox, &opencode, "client", "Moved");
        opencode.back_up(&sandbox.opencode_data().join(stale));
        write(sandbox.path("client").join(IGNORE_FILE), "");
        session.turn("More", "In the open now.");
        for change in ["UPDATE session_v2 SET directory = ?", "UPDATE project SET worktree = ?"] {
            opencode.db().execute(change, [sandbox.project().to_str()]).unwrap();
        }
        sandbox.sync();
        sandbox.transcript(&session.id).has("In the open now.");
    }
}
