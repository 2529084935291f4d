//! Long outputs, which OpenCode cuts short and keeps whole for only a week.

use std::{
    fs,
    path::{Path, PathBuf},
};

use support::{FIXTURES, files_under, read, secret, write};

use super::*;

/// A conversation with a command whose output was cut, and is said to be whole at `named`.
fn cut_short(opencode: &Writer, named: &Path) -> Session {
    let session = opencode.session("Run the tests");
    session.prompt("q1");
    let notice = format!("a1\n\n[showing lines 9-9 of 9; full output saved to {}]", named.display());
    session.reply().shell("npm test", &notice).finish();
    let change = match opencode.is_v2() {
        true => "UPDATE session_message SET data = json_set(data, '$.content[0].state.metadata.truncated', json('true'))
                 WHERE session_id = ?1 AND type = 'assistant' AND ?2 IS NOT NULL",
        false => "UPDATE part SET data = json_set(data, '$.state.metadata.outputPath', ?2)
                  WHERE session_id = ?1 AND data ->> 'type' = 'tool'",
    };
    opencode.db().execute(change, [&session.id, named.to_str().unwrap()]).unwrap();
    session
}

fn output_file(sandbox: &Sandbox, opencode: &Writer) -> PathBuf {
    sandbox.opencode_data().join(if opencode.is_v2() { "shell/p1/sh_1.out" } else { "tool-output/tool_1" })
}

fn rescued(sandbox: &Sandbox) -> Vec<String> {
    let files = files_under(sandbox.global_dir()).into_iter();
    files.filter(|path| path.extension() == Some("txt".as_ref())).map(read).collect()
}

#[test]
fn the_recorded_output_is_rescued_though_the_data_folder_has_moved() {
    let whole: String = (1..=2500).map(|number| format!("{number}\n")).collect();
    for release in FIXTURES {
        let sandbox = Sandbox::with_verbatim_fixture(release);
        sandbox.sync();
        assert!(rescued(&sandbox) == [&*whole], "{release}");
        sandbox.transcript(&sandbox.id("tools")).has("[Full output](files/");
    }
}

#[test]
fn a_rescued_output_is_redacted_and_outlives_the_original() {
    in_each_release(|sandbox, opencode| {
        let (original, token) = (output_file(sandbox, &opencode), secret("ghp_%a{36}"));
        write(&original, [b"\x1b[32mPASS\x1b[0m \xff ", token.as_bytes(), b"\r\n"].concat());
        let session = cut_short(&opencode, &original);
        sandbox.sync();
        fs::remove_file(original).unwrap();
        turns(&session, [2]);
        fs::remove_dir_all(sandbox.global_dir()).unwrap();
        assert_synced(sandbox, &session.id, "q1 a1 q2 a2");
        assert_eq!(rescued(sandbox), ["PASS \u{fffd} [REDACTED:github-token]\n"]);
        sandbox.transcript(&session.id).has("[Full output](files/").lacks("emoved");
    });
}

#[test]
fn an_output_past_the_limit_gets_a_note() {
    let sandbox = Sandbox::new();
    let opencode = sandbox.writer("2.2.5");
    let original = output_file(&sandbox, &opencode);
    write(&original, "");
    fs::File::options().write(true).open(&original).unwrap().set_len(40_000_000).unwrap();
    let session = cut_short(&opencode, &original);
    assert_synced(&sandbox, &session.id, "q1 a1");
    sandbox.transcript(&session.id).has("40.0 MB").has("limit");
    assert!(rescued(&sandbox).is_empty());
}

#[test]
fn no_file_outside_the_output_folders_is_opened() {
    in_each_release(|sandbox, opencode| {
        let data = sandbox.opencode_data();
        let mut paths =
            vec![sandbox.path("diary.txt"), sandbox.path("tool-output/tool_2"), data.join("log.txt")];
        paths.iter().chain([&output_file(sandbox, &opencode)]).for_each(|path| write(path, "private"));
        let folder = output_file(sandbox, &opencode).parent().unwrap().to_owned();
        paths.extend(["../log.txt", "../../log.txt", "."].map(|path| folder.join(path)));
        #[cfg(unix)]
        {
            std::os::unix::fs::symlink(sandbox.path("diary.txt"), folder.join("link")).unwrap();
            paths.push(folder.join("link"));
        }
        paths.iter().for_each(|path| drop(cut_short(&opencode, path)));
        sandbox.sync();
        assert_eq!(sandbox.transcripts().len(), paths.len());
        assert!(rescued(sandbox).is_empty());
    });
}

#[test]
fn a_program_redraws_its_lines_and_a_file_does_not() {
    for release in ["1.19.5", "2.2.5"] {
        let sandbox = Sandbox::new();
        let session = sandbox.writer(release).session("Rows");
        session.prompt("q1");
        let input = serde_json::json!({"filePath": "a.csv"});
        session.reply().tool("read", input, "one\rtwo").shell("build", "10%\r100%").finish();
        sandbox.sync();
        sandbox.transcript(&session.id).has("\none\ntwo\n").has("\n100%\n").lacks("10%");
    }
}
