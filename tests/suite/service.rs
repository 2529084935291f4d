//! The service's definitions, the log and the manual. `tests/e2e/systemd.rs` has the service at work.

use std::{fs, path::MAIN_SEPARATOR};

use support::{Daemon, Sandbox, eventually, files_under, read, run, write};

const ODD: &str = "Zoë 100% $HOME & co";

fn print(sandbox: &Sandbox, system: &str) -> support::Output {
    sandbox.run(&["service", "print", system])
}

fn wait_until_healthy(sandbox: &Sandbox) {
    eventually(|| sandbox.run(&["status"]).code == Some(0));
}

#[test]
fn each_definition_escapes_what_its_format_would_read() {
    let mut sandbox = Sandbox::new();
    sandbox.set_env("OPENCODE_AUTOSAVE_DIR", ODD).set_env("ANTHROPIC_API_KEY", "not for the service");
    let systemd = r#"Environment="OPENCODE_AUTOSAVE_DIR=Zoë 100%% $HOME & co""#;
    let launchd = "<key>OPENCODE_AUTOSAVE_DIR</key>\n    <string>Zoë 100% $HOME &amp; co</string>";
    let windows = "&quot;--env=OPENCODE_AUTOSAVE_DIR=Zoë 100% $HOME &amp; co&quot;";
    for (system, line) in [("systemd", systemd), ("launchd", launchd), ("windows", windows)] {
        let printed = print(&sandbox, system).success().stdout_has(line).stdout_has("XDG_DATA_HOME");
        printed.lacks("ANTHROPIC").lacks("{{");
    }
    assert!(files_under(sandbox.home()).is_empty());
}

#[test]
fn the_docs_name_every_variable_that_is_carried_over() {
    let docs = include_str!("../../docs/service.md");
    for name in opencode_autosave::settings::VARIABLES {
        assert!(docs.contains(&format!("`{name}`")), "{name}");
    }
}

#[test]
fn relative_paths_keep_their_meaning() {
    let mut sandbox = Sandbox::new();
    write(sandbox.project().join("mine.yaml"), "");
    sandbox.set_env("OPENCODE_AUTOSAVE_GLOBAL_DIR", "all").set_env("OC_TRANSCRIPT_SAVE_PATH", "off");
    let mut printed = sandbox.run(&["service", "print", "launchd", "--config", "mine.yaml", "--db", "a.db"]);
    for name in ["all", "mine.yaml", "a.db"] {
        printed =
            printed.stdout_has(&format!("<string>{}{MAIN_SEPARATOR}{name}<", sandbox.project().display()));
    }
    printed.success().stdout_has("<string>off</string>");
}

#[test]
fn a_value_cannot_add_a_line_to_a_definition() {
    let mut sandbox = Sandbox::new();
    sandbox.set_env("TZ", "UTC\nExecStartPre=/bin/false");
    for system in ["systemd", "launchd", "windows"] {
        print(&sandbox, system).exits(2).stderr_has("control character");
    }
}

#[cfg(unix)]
#[test]
fn a_link_on_the_path_is_installed_and_not_its_target() {
    let mut sandbox = Sandbox::new();
    let link = sandbox.path("opencode-autosave");
    std::os::unix::fs::symlink(support::binary(), &link).unwrap();
    sandbox.set_env("PATH", sandbox.path("."));
    print(&sandbox, "launchd").stdout_has(&format!("<string>{}</string>", link.display()));
}

#[cfg(target_os = "linux")]
#[test]
fn without_systemd_it_says_what_to_run_and_writes_nothing() {
    let mut sandbox = Sandbox::new();
    sandbox.set_env("PATH", "/nowhere");
    sandbox.run(&["service", "install"]).exits(2).stderr_has("opencode-autosave watch --log-file");
    sandbox.run(&["service", "start"]).exits(2).stderr_has("service install");
    sandbox.run(&["service", "uninstall"]).success().stdout_has("not installed");
    sandbox.write_config("sav: {}");
    sandbox.run(&["service", "install"]).exits(2).stderr_has("sav");
    assert_eq!(files_under(sandbox.home()), [sandbox.config_path()]);
}

#[test]
fn stop_ends_a_daemon_that_was_started_by_hand_after_it_has_saved() {
    let sandbox = Sandbox::new();
    let session = sandbox.writer("2.2.5").session("By hand");
    let mut daemon = sandbox.watch();
    wait_until_healthy(&sandbox);
    session.turn("Last words?", "Goodbye.");
    sandbox.run(&["service", "stop"]).success().stdout_has("Stopped");
    sandbox.transcript(&session.id).has("Goodbye.");
    assert_eq!(daemon.wait(), Some(0));
    sandbox.run(&["service", "stop"]).success().stdout_has("not running");
}

/// The supervisor of a daemon that has just failed on a wrong config.
fn supervise_a_failure(sandbox: &Sandbox, variable: &str) -> Daemon {
    sandbox.write_config("sav: {}");
    let supervisor =
        sandbox.spawn(&["service", "supervise", "--until-touched=stop", "--env", variable, "--", "watch"]);
    supervisor.wait_for_log("sav");
    supervisor
}

#[test]
fn the_supervisor_sets_variables_restarts_a_failure_and_ends_with_the_daemon() {
    let sandbox = Sandbox::new();
    let folder = sandbox.path(ODD);
    sandbox.writer("2.2.5").session("Supervised").turn("Hello", "Hi.");
    write(sandbox.project().join("stop"), "");
    let mut supervisor =
        supervise_a_failure(&sandbox, &format!("OPENCODE_AUTOSAVE_GLOBAL_DIR={}", folder.display()));
    sandbox.write_config("");
    eventually(|| support::transcripts_in(&folder).len() == 1);
    sandbox.run(&["service", "stop"]).success();
    assert_eq!(supervisor.wait(), Some(0));
}

#[test]
fn a_stop_ends_a_supervisor_whose_daemon_keeps_failing() {
    let sandbox = Sandbox::new();
    let mut supervisor = supervise_a_failure(&sandbox, "TZ=UTC");
    write(sandbox.project().join("stop"), "");
    assert_eq!(supervisor.wait(), Some(0));
}

/// Wine stores a task and never runs it, so the test plays the scheduler.
#[cfg(windows)]
#[test]
#[ignore = "registers a scheduled task; `.ci/cross` runs it under Wine"]
fn the_scheduled_task_is_registered_run_and_removed() {
    use std::os::windows::process::CommandExt;

    let mut sandbox = Sandbox::named(ODD);
    sandbox.set_env("USERNAME", "autosave-test").set_env("OPENCODE_AUTOSAVE_DIR", r"local copies\");
    let session = sandbox.writer("2.2.5").session("Scheduled");
    let mut install = sandbox.spawn(&["service", "install"]);
    let bytes = support::wait_for(|| fs::read(sandbox.data().join("task.xml")).ok());
    let units: Vec<_> = bytes.as_chunks().0.iter().map(|&unit| u16::from_le_bytes(unit)).collect();
    let task = String::from_utf16(&units).unwrap();
    assert_eq!(task, format!("\u{feff}{}", print(&sandbox, "windows").stdout));

    let arguments = task.split_once(".exe&quot; ").unwrap().1.split_once("</Arguments>").unwrap().0;
    let mut command = sandbox.command(&[]);
    command.raw_arg(arguments.replace("&quot;", "\"").replace("&amp;", "&"));
    command.env_remove("XDG_DATA_HOME").env_remove("OPENCODE_AUTOSAVE_DIR");
    // Installing first stops whichever daemon is running.
    let mut supervisor = Daemon::spawn(&mut command);
    while install.is_running() {
        eventually(|| !install.is_running() || !supervisor.is_running());
        if !supervisor.is_running() {
            supervisor = Daemon::spawn(&mut command);
        }
    }
    assert_eq!(install.wait(), Some(0));
    session.turn("Is it on?", "It is on.");
    eventually(|| support::transcripts_in(sandbox.project().join("local copies")).len() == 1);

    sandbox.run(&["service", "uninstall"]).success().stdout_has("Removed");
    assert_eq!(supervisor.wait(), Some(0));
    run(sandbox.program("schtasks").args(["/delete", "/tn", "opencode-autosave-autosave-test", "/f"]))
        .exits(1);
    assert!(read(sandbox.data().join("watch.log")).contains("stopped"));
}

#[test]
fn a_full_log_file_replaces_the_one_before() {
    let sandbox = Sandbox::new();
    let (log, old) = (sandbox.path("logs/watch.log"), sandbox.path("logs/watch.log.old"));
    let nearly_full = "x".repeat(999_999);
    write(&log, &nearly_full);
    write(&old, "older");
    let mut daemon = sandbox.spawn(&["watch", "--log-file", log.to_str().unwrap()]);
    // For a moment there is no log.
    eventually(|| fs::read_to_string(&log).is_ok_and(|log| log.contains("waiting for OpenCode")));
    sandbox.run(&["service", "stop"]).success();
    assert_eq!((daemon.wait(), daemon.log()), (Some(0), String::new()));
    assert!(read(&old).starts_with(&nearly_full));
    assert!(read(&log).ends_with(" stopped\n") && read(&log).len() < 1000);

    sandbox.write_config("sav: {}");
    sandbox.run(&["watch", "--log-file", log.to_str().unwrap()]).exits(2);
    assert!(read(&log).contains("error: "), "the reason for not starting is in the log");
    sandbox.run(&["watch", "--log-file", "."]).exits(2).stderr_has("cannot write the log");
}

#[test]
fn debug_lines_come_only_when_asked_for_and_errors_always() {
    let cases = [
        ("RUST_LOG", "debug", true),
        ("RUST_LOG", "warn,opencode_autosave=debug", true),
        ("RUST_LOG", "other_program=debug", false),
        ("OC_TRANSCRIPT_SAVE_DEBUG", "TRUE", true),
        ("OC_TRANSCRIPT_SAVE_DEBUG", "0", false),
    ];
    for (name, value, is_debug) in cases {
        let sandbox = Sandbox::new();
        sandbox.writer("2.2.5").session("Logged").turn("Hello", "Hi.");
        let daemon = Daemon::spawn(sandbox.command(&["watch"]).env(name, value));
        daemon.wait_for_log("caught up");
        assert_eq!(daemon.log().contains("debug: "), is_debug, "{name}={value}");
        assert!(!daemon.log().contains('\x1b'));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn only_the_journal_gets_priorities_instead_of_times() {
    use std::os::unix::fs::MetadataExt;

    let sandbox = Sandbox::new();
    let journal = fs::File::create(sandbox.path("journal")).unwrap();
    let stream = journal.metadata().map(|file| format!("{}:{}", file.dev(), file.ino())).unwrap();
    let mut watch = sandbox.command(&["watch"]);
    let mut inheritor = Daemon::spawn(watch.env("JOURNAL_STREAM", stream));
    inheritor.wait_for_log("waiting");
    assert!(inheritor.log().starts_with("20"));
    inheritor.kill();

    let mut service = watch.stderr(journal).spawn().unwrap();
    eventually(|| read(sandbox.path("journal")).ends_with('\n'));
    service.kill().and_then(|()| service.wait()).unwrap();
    assert!(read(sandbox.path("journal")).starts_with("<6>waiting"));
}

#[test]
fn the_manual_covers_every_public_command() {
    let sandbox = Sandbox::new();
    run(sandbox.command(&["manual"]).arg(sandbox.home())).success();
    assert!(read(sandbox.path("man/opencode-autosave-watch.1")).contains(r"\-\-log\-file"));
    assert!(read(sandbox.path("man/opencode-autosave-service-install.1")).contains(".SH SYNOPSIS"));
    let pages = files_under(sandbox.path("man"));
    let is_hidden = |name: &str| ["manual", "supervise", "help"].iter().any(|word| name.contains(word));
    assert!(!pages.iter().any(|page| is_hidden(page.file_name().unwrap().to_str().unwrap())), "{pages:?}");
    for file in
        ["opencode-autosave.bash", "_opencode-autosave", "opencode-autosave.fish", "_opencode-autosave.ps1"]
    {
        assert!(read(sandbox.path("completions").join(file)).contains("uninstall"), "{file}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn the_config_of_a_service_holds_while_that_is_stopped() {
    let sandbox = Sandbox::new();
    let config = sandbox.path("own.yaml");
    write(&config, "save: {exclude: ~/shop}\nredact: {exact: [Falconridge]}");
    write(sandbox.path(".config/systemd/user/opencode-autosave.service"), "");
    let launch =
        serde_json::json!({"program": "", "arguments": ["watch", "--config", config], "variables": {}});
    write(sandbox.data().join("service.json"), launch.to_string());
    sandbox.writer("2.2.5").session("Private").turn("Hello", "Hello.");
    sandbox.run(&["list", "--all"]).success().stderr_has("empty");
    sandbox.run_with_input(&["redact"], "Falconridge").stdout_has("[REDACTED:custom]");
    sandbox.sync();
    sandbox.watch().wait_for_log("caught up");
    assert_eq!(sandbox.transcripts(), []);
    fs::remove_file(config).unwrap();
    sandbox.run(&["list"]).exits(2).stderr_has("own.yaml is gone; put it back");
}
