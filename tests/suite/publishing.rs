//! Where files go, what they are called, and whose files are never touched.

use std::{
    collections::HashSet,
    fs,
    path::{Path, PathBuf},
};

use support::{Attachment, Sandbox, Session, files_under, read, run, transcripts_in, write};

/// A sandbox with one finished conversation, not yet saved.
fn with_chat() -> (Sandbox, Session) {
    let sandbox = Sandbox::new();
    let session = sandbox.writer("2.2.5").session("Cart");
    session.turn("Fix the cart", "Fixed.");
    (sandbox, session)
}

fn sync_local(sandbox: &Sandbox) {
    sandbox.run(&["sync", "--local"]).success();
}

fn git(sandbox: &Sandbox, args: &[&str]) -> String {
    let identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"];
    run(sandbox.program("git").args(identity).args(args)).success().stdout
}

fn names_in(folder: &Path) -> Vec<String> {
    let name = |path: PathBuf| path.strip_prefix(folder).unwrap().to_str().unwrap().replace('\\', "/");
    files_under(folder).into_iter().map(name).collect()
}

#[test]
fn a_project_gets_only_what_is_active_after_the_first_run_until_it_asks() {
    let sandbox = Sandbox::with_fixture("2.2.5");
    sandbox.sync();
    assert!(!sandbox.local_dir().exists());

    let continued = sandbox.writer("2.2.5").resume(&sandbox.id("tools"));
    continued.turn("And the tax?", "Added.");
    sandbox.sync();
    let local = sandbox.local_transcripts();
    assert_eq!(local.len(), 1);
    assert_eq!(local[0].text, sandbox.transcript(&continued.id).has("And the tax?").text);

    sync_local(&sandbox);
    let mut local = names_in(&sandbox.local_dir());
    local.retain(|name| !name.ends_with("ignore"));
    assert_eq!(local, names_in(&sandbox.global_dir().join("shop")));
}

#[test]
fn names_are_readable_distinct_and_valid_everywhere() {
    let sandbox = Sandbox::new();
    let writer = sandbox.writer("2.2.5");
    writer.set_clock(1_800_000_000_000);
    let long = "车".repeat(100);
    for prompt in ["CON", "../x", "a:b?", &long, "🛒🎉", "Same", "same", "SAME"] {
        writer.session("").turn(prompt, "Yes.");
    }
    writer.session("").prompt_with("", &[Attachment::png("only.png")]);
    sandbox.sync();

    let transcripts = sandbox.transcripts();
    let topics: Vec<_> =
        transcripts.iter().map(|it| it.name().strip_prefix("20270115-08-00-00-").unwrap()).collect();
    for topic in ["CON.md", "x.md", "a-b.md", &format!("{}.md", "车".repeat(30)), "🛒🎉.md", "untitled.md"]
    {
        assert!(topics.contains(&topic), "{topic} is not among {topics:?}");
    }
    assert_eq!(topics.iter().map(|topic| topic.to_lowercase()).collect::<HashSet<_>>().len(), 9);
}

#[cfg(unix)]
#[test]
fn every_file_and_folder_is_for_the_owner_alone() {
    use std::os::unix::fs::PermissionsExt;
    let sandbox = Sandbox::with_fixture("2.2.5");
    sync_local(&sandbox);
    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    for file in [sandbox.data(), sandbox.local_dir()].map(files_under).concat() {
        assert_eq!((mode(&file), mode(file.parent().unwrap())), (0o600, 0o700), "{}", file.display());
    }
}

#[test]
fn git_sees_all_of_the_users_files_and_none_of_ours() {
    for own_ignore_file in [false, true] {
        let (sandbox, session) = with_chat();
        session.prompt_with("See", &[Attachment::png("a.png")]);
        git(&sandbox, &["init", "-q"]);
        let mut theirs = vec!["20200101-00-00-00-another tool's.md", "images/logo.png", "notes.md"];
        theirs.extend(own_ignore_file.then_some(".gitignore"));
        theirs.iter().for_each(|name| write(sandbox.local_dir().join(name), "*.tmp\n"));
        sync_local(&sandbox);
        write(sandbox.local_dir().join("later.md"), "");
        theirs.push("later.md");
        theirs.sort_unstable();

        git(&sandbox, &["add", "-A"]);
        let listed = git(&sandbox, &["ls-files"]).replace(".conversations/", "");
        assert_eq!(listed.lines().collect::<Vec<_>>(), theirs);

        sandbox.write_config("save: {commit: true}");
        sandbox.sync();
        assert!(git(&sandbox, &["status", "--short", "-uall"]).contains("Fix-the-cart.md"));
    }
}

#[test]
fn outside_a_repository_ripgrep_gets_a_list_of_its_own() {
    let (sandbox, session) = with_chat();
    sync_local(&sandbox);
    let [for_ripgrep, for_git] = [".ignore", ".gitignore"].map(|name| sandbox.local_dir().join(name));
    assert_eq!(support::read(&for_ripgrep), support::read(for_git));

    git(&sandbox, &["init", "-q"]);
    assert_eq!(git(&sandbox, &["status", "--short"]), "");
    session.turn("More", "Done.");
    sandbox.sync();
    assert!(!for_ripgrep.exists());
}

#[test]
fn a_project_that_is_gone_or_too_wide_gets_no_copy() {
    let sandbox = Sandbox::new();
    let writer = sandbox.writer("2.2.5");
    let root = sandbox.home().ancestors().last().unwrap().to_owned();
    for directory in [sandbox.path("gone"), sandbox.home().to_owned(), root.clone()] {
        writer.in_directory(&directory).session("Wide").turn("Hello", "Hi.");
    }
    sync_local(&sandbox);
    assert_eq!(sandbox.transcripts().len(), 3);
    for absent in [sandbox.path("gone"), sandbox.path(".conversations"), root.join(".conversations")] {
        assert!(!absent.exists(), "{}", absent.display());
    }
}

#[cfg(unix)]
#[test]
fn a_read_only_project_gets_no_copy() {
    use std::os::unix::fs::PermissionsExt;
    let (sandbox, session) = with_chat();
    fs::set_permissions(sandbox.project(), fs::Permissions::from_mode(0o555)).unwrap();
    sync_local(&sandbox);
    sandbox.transcript(&session.id).has("Fixed.");
    assert!(!sandbox.local_dir().exists());
}

#[cfg(unix)]
#[test]
fn a_link_that_a_repository_planted_is_not_followed() {
    for planted in [".conversations", ".conversations/images", ".conversations/.gitignore"] {
        let (sandbox, session) = with_chat();
        session.prompt_with("See", &[Attachment::png("a.png")]);
        let (link, target) = (sandbox.project().join(planted), sandbox.path("elsewhere"));
        for folder in [link.parent().unwrap(), &target] {
            fs::create_dir_all(folder).unwrap();
        }
        let aim = if planted.ends_with("ignore") { target.join("file") } else { target.clone() };
        std::os::unix::fs::symlink(aim, &link).unwrap();
        sync_local(&sandbox);
        sandbox.transcript(&session.id).has("Fixed.");
        assert_eq!(names_in(&target), [""; 0]);
    }
}

#[test]
fn worktrees_are_one_project_and_namesakes_are_two() {
    let sandbox = Sandbox::new();
    git(&sandbox, &["init", "-q"]);
    git(&sandbox, &["commit", "-q", "--allow-empty", "-m", "Start"]);
    git(&sandbox, &["worktree", "add", "-q", "../branch"]);
    let (below, namesake) = (sandbox.path("branch/src"), sandbox.path("other/shop"));
    for folder in [&below, &namesake] {
        fs::create_dir_all(folder).unwrap();
    }
    let writer = sandbox.writer("2.2.5");
    let [main, branch, other] = [&writer, &writer, &writer.in_directory(&namesake)].map(|writer| {
        let session = writer.session("Chat");
        session.turn("Hello", "Hi.");
        session.id.clone()
    });
    let moved = "UPDATE session_v2 SET directory = ? WHERE id = ?";
    writer.db().execute(moved, [below.to_str().unwrap(), &branch]).unwrap();
    sync_local(&sandbox);

    let folder = |id: &str| sandbox.transcript(id).path.parent().unwrap().to_owned();
    assert_eq!(folder(&main), folder(&branch));
    assert_ne!(folder(&main), folder(&other));
    for checkout in ["shop", "branch", "other/shop"] {
        assert_eq!(transcripts_in(sandbox.path(checkout).join(".conversations")).len(), 1, "{checkout}");
    }
}

#[test]
fn a_deleted_file_comes_back_with_a_change_or_a_rebuild() {
    let (sandbox, session) = with_chat();
    sandbox.sync();
    let path = sandbox.transcript(&session.id).path;
    fs::remove_file(&path).unwrap();
    sandbox.sync();
    assert!(!path.exists());
    sandbox.run(&["sync", "--rebuild"]).success();
    fs::remove_file(&path).unwrap();
    session.turn("More", "Done.");
    sandbox.sync();
    assert!(read(&path).contains("More"));
}

#[test]
fn an_unwritable_folder_is_named_once_and_filled_once_it_is_mended() {
    let sandbox = Sandbox::with_fixture("2.2.5");
    write(sandbox.global_dir(), "a file in the way");
    let failed = sandbox.run(&["sync", "--local"]).exits(1).stderr_has("change `save.global`");
    assert_eq!(failed.stderr.lines().count(), 1);
    assert_eq!(sandbox.local_transcripts().len(), 11);
    fs::remove_file(sandbox.global_dir()).unwrap();
    sandbox.sync();
    assert_eq!(sandbox.transcripts().len(), 11);
}

#[test]
fn two_machines_share_a_synced_folder_and_no_file_in_it() {
    let shared = Sandbox::new();
    let machines = [0, 1].map(|machine| {
        let mut sandbox = Sandbox::new();
        sandbox.set_env("OPENCODE_AUTOSAVE_GLOBAL_DIR", shared.project());
        let writer = sandbox.writer("2.2.5");
        writer.set_clock(1_800_000_000_000 + machine);
        let session = writer.session("Cart");
        session.turn("Fix the cart", "Fixed.");
        sandbox.sync();
        (sandbox, session)
    });
    for (sandbox, session) in &machines {
        session.turn("More", &format!("From {}.", session.id));
        sandbox.sync().lacks("edited");
    }
    let transcripts = transcripts_in(shared.project());
    assert_eq!((transcripts.len(), files_under(shared.project()).len()), (2, 2));
    for transcript in transcripts {
        transcript.has(&format!("From {}.", transcript.field("session_id").unwrap()));
    }
}

#[test]
fn the_flat_folder_has_oc_transcript_saves_names() {
    let mut sandbox = Sandbox::with_fixture("2.2.5");
    let flat = sandbox.path("flat");
    sandbox.set_env("OC_TRANSCRIPT_SAVE_PATH", &flat).sync();
    let id = sandbox.id("tools");
    assert_eq!(read(flat.join(format!("2027-01-02-16-52-05-{id}.md"))), sandbox.transcript(&id).text);
    assert_eq!(names_in(&flat.join("images")), names_in(&sandbox.global_dir().join("shop/images")));
}

#[test]
fn a_list_of_excludes_in_another_encoding_is_added_to_and_put_back() {
    let (sandbox, _) = with_chat();
    let (list, theirs) = (sandbox.project().join(".git/info/exclude"), b"caf\xe9\n");
    write(&list, theirs);
    write(sandbox.local_dir().join(".gitignore"), "notes\n");
    sandbox.run(&["sync", "--local"]).success();
    assert!(fs::read(&list).unwrap().len() > theirs.len());
    sandbox.write_config("save: {commit: true}");
    sandbox.sync();
    assert_eq!(fs::read(&list).unwrap(), theirs);
}
