//! `kill -9` at random moments.

use std::{fs, path::Path, thread, time::Duration};

use fastrand::Rng;
use support::{Sandbox, Session, contents_under, files_under};

use super::{Contents, assert_holds, start, undisturbed};

const KILLS: usize = 200;

/// Kills runs at moments that cover their whole length, however fast the machine is.
struct Killer {
    random: Rng,
    longest_delay: Duration,
    kills: usize,
}

impl Killer {
    fn new(kills: usize) -> Self {
        Self { random: Rng::with_seed(9), longest_delay: Duration::from_millis(20), kills }
    }

    /// A run that ends by itself first does not count.
    fn run(&mut self, sandbox: &Sandbox, args: &[&str]) {
        let mut run = sandbox.spawn(args);
        // Late moments are likelier, as that is when it writes.
        thread::sleep(self.longest_delay.mul_f64(self.random.f64().sqrt()));
        run.kill();
        let was_cut_short = run.wait() != Some(0) && !run.log().contains("error");
        assert!(was_cut_short || run.wait() == Some(0), "{}", run.log());
        self.kills -= usize::from(was_cut_short);
        self.longest_delay = self.longest_delay.mul_f64(if was_cut_short { 1.03 } else { 0.9 });
    }
}

#[test]
fn old_files_stay_whole_and_the_next_pass_repairs_the_rest() {
    let sandbox = Sandbox::new();
    let opencode = sandbox.writer("2.2.5");
    let mut killer = Killer::new(KILLS * 3 / 4);
    let mut sessions: Vec<Session> = Vec::new();
    for round in 0.. {
        let random = &mut killer.random;
        match random.choice(&sessions).filter(|_| round % 20 != 0) {
            None => sessions.push(start(&opencode, &format!("Topic {round}"))),
            // This takes a transcript back to bytes that it has had before.
            Some(session) if random.bool() => session.rename(if random.bool() { "Heads" } else { "Tails" }),
            Some(session) => drop(session.turn(&format!("Question {round}"), "Another answer.")),
        }
        let folders = [sandbox.global_dir(), sandbox.local_dir()];
        let before = folders.each_ref().map(contents_under);
        killer.run(&sandbox, &["sync"]);
        folders.iter().zip(&before).for_each(|(folder, before)| assert_whole(folder, before));

        if round % 10 == 9 || killer.kills == 0 {
            sandbox.sync().lacks("edited");
            assert_repaired(&sandbox);
        }
        if killer.kills == 0 {
            break;
        }
    }
    sandbox.run(&["verify"]).success().lacks("Files that");
}

#[test]
fn the_very_first_run_can_be_killed_too() {
    let sandbox = Sandbox::new();
    let opencode = sandbox.writer("1.19.5");
    // Enough for several threads.
    (0..9).for_each(|topic| drop(start(&opencode, &format!("Topic {topic}"))));
    let expected = undisturbed(&sandbox);
    let mut killer = Killer::new(KILLS / 8);
    while killer.kills > 0 {
        killer.run(&sandbox, &["sync"]);
        assert_whole(&sandbox.global_dir(), &Contents::new());
        sandbox.sync();
        assert_holds(&sandbox.global_dir(), &expected);
        fs::remove_dir_all(sandbox.data()).unwrap();
    }
}

#[test]
fn an_interrupted_forget_is_finished_by_another() {
    let sandbox = Sandbox::new();
    let opencode = sandbox.writer("2.2.5");
    start(&opencode, "A bystander");
    let expected = undisturbed(&sandbox);
    let mut killer = Killer::new(KILLS / 8);
    while killer.kills > 0 {
        let forget = ["forget", "--yes", &start(&opencode, "Aardvark").id];
        killer.run(&sandbox, &forget);
        sandbox.run(&forget).success();
        assert_eq!(support::files_with(sandbox.data(), "Aardvark"), [] as [&Path; 0]);
        assert_holds(&sandbox.global_dir(), &expected);
    }
}

#[test]
fn a_write_that_was_cut_short_is_cleared_up_even_if_it_is_no_longer_needed() {
    let sandbox = Sandbox::new();
    let session = start(&sandbox.writer("2.2.5"), "Heads");
    sandbox.sync();
    let (before, transcript) = (contents_under(sandbox.global_dir()), sandbox.transcript(&session.id));
    let temporary = transcript.path.with_file_name(format!(".{}.autosave-tmp", transcript.name()));
    // A folder in its way stops the pass where a kill would have left half a file.
    fs::create_dir(&temporary).unwrap();
    session.rename("Tails");
    sandbox.run(&["sync"]).exits(1);
    fs::remove_dir(&temporary).unwrap();
    support::write(&temporary, "Half of it");

    session.rename("Heads");
    sandbox.sync();
    assert_holds(&sandbox.global_dir(), &before);
}

/// Every file is still there, and each transcript ends as it should and has lost no turn.
#[track_caller]
fn assert_whole(folder: &Path, before: &Contents) {
    let now = contents_under(folder);
    let is_temporary = |path: &Path| path.extension() == Some("autosave-tmp".as_ref());
    for (path, old) in before.iter().filter(|(path, _)| !is_temporary(path)) {
        let turns = old.find("\n## ").map_or(&old[..], |first| &old[first..]);
        assert!(now.get(path).is_some_and(|new| new.contains(turns)), "{} is not whole", path.display());
    }
    for (path, text) in now.iter().filter(|(path, _)| path.extension() == Some("md".as_ref())) {
        assert!(text.ends_with(" answer.\n"), "{} is cut short", path.display());
    }
}

#[track_caller]
fn assert_repaired(sandbox: &Sandbox) {
    let expected = undisturbed(sandbox);
    assert_holds(&sandbox.global_dir(), &expected);
    // A conversation from before the first run has no local copy.
    for (path, text) in
        contents_under(sandbox.local_dir()).iter().filter(|(path, _)| path.extension().is_some())
    {
        assert_eq!(expected.get(&Path::new("shop").join(path)), Some(text), "{}", path.display());
    }
    let is_hidden = |path: &&std::path::PathBuf| path.file_name().unwrap().as_encoded_bytes()[0] == b'.';
    assert_eq!(files_under(sandbox.data()).iter().find(is_hidden), None);
}
