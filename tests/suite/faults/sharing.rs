//! Living beside others: our own processes, and OpenCode while it writes.

use std::{
    fs::{self, File},
    io::{self, BufRead, PipeReader, PipeWriter, Read, Write},
    process::Child,
    time::Duration,
};

use rustix::fs::{OFlags, fcntl_setfl};
use support::{Daemon, Sandbox, Session, Writer, eventually};

use super::{assert_holds, start, undisturbed};

#[test]
fn several_first_runs_at_once_save_everything_once() {
    let sandbox = Sandbox::new();
    let opencode = sandbox.writer("1.19.5");
    // All want the same name.
    (0..8).for_each(|_| drop(start(&opencode, "Fix the cart")));
    let mut runs: Vec<Daemon> = (0..4).map(|_| sandbox.spawn(&["sync"])).collect();
    runs.iter_mut().for_each(|run| assert_eq!(run.wait(), Some(0)));
    assert_eq!(runs.iter().filter(|run| run.log().contains("Saved 8 conversations")).count(), 1);
    assert_eq!(support::files_under(sandbox.global_dir()).len(), 8 + 8);
    sandbox.run(&["verify"]).success().lacks("Files that");
}

#[test]
fn commands_beside_the_daemon_neither_fail_nor_undo_its_work() {
    let sandbox = Sandbox::new();
    let opencode = sandbox.writer("2.2.5");
    let sessions = ["Cart", "Checkout", "Search"].map(|topic| start(&opencode, topic));
    let mut daemon = sandbox.watch();
    daemon.wait_for_log("caught up");
    sandbox.run(&["watch"]).exits(2).stderr_has("already running");
    for round in 0..6 {
        let mut runs = [&["sync"][..], &["sync", "--rebuild"]].map(|args| sandbox.spawn(args));
        sessions.iter().for_each(|session| drop(session.turn(&format!("Round {round}"), "An answer.")));
        runs.iter_mut().for_each(|run| assert_eq!(run.wait(), Some(0)));
    }
    daemon.signal("TERM");
    assert_eq!(daemon.wait(), Some(0));
    assert_holds(&sandbox.global_dir(), &undisturbed(&sandbox));
}

/// Leaves no room in a pipe, so that the next write to it blocks.
fn fill(mut pipe: &PipeWriter) {
    fcntl_setfl(pipe, OFlags::NONBLOCK).unwrap();
    while pipe.write(b"\n").is_ok() {}
    fcntl_setfl(pipe, OFlags::empty()).unwrap();
}

/// A command that blocks as soon as it prints.
struct Stalled {
    child: Child,
    output: PipeReader,
}

impl Stalled {
    fn spawn(sandbox: &Sandbox, args: &[&str]) -> Self {
        let (output, sink) = io::pipe().unwrap();
        fill(&sink);
        let child = sandbox.command(args).stdout(sink.try_clone().unwrap()).stderr(sink).spawn().unwrap();
        Self { child, output }
    }

    fn read_at_last(mut self) -> String {
        let mut text = String::new();
        self.output.read_to_string(&mut text).unwrap();
        text.trim().to_owned()
    }
}

impl Drop for Stalled {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// OpenCode, failing at the first lock that is in its way.
fn impatient(sandbox: &Sandbox, release: &str) -> (Writer, Session) {
    let opencode = sandbox.writer(release);
    opencode.db().busy_timeout(Duration::ZERO).unwrap();
    let session = start(&opencode, "Fix the cart");
    (opencode, session)
}

/// A checkpoint that meets a reader gives up, which is no error, so it may take a few.
#[track_caller]
fn assert_the_log_truncates(sandbox: &Sandbox, opencode: &Writer) {
    let is_blocked =
        || opencode.db().query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get::<_, bool>(0));
    eventually(|| !is_blocked().unwrap());
    assert_eq!(sandbox.opencode_data().join("opencode.db-wal").metadata().unwrap().len(), 0);
}

#[test]
fn a_writer_with_no_busy_timeout_sees_no_error_and_its_log_truncates() {
    for release in ["1.19.5", "2.2.5"] {
        let sandbox = Sandbox::new();
        let (opencode, session) = impatient(&sandbox, release);
        let _daemon = sandbox.watch();
        for round in 0..4 {
            let mut readers = ["sync", "verify"].map(|command| sandbox.spawn(&[command]));
            session.prompt("Go on");
            let mut reply = session.reply();
            while readers.iter_mut().any(Daemon::is_running) {
                reply.say("More.\n");
                std::thread::sleep(Duration::from_millis(1));
            }
            reply.say(&format!("End {round}.")).finish();
            assert_the_log_truncates(&sandbox, &opencode);
        }
        sandbox.wait_for_text(&session.id, "End 3.");
    }
}

#[test]
fn a_database_is_left_alone_until_opencode_has_made_it() {
    let sandbox = Sandbox::new();
    fs::create_dir_all(sandbox.opencode_data()).unwrap();
    let opencode = sandbox.db();
    let _daemon = sandbox.watch();
    let look = || {
        for command in ["sync", "status", "list", "verify"] {
            let output = sandbox.run(&[command]);
            assert!(!format!("{}{}", output.stdout, output.stderr).contains("locked"), "{output:?}");
        }
    };
    // Whoever opened the empty file would meet this lock, as OpenCode would meet theirs.
    opencode.execute_batch("BEGIN EXCLUSIVE").unwrap();
    look();
    let deleted_ones_log = sandbox.opencode_data().join("opencode.db-wal");
    fs::write(&deleted_ones_log, "frames").unwrap();
    look();
    fs::remove_file(deleted_ones_log).unwrap();
    // Whoever opened it now would lock it to set up the log.
    opencode.execute_batch("ROLLBACK; PRAGMA journal_mode = WAL").unwrap();
    drop(opencode);
    look();
    assert!(!sandbox.opencode_data().join("opencode.db-shm").exists());

    let session = start(&sandbox.writer("1.19.5"), "Fix the cart");
    sandbox.wait_for_text(&session.id, "The first answer.");
}

#[test]
fn a_command_whose_output_stalls_holds_up_neither_opencode_nor_the_daemon() {
    let sandbox = Sandbox::new();
    let (opencode, session) = impatient(&sandbox, "2.2.5");
    let sync = Stalled::spawn(&sandbox, &["sync"]);
    sandbox.wait_for_text(&session.id, "The first answer.");
    let verify = Stalled::spawn(&sandbox, &["verify"]);
    let _daemon = sandbox.watch();
    for answer in ["The second answer.", "The third answer."] {
        session.turn("More", answer);
        sandbox.wait_for_text(&session.id, answer);
        assert_the_log_truncates(&sandbox, &opencode);
    }
    assert!(sync.read_at_last().starts_with("Saved 1 conversation."));
    assert!(verify.read_at_last().contains("1 conversation"));
}

#[test]
fn a_daemon_whose_log_stalls_does_not_hold_up_opencode() {
    let sandbox = Sandbox::new();
    let (opencode, session) = impatient(&sandbox, "2.2.5");
    let (output, sink) = io::pipe().unwrap();
    let child = sandbox.command(&["watch", "--verbose"]).stderr(sink.try_clone().unwrap()).spawn().unwrap();
    let daemon = Stalled { child, output };
    assert!(io::BufReader::new(&daemon.output).lines().any(|line| line.unwrap().contains("caught up")));
    fill(&sink);
    // It is now stuck, or soon will be, in the middle of a pass.
    session.turn("More", "The second answer.");
    for _ in 0..10 {
        std::thread::sleep(Duration::from_millis(100));
        session.turn("More", "Another answer.");
        assert_the_log_truncates(&sandbox, &opencode);
    }
}

#[test]
fn a_long_command_gives_way_to_the_daemon() {
    let sandbox = Sandbox::new();
    let opencode = sandbox.writer("2.2.5");
    ["Cart", "Checkout", "Search"].iter().for_each(|topic| drop(start(&opencode, topic)));
    // What the daemon holds while it has a turn to save.
    let lock_file = |extension| super::archive(&sandbox).with_extension(extension);
    support::write(lock_file("wait.lock"), "");
    let knock = File::open(lock_file("wait.lock")).unwrap();
    knock.lock_shared().unwrap();

    let mut sync = sandbox.spawn(&["sync"]);
    eventually(|| !sandbox.transcripts().is_empty());
    File::open(lock_file("lock")).unwrap().lock().unwrap();
    assert_eq!(sandbox.transcripts().len(), 1);
    knock.unlock().unwrap();
    assert_eq!(sync.wait(), Some(0));
    assert!(sync.log().contains("Saved 3 conversations"));
}

#[test]
fn status_says_when_a_suspended_command_keeps_the_daemon_from_saving() {
    let sandbox = Sandbox::new();
    let session = start(&sandbox.writer("2.2.5"), "Fix the cart");
    let daemon = sandbox.watch();
    daemon.wait_for_log("caught up");
    // What `sync` holds while it works, and goes on holding after Ctrl-Z.
    let turn = File::open(super::archive(&sandbox).with_extension("lock")).unwrap();
    turn.lock().unwrap();
    session.turn("More", "The second answer.");
    daemon.wait_for_log("another opencode-autosave");
    sandbox.run(&["status"]).exits(1).stdout_has("another opencode-autosave");
    turn.unlock().unwrap();
    sandbox.wait_for_text(&session.id, "The second answer.");
}
