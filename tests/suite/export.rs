//! `export`: what it writes, what it chooses, and what it leaves alone.

use std::path::Path;

use serde_json::{Value, json};
use support::{Attachment, Sandbox, files_under, read, write};

/// The names of the files in a folder below the project, with `/`.
fn names(sandbox: &Sandbox, folder: &str) -> Vec<String> {
    let folder = sandbox.project().join(folder);
    let name = |path: &Path| path.strip_prefix(&folder).unwrap().to_str().unwrap().replace('\\', "/");
    files_under(&folder).iter().map(|path| name(path)).collect()
}

fn sessions(sandbox: &Sandbox, folder: &str) -> Vec<Value> {
    let data: Value = read(sandbox.project().join(folder).join("data/sessions.json")).parse().unwrap();
    assert_eq!(data["format"], 1);
    data["sessions"].as_array().unwrap().clone()
}

fn titles(sandbox: &Sandbox, folder: &str) -> Vec<Value> {
    sessions(sandbox, folder).iter().map(|session| session["title"].clone()).collect()
}

/// Conversations called `One` and `Two` in the project, and `Three` in `blog`, at 23:00 UTC on 2027-01-02.
fn three_conversations() -> (Sandbox, [support::Session; 3]) {
    let mut sandbox = Sandbox::new();
    sandbox.set_env("TZ", "UTC0");
    let writer = sandbox.writer("2.2.5");
    writer.set_clock(1_798_930_800_000);
    let sessions = [
        writer.session("One"),
        writer.session("Two"),
        writer.in_directory(&sandbox.path("blog")).session("Three"),
    ];
    sessions[0].prompt_with("Look", &[Attachment::png("shot.png")]);
    sessions[1].turn("Ask", "Answer");
    sessions[2].turn("Ask", "Answer");
    (sandbox, sessions)
}

#[test]
fn writes_a_site_and_json_with_no_set_up() {
    let (sandbox, _) = three_conversations();
    sandbox.run(&["export"]).success().stdout_has("3 conversations").stdout_has("index.html");
    assert_eq!(
        names(&sandbox, "opencode_export"),
        [
            ".opencode-autosave-export",
            "assets/site.js",
            "assets/style.css",
            "data/sessions.json",
            "index.html",
            "sessions/01_2027-01-02_One.html",
            "sessions/02_2027-01-02_Two.html",
            "sessions/03_2027-01-02_Three.html",
            "sessions/images/01_2027-01-02_One-0.png",
        ]
    );
    #[cfg(unix)]
    for file in files_under(sandbox.project().join("opencode_export")) {
        let mode = |path: &Path| std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o777;
        assert_eq!((mode(&file), mode(file.parent().unwrap())), (0o600, 0o700), "{}", file.display());
    }
}

#[test]
fn the_json_of_a_recording_is_whole_and_masked() {
    let mut sandbox = Sandbox::with_verbatim_fixture("2.2.5");
    let ids = ["images", "subagents"].map(|label| sandbox.id(label));
    sandbox.set_env("TZ", "UTC0").run(&["export", "--out", "two", "--no-html", &ids[0], &ids[1]]).success();
    insta::assert_snapshot!(format!("{:#}", json!(sessions(&sandbox, "two"))));
    assert!(!names(&sandbox, "two").iter().any(|name| name.ends_with(".html") || name.starts_with("assets")));

    sandbox.run(&["export", "--out", "all"]).success();
    let all = sandbox.project().join("all");
    let sessions = sessions(&sandbox, "all");
    let blocks = sessions.iter().flat_map(|it| it["messages"].as_array().unwrap());
    let files: Vec<_> =
        blocks.flat_map(|it| it["blocks"].as_array().unwrap()).filter_map(|it| it["file"].as_str()).collect();
    assert!(!files.is_empty() && files.iter().all(|file| all.join(file).is_file()), "{files:?}");
    for file in files_under(all) {
        assert!(!String::from_utf8_lossy(&std::fs::read(&file).unwrap()).contains("made-up-for-tests"));
    }
}

#[test]
fn chooses_by_project_or_by_id_and_has_what_opencode_deleted() {
    let (sandbox, [one, two, _]) = three_conversations();
    sandbox.sync();
    two.delete();
    sandbox.run(&["export", "--out", "a", "--project", "blog"]).success();
    assert_eq!(titles(&sandbox, "a"), ["Three"]);
    sandbox.run(&["export", "--out", "b", &two.id[two.id.len() - 8..], &one.id, &one.id]).success();
    assert_eq!(titles(&sandbox, "b"), ["One", "Two"]);
    assert!(sessions(&sandbox, "b")[1]["deleted_at"].is_string());
}

#[test]
fn an_opencode_export_config_works_as_it_is() {
    let (sandbox, [_, _, three]) = three_conversations();
    let config = format!(
        "db: auto\nproject:\n  directory: \"o\"\nselect:\n  min_messages: 2\n  min_text_bytes: 4\n  exclude: [{}]\n\
         output:\n  dir: ./site\n  formats: [html]\n  vendor: download\n  timezone: Asia/Shanghai\n\
         redact:\n  builtin: true\n  exact: [[Answer, \"<hidden>\"]]\n  patterns: [[\"Tw.\", Second]]\n",
        three.id
    );
    write(sandbox.project().join("export.yaml"), config);
    sandbox.run(&["export", "--config", "export.yaml"]).success();
    assert_eq!(names(&sandbox, "site")[3..], ["index.html", "sessions/01_2027-01-03_Second.html"]);
    let page = read(sandbox.project().join("site/sessions/01_2027-01-03_Second.html"));
    assert!(page.contains("&lt;hidden&gt;") && page.contains("2027-01-03 07:00") && !page.contains("Answer"));
    assert!(!read(sandbox.project().join("site/index.html")).contains("Two"));
}

#[test]
fn never_replaces_a_file_that_it_did_not_write() {
    let (sandbox, _) = three_conversations();
    let index = sandbox.project().join("site/index.html");
    write(&index, "mine");
    sandbox.run(&["export", "--out", "site"]).exits(2).stderr_has("index.html was not written by export");
    assert_eq!(names(&sandbox, "site"), ["index.html"]);

    std::fs::remove_file(&index).unwrap();
    sandbox.run(&["export", "--out", "site"]).success();
    sandbox.run(&["export", "--out", "site"]).success();
    write(&index, "edited");
    sandbox.run(&["export", "--out", "site"]).exits(2).stderr_has("move it");
    assert_eq!(read(index), "edited");
}

#[test]
fn one_conversation_that_fails_does_not_stop_the_others() {
    let (sandbox, [one, ..]) = three_conversations();
    let picture = sandbox.project().join("site/sessions/images/01_2027-01-02_One-0.png");
    write(&picture, "mine");
    let report = sandbox.run(&["export", "--out", "site", "--json"]).exits(1).json();
    assert_eq!((&report["conversations"], &report["problems"][0]["subject"]), (&json!(2), &json!(one.id)));
    assert_eq!(titles(&sandbox, "site"), ["Two", "Three"]);
    assert_eq!(read(picture), "mine");
}

#[test]
fn a_later_export_removes_only_its_own_stale_files() {
    let (sandbox, [_, two, _]) = three_conversations();
    sandbox.run(&["export", "--out", "site"]).success();
    let everything = names(&sandbox, "site");
    sandbox.run(&["export", "--out", "site", "--no-html", &two.id]).success();
    assert_eq!(
        names(&sandbox, "site"),
        everything,
        "the pages of the first export still have their pictures"
    );

    write(sandbox.project().join("site/sessions/notes.html"), "mine");
    write(sandbox.project().join("site/sessions/03_2027-01-02_Three.html"), "edited");
    sandbox.run(&["export", "--out", "site", &two.id]).success().stdout_has("of an earlier export");
    assert_eq!(
        names(&sandbox, "site/sessions"),
        ["01_2027-01-02_Two.html", "03_2027-01-02_Three.html", "notes.html"]
    );
}

#[test]
fn a_ledger_cannot_reach_outside_its_folder() {
    let (sandbox, _) = three_conversations();
    sandbox.run(&["export", "--out", "a"]).success();
    let ledger = read(sandbox.project().join("a/.opencode-autosave-export"));
    write(
        sandbox.project().join("b/.opencode-autosave-export"),
        ledger.replace(" sessions/", " ../a/sessions/"),
    );
    let before = names(&sandbox, "a");
    sandbox.run(&["export", "--out", "b"]).success();
    assert_eq!(names(&sandbox, "a"), before);
}

#[test]
fn says_why_it_cannot_run_and_writes_nothing() {
    let (sandbox, _) = three_conversations();
    write(sandbox.project().join("file"), "");
    sandbox.run(&["export", "--out", "file"]).exits(2).stderr_has("choose a folder");
    sandbox.run(&["export", "--no-html", "--no-json"]).exits(2).stderr_has("nothing to export");
    sandbox.run(&["export", "--project", "nowhere"]).exits(2).stderr_has("no conversation");
    sandbox.run(&["export", "ses_nosuch"]).exits(2).stderr_has("ses_nosuch");
    sandbox.write_config("select: {min_messages: 30}");
    sandbox.run(&["export"]).exits(2).stderr_has("`select` in the config skips every conversation");
    assert!(!sandbox.project().join("opencode_export").exists());
}

#[test]
fn an_id_that_an_option_would_leave_out_is_an_error() {
    let (sandbox, [one, _, three]) = three_conversations();
    sandbox.run(&["export", &one.id, &three.id, "--project", "blog"]).exits(2).stderr_has(&one.id);
}
