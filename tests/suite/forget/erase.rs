//! `forget`.

use std::fs;

use serde_json::json;
use support::{Attachment, Sandbox, Session, Writer, contents_under, files_under, files_with, write};

use super::assert_nowhere;

/// It is in every part of the conversation that is to go, and in no other.
const MARK: &str = "Aardvark";

/// Saved a step at a time between the turns of another, so that old versions of its rows are all over the archive.
fn regretted(sandbox: &Sandbox, opencode: &Writer) -> (Session, Session) {
    let (session, bystander) = (opencode.session(MARK), opencode.session("A bystander"));
    let shared = Attachment::png("logo.png");
    let picture = Attachment::new("shot.png", "image/png", format!("\0{MARK}").repeat(5000));
    bystander.prompt_with("Keep this", std::slice::from_ref(&shared));
    session.prompt_with(
        MARK,
        &[shared, picture, Attachment::new("a.pdf", "application/pdf", format!("\0{MARK}"))],
    );
    let mut reply = session.reply();
    for _ in 0..3 {
        reply.say(&format!("{MARK} and more.\n").repeat(600));
        bystander.turn("And this", "Kept.");
        sandbox.run(&["sync", "--local"]).success();
    }
    reply.start_subagent(MARK, MARK).reply().say(MARK).finish();
    reply.complete_tool(MARK).finish();
    (session, bystander)
}

fn one_conversation() -> (Sandbox, Session) {
    let sandbox = Sandbox::new();
    let session = sandbox.writer("2.2.5").session("Regretted");
    session.turn("A question", MARK);
    sandbox.run(&["sync", "--local"]).success();
    (sandbox, session)
}

#[test]
fn a_projects_folder_goes_with_its_last_conversation() {
    let (sandbox, session) = one_conversation();
    sandbox.run(&["forget", "--yes", &session.id]).success();
    assert_eq!(fs::read_dir(sandbox.global_dir()).unwrap().count(), 0);
}

#[test]
fn no_byte_of_it_or_its_subagents_is_left_and_the_rest_is_untouched() {
    for release in ["1.19.5", "2.2.5"] {
        let sandbox = Sandbox::new();
        sandbox.write_config("save: {flat: ~/flat}");
        let (session, bystander) = regretted(&sandbox, &sandbox.writer(release));
        // Copies in a folder that is no longer a destination go too.
        sandbox.write_config("save: {flat: ~/moved}");
        sandbox.sync();
        let kept = sandbox.transcript(&bystander.id);
        assert_eq!(files_with(sandbox.path("flat"), MARK).len(), 3);

        sandbox.run(&["forget", "--yes", &session.id]).success().stdout_has("and 1 subagent");
        assert_nowhere(&sandbox, MARK);
        // Larger messages are packed, which could hide them from that search.
        let archive = rusqlite::Connection::open(sandbox.data().join("archive.db")).unwrap();
        assert_eq!(archive.query_row("PRAGMA freelist_count", [], |row| row.get(0)), Ok(0));
        drop(archive);
        assert!(files_under(sandbox.home()).iter().all(|path| !path.to_string_lossy().contains(MARK)));
        assert_eq!(sandbox.transcripts(), [kept]);

        let before = contents_under(sandbox.global_dir());
        // Windows does not delete a database that is open.
        drop((session, bystander));
        fs::remove_dir_all(sandbox.opencode_data()).unwrap();
        fs::remove_dir_all(sandbox.global_dir()).unwrap();
        sandbox.run(&["sync", "--rebuild"]).success();
        assert_eq!((before.len(), contents_under(sandbox.global_dir())), (2, before));
    }
}

#[test]
fn it_works_beside_the_daemon_which_does_not_save_it_again() {
    let sandbox = Sandbox::new();
    let daemon = sandbox.watch();
    daemon.wait_for_log("waiting");
    let (session, bystander) = regretted(&sandbox, &sandbox.writer("2.2.5"));
    sandbox.run(&["forget", "--yes", &session.id]).success();
    assert_nowhere(&sandbox, MARK);

    session.turn(MARK, MARK);
    session.child(MARK).turn(MARK, MARK);
    for answer in ["Saved after it.", "And later still."] {
        bystander.turn("More", answer);
        sandbox.wait_for_text(&bystander.id, answer);
    }
    assert_nowhere(&sandbox, MARK);
}

#[test]
fn it_does_not_come_back_with_an_upgrade_a_copy_or_a_rebuild() {
    let sandbox = Sandbox::new();
    let opencode = sandbox.writer("1.19.5");
    let session = opencode.session(MARK);
    session.turn(MARK, MARK);
    // It need not have been saved yet.
    sandbox.run(&["forget", "--yes", &session.id]).success();

    opencode.back_up(&sandbox.opencode_data().join("opencode-beta.db"));
    opencode.upgrade().resume(&session.id).turn(MARK, MARK);
    sandbox.run(&["sync", "--rebuild", "--local"]).success();
    assert_nowhere(&sandbox, MARK);
    assert_eq!(sandbox.run(&["verify", "--json"]).success().json()["forgotten"], json!([session.id]));
}

#[test]
fn what_only_we_still_have_is_erased_too() {
    let (sandbox, session) = one_conversation();
    session.delete();
    sandbox.sync();
    let id = session.id.clone();
    drop(session);
    fs::remove_dir_all(sandbox.opencode_data()).unwrap();
    sandbox.run(&["forget", "--yes", &id]).success();
    assert_nowhere(&sandbox, MARK);
}

#[test]
fn it_asks_first_and_only_yes_erases() {
    let (sandbox, session) = one_conversation();
    let forget = |answer| sandbox.run_with_input(&["forget", &session.id], answer);
    for answer in ["\n", "n\n", "yesterday\n"] {
        forget(answer).exits(1).stderr_has("Regretted (2 messages)").stderr_has("Nothing was erased");
    }
    forget("").exits(2).stderr_has("--yes");
    sandbox.transcript(&session.id).has(MARK);
    forget("Y\r\n").success();
    assert_nowhere(&sandbox, MARK);
}

#[test]
fn one_wrong_id_erases_nothing() {
    let (sandbox, session) = one_conversation();
    let child = session.child("A subagent");
    child.turn("Look", "Found.");
    for (wrong, why) in
        [("nonesuch", "no conversation"), ("ses_", "give more"), (" ", "empty"), (&child.id, &session.id)]
    {
        sandbox.run(&["forget", "--yes", &session.id, wrong]).exits(2).stderr_has(why);
    }
    sandbox.transcript(&session.id).has(MARK).has("Found.");
}

#[test]
fn forgetting_twice_is_no_error() {
    let (sandbox, session) = one_conversation();
    let part = &session.id[session.id.len() - 8..];
    sandbox.run(&["forget", "--yes", part, &session.id]).success();
    sandbox.run(&["forget", &session.id]).success().stderr_has("already forgotten");
}

#[test]
fn edited_copies_are_left_and_named() {
    let (sandbox, session) = one_conversation();
    let (global, local) =
        (sandbox.transcript(&session.id), sandbox.find_local_transcript(&session.id).unwrap());
    write(&global.path, "Edited, then set aside");
    session.turn("More", "More.");
    sandbox.sync();
    write(&local.path, "Edited just now");

    let report = sandbox.run(&["forget", "--yes", "--json", &session.id]).exits(1).json();
    let aside = global.path.with_extension("edited-1.md");
    assert_eq!(report["forgotten"][0]["edited_files"], json!([aside, local.path]));
    assert_eq!([aside, local.path].map(support::read), ["Edited, then set aside", "Edited just now"]);
    assert_nowhere(&sandbox, MARK);
}

#[test]
fn a_copy_that_was_renamed_or_that_a_sync_client_made_is_named() {
    let (sandbox, session) = one_conversation();
    let (global, local) =
        (sandbox.transcript(&session.id), sandbox.find_local_transcript(&session.id).unwrap());
    fs::rename(&global.path, global.path.with_file_name("keep.md")).unwrap();
    fs::copy(&local.path, local.path.with_file_name("a (conflicted copy).md")).unwrap();
    sandbox
        .run(&["forget", "--yes", &session.id])
        .exits(1)
        .stdout_has("keep.md")
        .stdout_has("conflicted copy");
}

#[test]
fn forks_are_left_and_named_until_they_are_forgotten_too() {
    for release in ["1.19.5", "2.2.5"] {
        let sandbox = Sandbox::new();
        let opencode = sandbox.writer(release);
        let (origin, unrelated) = (opencode.session("Origin"), opencode.session("Unrelated"));
        origin.turn("A question", MARK);
        unrelated.turn("A question", "An answer.");
        let fork = origin.fork();
        let fork_of_fork = fork.fork();

        let named = sandbox.run(&["forget", "--yes", &fork.id]).exits(1);
        named.stdout_has(&origin.id).stdout_has(&fork_of_fork.id).lacks(&unrelated.id);
        sandbox.transcript(&origin.id).has(MARK);
        sandbox.transcript(&fork_of_fork.id).has(MARK);
        sandbox.run(&["forget", "--yes", &origin.id, &fork_of_fork.id]).success();
        assert_nowhere(&sandbox, MARK);
    }
}

#[test]
fn a_copy_whose_project_has_moved_is_named() {
    let (sandbox, session) = one_conversation();
    sandbox.write_config("save: {local: ./.conversations}");
    sandbox.sync();
    let elsewhere = sandbox.path("elsewhere");
    fs::rename(sandbox.project(), &elsewhere).unwrap();
    let mut forget = sandbox.command(&["forget", "--yes", "--json", &session.id]);
    let told = support::run(forget.current_dir(elsewhere)).exits(1).json();
    let named = told["forgotten"][0]["missing_folders"][0].as_str().unwrap();
    assert_eq!(std::path::Path::new(named), sandbox.local_dir());
}

#[test]
fn a_global_folder_that_is_an_empty_mount_point_is_named() {
    let (sandbox, session) = one_conversation();
    fs::rename(sandbox.global_dir(), sandbox.path("disk")).unwrap();
    fs::create_dir(sandbox.global_dir()).unwrap();
    sandbox.run(&["forget", "--yes", &session.id]).exits(1).stdout_has("moved or unmounted");
}

#[test]
fn a_folder_of_copies_that_was_deleted_leaves_nothing_to_name() {
    let (sandbox, session) = one_conversation();
    fs::remove_dir_all(sandbox.local_dir()).unwrap();
    sandbox.run(&["forget", "--yes", &session.id]).success();
}
