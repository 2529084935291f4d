//! A disk that is really full, and a rename that is really refused.
//!
//! Both take a mount, which is made in a namespace of the test's own. A system that allows none skips these.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use support::{Daemon, Output, Sandbox, contents_under, eventually, transcripts_in, wait_for};

use super::{assert_holds, start, undisturbed};

/// A private view of the file system, in which one folder is a small disk.
struct Disk<'a> {
    sandbox: &'a Sandbox,
    folder: PathBuf,
    holder: Daemon,
}

impl<'a> Disk<'a> {
    fn at(sandbox: &'a Sandbox, folder: PathBuf) -> Option<Self> {
        fs::create_dir_all(&folder).unwrap();
        let script = r#"mount -t tmpfs -o size=4m small "$0" && echo mounted && exec sleep 600"#;
        let mut unshare = sandbox.program("unshare");
        let mut holder =
            Daemon::spawn(unshare.args(["--map-root-user", "--mount", "sh", "-c", script]).arg(&folder));
        eventually(|| holder.log().contains("mounted\n") || !holder.is_running());
        if !holder.is_running() {
            eprintln!("skipped, as this system allows no private mount: {}", holder.log());
            return None;
        }
        Some(Self { sandbox, folder, holder })
    }

    /// Where the test finds a path of that view.
    fn path(&self, path: impl AsRef<Path>) -> PathBuf {
        format!("/proc/{}/root{}", self.holder.pid(), path.as_ref().display()).into()
    }

    fn enter(&self) -> Command {
        let mut nsenter = self.sandbox.program("nsenter");
        nsenter.args([
            "--user",
            "--mount",
            "--preserve-credentials",
            "--target",
            &self.holder.pid().to_string(),
        ]);
        nsenter
    }

    fn run(&self, args: &[&str]) -> Output {
        support::run(self.enter().arg(support::binary()).args(args))
    }

    fn watch(&self) -> Daemon {
        let daemon = Daemon::spawn(self.enter().arg(support::binary()).arg("watch"));
        daemon.wait_for_log("caught up");
        daemon
    }

    fn fill_but_for(&self, bytes: u64) {
        let ballast = self.path(self.folder.join("ballast"));
        fs::write(&ballast, vec![1; 5 << 20]).unwrap_err();
        let ballast = fs::File::options().write(true).open(ballast).unwrap();
        ballast.set_len(ballast.metadata().unwrap().len() - bytes).unwrap();
    }

    fn free(&self) {
        fs::remove_file(self.path(self.folder.join("ballast"))).unwrap();
    }
}

#[test]
fn wherever_the_space_runs_out_nothing_is_lost_and_the_next_pass_repairs_it() {
    let sandbox = Sandbox::new();
    let Some(disk) = Disk::at(&sandbox, sandbox.data()) else { return };
    let session = start(&sandbox.writer("2.2.5"), "Fix the cart");
    let global = disk.path(sandbox.global_dir());
    disk.run(&["sync"]).success();
    for kilobytes in (0..).step_by(24) {
        let before = contents_under(&global);
        session.turn(&format!("With {kilobytes} kB left"), &"A long answer. ".repeat(200));
        let after = undisturbed(&sandbox);
        disk.fill_but_for(kilobytes << 10);
        let sync = disk.run(&["sync"]);
        let found = contents_under(&global);
        if sync.code == Some(0) {
            assert!(kilobytes > 0 && found == after);
            break;
        }
        assert!(found == before || found == after, "{kilobytes} kB: {:?}", found.keys());
        assert!(sync.stderr.contains("full") || sync.stderr.contains("space"), "{sync:?}");

        disk.free();
        disk.run(&["sync"]).success();
        assert_holds(&global, &after);
    }
    disk.free();
    disk.run(&["verify"]).success();
}

#[test]
fn a_full_destination_holds_up_neither_the_archive_nor_the_other_copy() {
    let sandbox = Sandbox::new();
    let Some(disk) = Disk::at(&sandbox, sandbox.project()) else { return };
    let session = start(&sandbox.writer("1.19.5"), "Fix the cart");
    let local = disk.path(sandbox.local_dir());
    disk.run(&["sync", "--local"]).success();
    let before = contents_under(&local);

    disk.fill_but_for(0);
    session.turn("A turn that is soon undone", "Its answer.");
    disk.run(&["sync"]).exits(1).stderr_has(".conversations").stderr_has("Free some space");
    disk.run(&["status"]).exits(1).stdout_has("Free some space");
    assert_holds(&local, &before);
    sandbox.transcript(&session.id).has("Its answer.");

    session.undo();
    session.turn("Another", "Another answer.");
    disk.free();
    disk.run(&["sync"]).success();
    disk.run(&["status"]).lacks("Free some space");
    assert_eq!(transcripts_in(&local)[0].text, sandbox.transcript(&session.id).has("Its answer.").text);
    assert_eq!(contents_under(&local).len(), before.len());
}

#[test]
fn the_daemon_says_that_the_disk_is_full_and_catches_up_by_itself() {
    let sandbox = Sandbox::new();
    let Some(disk) = Disk::at(&sandbox, sandbox.data()) else { return };
    let session = start(&sandbox.writer("2.2.5"), "Fix the cart");
    let daemon = disk.watch();
    disk.run(&["status"]).success();

    disk.fill_but_for(0);
    session.turn("While the disk is full", &"A long answer. ".repeat(50_000));
    daemon.wait_for_log("disk is full");
    support::until_ok(|| {
        let status = disk.run(&["status"]);
        (status.code == Some(1) && status.stdout.contains("disk is full")).then_some(()).ok_or(status.stdout)
    });

    disk.free();
    let (global, expected) = (disk.path(sandbox.global_dir()), undisturbed(&sandbox));
    eventually(|| transcripts_in(&global)[0].text.contains("While the disk is full"));
    assert_holds(&global, &expected);
    wait_for(|| disk.run(&["status"]).code.filter(|&code| code == 0));
}

#[test]
fn with_no_room_to_rewrite_the_archive_forget_says_what_is_left_and_a_later_pass_ends_it() {
    let sandbox = Sandbox::new();
    let Some(disk) = Disk::at(&sandbox, sandbox.data()) else { return };
    let opencode = sandbox.writer("2.2.5");
    start(&opencode, "Large").turn("More", &support::secret("%w{600000}"));
    let regretted = start(&opencode, "Aardvark");
    let fork = regretted.fork();
    disk.run(&["sync"]).success();

    disk.fill_but_for(1 << 20);
    disk.run(&["forget", "--yes", &regretted.id]).exits(1).stderr_has("erased text").stdout_has(&fork.id);
    disk.run(&["list", "--all"]).exits(1).stdout_has("Large");
    disk.run(&["forget", "--yes", &fork.id]).exits(1);
    disk.free();
    disk.run(&["sync"]).success();
    assert!(support::files_with(disk.path(sandbox.data()), "Aardvark").is_empty());
}

#[test]
fn a_refused_rename_leaves_the_old_file_and_no_other() {
    let sandbox = Sandbox::new();
    let Some(disk) = Disk::at(&sandbox, sandbox.path("unused")) else { return };
    let opencode = sandbox.writer("2.2.5");
    let (held, other) = (start(&opencode, "Held by a sync client"), start(&opencode, "Another"));
    sandbox.sync();
    let (before, files) = (sandbox.transcript(&held.id), contents_under(sandbox.global_dir()).len());

    // Nothing can be renamed over a mount point, not even by root.
    support::run(disk.enter().args(["mount", "--bind"]).args([&before.path; 2])).success();
    held.turn("More", "The second answer.");
    other.turn("More", "The second answer.");
    disk.run(&["sync"]).exits(1).stderr_has("cannot write").stdout_has("1 not wholly");
    disk.run(&["sync"]).exits(1);
    assert_eq!(sandbox.transcript(&held.id), before);
    assert_eq!(contents_under(sandbox.global_dir()).len(), files);
    sandbox.transcript(&other.id).has("The second answer.");

    support::run(disk.enter().arg("umount").arg(&before.path)).success();
    disk.run(&["sync"]).success();
    assert_holds(&sandbox.global_dir(), &undisturbed(&sandbox));
}
