//! The service under a real `systemd --user`, which runs in namespaces of its own.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;

use support::{Daemon, Output, Sandbox, Writer, binary, eventually, run, transcripts_in, write};

use crate::copy_binary;

const UNIT: &str = "opencode-autosave.service";

/// A logged-in user, whose manager ends when this is dropped.
struct Login<'a> {
    sandbox: &'a Sandbox,
    manager: Daemon,
}

impl<'a> Login<'a> {
    /// As on most desktops, the manager knows none of the shell's variables.
    fn new(sandbox: &'a Sandbox) -> Self {
        let mut unshare = sandbox.program("unshare");
        unshare.env_clear().env("PATH", "/usr/bin:/bin").env("HOME", sandbox.home());
        unshare.env("XDG_RUNTIME_DIR", "/run/user/1000").env("SYSTEMD_LOG_TARGET", "console");
        unshare.args(["--map-root-user", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc"]);
        unshare.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/e2e/user-manager.sh"));
        let login = Self { sandbox, manager: Daemon::spawn(&mut unshare) };
        // Until then, entering the namespaces would still show the machine's own `/run`.
        eventually(|| Path::new(&format!("/proc/{}/root/run/cgroup", login.manager.pid())).exists());
        eventually(|| login.systemctl(&["show", "--property=Version"]).code == Some(0));
        login
    }

    fn run(&self, program: impl AsRef<OsStr>, args: &[&str]) -> Output {
        let manager = self.manager.pid();
        let mut enter = self.sandbox.program("nsenter");
        enter.env("XDG_RUNTIME_DIR", "/run/user/1000");
        enter.args([format!("--target={manager}"), format!("--pid=/proc/{manager}/ns/pid_for_children")]);
        enter.args([
            "--user",
            "--mount",
            "--preserve-credentials",
            "unshare",
            "--map-user=1000",
            "--map-group=1000",
        ]);
        run(enter.arg(program).args(args))
    }

    fn systemctl(&self, args: &[&str]) -> Output {
        self.run("systemctl", &[&["--user"], args].concat())
    }

    fn property(&self, name: &str) -> String {
        self.systemctl(&["show", "--value", "--property", name, UNIT]).success().stdout.trim().into()
    }

    fn signal_daemon(&self, signal: &str) {
        let pid = self.property("MainPID");
        assert_ne!(pid, "0", "the daemon is not running");
        self.run("sh", &["-c", &format!("kill -s {signal} {pid}")]).success();
    }
}

#[test]
fn installs_restarts_catches_up_and_uninstalls() {
    let sandbox = Sandbox::new();
    let session = sandbox.writer("2.2.5").session("Under systemd");
    session.turn("First question", "Before the service.");
    let login = Login::new(&sandbox);
    let autosave = |args: &[&str]| login.run(binary(), args);

    autosave(&["service", "install"]).success().stdout_has("~/.local/share/opencode-autosave/transcripts");
    assert_eq!([login.property("ActiveState"), login.property("UnitFileState")], ["active", "enabled"]);
    assert_ne!(login.property("StatusText"), "");
    let unit = login.property("FragmentPath");
    login
        .run("systemd-analyze", &["--user", "--recursive-errors=yes", "--man=no", "verify", &unit])
        .success();
    sandbox.wait_for_text(&session.id, "Before the service.");
    session.turn("Second question", "Beside the service.");
    sandbox.wait_for_text(&session.id, "Beside the service.");
    autosave(&["status"]).success();

    login.signal_daemon("KILL");
    session.turn("Third question", "While it was dead.");
    sandbox.wait_for_text(&session.id, "While it was dead.");
    assert_eq!(login.property("NRestarts"), "1");

    for _ in 0..2 {
        autosave(&["service", "stop"]).success();
    }
    assert_eq!([login.property("ActiveState"), login.property("Result")], ["inactive", "success"]);
    autosave(&["status"]).exits(1).stdout_has("service start");
    for action in ["start", "start", "install"] {
        autosave(&["service", action]).success();
        autosave(&["status"]).success();
    }

    drop(login);
    session.turn("Fourth question", "Between two logins.");
    let login = Login::new(&sandbox);
    sandbox.wait_for_text(&session.id, "Between two logins.");

    for _ in 0..2 {
        login.run(binary(), &["service", "uninstall"]).success();
    }
    assert_eq!([login.property("LoadState"), login.property("ActiveState")], ["not-found", "inactive"]);
    assert_eq!(support::files_under(sandbox.path(".config/systemd")), [""; 0].map(Path::new));
    login.run(binary(), &["status"]).exits(1).stdout_has("service install");
    sandbox.transcript(&session.id).has("Before the service.");
}

#[test]
fn odd_paths_and_the_shells_variables_reach_the_daemon_and_a_move_is_mended() {
    let mut sandbox = Sandbox::named("Zoë 100%h $HOME & co");
    let transcripts = sandbox.path(r#"it's "%n" ${USER} \ 会话"#);
    sandbox.set_env("OPENCODE_AUTOSAVE_GLOBAL_DIR", &transcripts);
    sandbox.set_env("XDG_CONFIG_HOME", sandbox.path("other config"));
    let session = sandbox.writer("1.19.5").session("Odd paths");
    let is_saved = |text: &str| transcripts_in(&transcripts).iter().any(|file| file.text.contains(text));
    let login = Login::new(&sandbox);

    let (first, second) = (sandbox.path("bin/opencode-autosave"), sandbox.path("o'bin/opencode-autosave"));
    copy_binary(&first);
    login.run(&first, &["service", "install"]).success().stdout_has("OPENCODE_AUTOSAVE_GLOBAL_DIR");
    session.turn("Where to?", "From the first place.");
    eventually(|| is_saved("From the first place."));

    fs::rename(first.parent().unwrap(), second.parent().unwrap()).unwrap();
    login.run(&second, &["status"]).exits(1).stdout_has("service install");
    login.run(&second, &["service", "install"]).success();
    session.turn("And now?", "From the second place.");
    eventually(|| is_saved("From the second place."));
    login.run(&second, &["status"]).success();
}

#[test]
fn status_tells_what_will_keep_the_service_from_starting() {
    let sandbox = Sandbox::new();
    let config = sandbox.path("work.yaml");
    write(&config, "save: {local: false}");
    let login = Login::new(&sandbox);
    let autosave = |args: &[&str]| login.run(binary(), args);
    let mut by_hand = sandbox.watch();
    by_hand.wait_for_log("waiting");
    autosave(&["service", "install", "--config", config.to_str().unwrap()])
        .success()
        .stdout_has("in place of");
    assert_eq!(by_hand.wait(), Some(0));
    let program = binary().into_os_string().into_string().unwrap();
    login
        .run("env", &["TZ=Asia/Tokyo", &program])
        .success()
        .stdout_has("differ in TZ")
        .stdout_has("work.yaml");

    login.systemctl(&["disable", UNIT]).success();
    autosave(&["status"]).exits(1).stdout_has("will not start at login");
    autosave(&["service", "stop"]).success();
    write(&config, "save: {lokal: false}");
    autosave(&["status"]).exits(1).stdout_has("lokal");
    autosave(&["service", "start"]).exits(2).stderr_has("lokal");
}

#[test]
fn installing_again_keeps_the_flags_and_names_the_variables_that_are_lost() {
    let sandbox = Sandbox::new();
    let (config, database) = (sandbox.path("work.yaml"), sandbox.path("work.db"));
    write(&config, "redact: {exact: [[Nightjar, CODENAME]]}");
    let session = Writer::open(&database, "2.2.5", &sandbox.project()).session("Plans");
    let login = Login::new(&sandbox);
    let autosave = |args: &[&str]| login.run(binary(), args);
    let [program, config, database] = [binary(), config, database].map(|it| it.display().to_string());
    let install = ["OPENCODE_AUTOSAVE_DIR=off", &program, "service", "install"];
    login.run("env", &[&install[..], &["--config", &config, "--db", &database]].concat()).success();

    let again = autosave(&["service", "install"]).success();
    again.stdout_has("keeps its --config, --db.").stdout_has("no longer has OPENCODE_AUTOSAVE_DIR");
    session.turn("What is it called?", "Project Nightjar.");
    sandbox.wait_for_text(&session.id, "CODENAME").lacks("Nightjar");

    autosave(&["service", "uninstall"]).success();
    autosave(&["service", "print"]).success().lacks("work.");
}

#[test]
fn the_watchdog_replaces_a_daemon_that_hangs_and_spares_an_idle_one() {
    let sandbox = Sandbox::new();
    write(sandbox.path(&format!(".config/systemd/user/{UNIT}.d/quick.conf")), "[Service]\nWatchdogSec=16\n");
    let session = sandbox.writer("2.2.5").session("Watched");
    let login = Login::new(&sandbox);
    login.run(binary(), &["service", "install"]).success();
    let started = login.property("WatchdogTimestampMonotonic");
    eventually(|| login.property("WatchdogTimestampMonotonic") != started);
    assert_eq!(login.property("NRestarts"), "0");

    login.signal_daemon("STOP");
    session.turn("Anyone there?", "After the hang.");
    sandbox.wait_for_text(&session.id, "After the hang.");
    assert_eq!(login.property("NRestarts"), "1");
}
