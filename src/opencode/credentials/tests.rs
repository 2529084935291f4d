use support::{Sandbox, secret, write};

use super::*;
use crate::redact::{Redactor, Rules};

fn credentials(sandbox: &Sandbox) -> Credentials {
    let locations =
        Locations { data_folders: vec![sandbox.opencode_data()], discover: true, named: Vec::new() };
    Credentials::new(&locations, &sandbox.path(".config/opencode"))
}

fn project(sandbox: &Sandbox) -> Project {
    Project { directory: sandbox.project(), root: sandbox.project() }
}

/// Whether each value is masked, whole, where nothing else gives it away.
#[track_caller]
fn assert_knows(known: &Known, secrets: &[&str], others: &[&str]) {
    for (value, is_secret) in secrets.iter().map(|it| (it, true)).chain(others.iter().map(|it| (it, false))) {
        let mut text = format!("see {value} now").into();
        Redactor::new(&Rules::default()).json(&mut text, known);
        let text = text.as_str().unwrap();
        let is_masked = text.starts_with("see [REDACTED:") && text.ends_with("] now");
        assert!(if is_secret { is_masked } else { !text.contains("[REDACTED") }, "{value}: {text}");
    }
}

#[test]
fn a_dotenv_file_gives_its_secrets_however_they_are_written() {
    let sandbox = Sandbox::new();
    let lines = [
        "DB_PASSWORD=otter-9-dances # staging",
        "export SHOP_KEY = 'heron 7 wades'",
        r#"API_TOKEN="say \"lynx\" 42""#,
        "jwt_secret=blue_otter_secret",
        "ADMIN_PASS=marten77#tail",
        "# OLD_PASSWORD=badger-3-digs",
        "DATABASE_URL=postgres://app:p%40ss-w0rd-9@db.internal/shop",
        "PUBLIC_URL=https://shop.example.com/checkout",
        "AUTH_DOMAIN=shop-production.example.com",
        "CACHE_KEY=product-listing-v2",
        "QUEUE_KEY=outgoing-messages",
        "GOOGLE_APPLICATION_CREDENTIALS=service-account.json",
        "POSTGRES_USER=invoiceninja",
        "POSTGRES_PASSWORD=invoiceninja",
        "REDIS_PASSWORD=redis",
        "MAIL_PASSWORD=${DB_PASSWORD}",
    ];
    write(sandbox.project().join(".env"), lines.join("\r\n"));
    let secrets =
        ["otter-9-dances", "heron 7 wades", "say \"lynx\" 42", "blue_otter_secret", "marten77#tail"];
    let known = credentials(&sandbox).known_in(&project(&sandbox));
    assert_knows(&known, &secrets, &["https://shop.example.com/checkout", "shop-production.example.com"]);
    assert_knows(&known, &["marten77", "badger-3-digs", "p@ss-w0rd-9"], &["product-listing-v2", "redis"]);
    assert_knows(
        &known,
        &[],
        &["outgoing-messages", "service-account.json", "invoiceninja", "${DB_PASSWORD}"],
    );
    assert_knows(&credentials(&sandbox).own(), &[], &secrets);
}

#[test]
fn the_usual_dotenv_files_of_a_project_are_read_and_templates_are_not() {
    let sandbox = Sandbox::new();
    let read = [
        ".env.local",
        ".envrc",
        "prod.env",
        ".dev.vars",
        "backend/.env",
        "apps/site/.ENV",
        "a/.env",
        "a/b/.env",
    ];
    let unread = [".env.example", "sample.env", "../.env", "node_modules/x/.env", "vendor/.env"];
    let value = |file: &str| format!("otter-{}-dances", Stamp::of(file).0.unsigned_abs());
    for file in read.iter().chain(&unread) {
        write(sandbox.project().join(file), format!("SECRET={}", value(file)));
    }
    let known =
        credentials(&sandbox).known_in(&Project { directory: sandbox.path("shop/a/b"), ..project(&sandbox) });
    read.iter().for_each(|file| assert_knows(&known, &[&value(file)], &[]));
    unread.iter().for_each(|file| assert_knows(&known, &[], &[&value(file)]));
}

#[test]
fn opencodes_logins_are_read_from_its_files_and_tables() {
    let sandbox = Sandbox::new();
    let auth = r#"{
        "acme": {"type": "api", "key": "acme-otter-1", "metadata": {"resourceName": "western-europe-2"}},
        "plan": {"type": "oauth", "access": "plan-otter-2", "refresh": "plan-otter-3", "expires": 1},
        "https://corp.example": {"type": "wellknown", "key": "CORP_GATEWAY_2", "token": "corp-otter-4"},
        "local": {"type": "api", "key": "lm-studio"}
    }"#;
    write(sandbox.opencode_data().join("auth.json"), auth);
    let mcp =
        r#"{"wiki": {"tokens": {"accessToken": "wiki-otter-5"}, "serverUrl": "https://wiki.example/mcp"}}"#;
    write(sandbox.opencode_data().join("mcp-auth.json"), mcp);
    let rows = r#"
        INSERT INTO credential (id, label, value, time_created, time_updated)
        VALUES ('a', 'broken', '{', 1, 1), ('b', 'work', '{"type": "key", "key": "work-otter-6"}', 1, 1);
        INSERT INTO account VALUES ('a', 'dev@example.com', 'https://example.com', 'zen-otter-77', 'zen-otter-88', 0, 1, 1)"#;
    sandbox.writer("2.2.5").db().execute_batch(rows).unwrap();
    let known = credentials(&sandbox).own();
    assert_knows(
        &known,
        &["acme-otter-1", "plan-otter-2", "plan-otter-3", "corp-otter-4"],
        &["CORP_GATEWAY_2"],
    );
    assert_knows(&known, &["wiki-otter-5", "work-otter-6", "zen-otter-77", "zen-otter-88"], &["lm-studio"]);
    assert_knows(&known, &[], &["western-europe-2", "https://wiki.example/mcp", "dev@example.com"]);
}

#[test]
fn a_config_gives_its_keys_and_those_in_the_files_that_it_names() {
    let (sandbox, argument) = (Sandbox::new(), secret("%a{24}"));
    let config = r#"{
        // The "gateway" at work.
        "model": "anthropic/claude-sonnet-4-5",
        "agent": {"review": {"prompt": "{file:review.txt}"}},
        "provider": {"a": {"options": {"apiKey": "gate\u0077ay otter"}}, "b": {"options": {"apiKey": "{file:./b.key}"}},},
        "mcp": {"wiki": {"headers": {"Authorization": "Bearer wiki-heron-wades"}, "command": ["wiki", "--token", "@@"]"#;
    write(sandbox.path(".config/opencode/opencode.jsonc"), config.replace("@@", &argument));
    write(sandbox.path(".config/opencode/b.key"), "filed-otter-9\n");
    write(sandbox.path(".config/opencode/review.txt"), "Review-it-2-times");
    write(sandbox.path("shop/.opencode/opencode.json"), r#"{"environment": {"SHOP_TOKEN": "shop-otter-9"}}"#);
    assert_knows(
        &credentials(&sandbox).known_in(&project(&sandbox)),
        &["gateway otter", "filed-otter-9", "wiki-heron-wades", &argument, "shop-otter-9"],
        &["anthropic/claude-sonnet-4-5", "Review-it-2-times", "{file:./b.key}"],
    );
}

#[test]
fn odd_files_give_what_they_can() {
    let sandbox = Sandbox::new();
    let wide = "\u{feff}A_PASSWORD=wide-otter-9\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    write(sandbox.path("shop/.env.wide"), wide.collect::<Vec<_>>());
    write(sandbox.path("shop/.env.marked"), "\u{feff}A_PASSWORD=marked-otter-9");
    write(sandbox.path("shop/.env.latin"), b"# caf\xe9\0\xff\nA_PASSWORD=latin-otter-9\nB_PASSWORD=\"\\");
    write(sandbox.path("shop/.env.huge"), "A_PASSWORD=huge-otter-9\n");
    let huge = std::fs::File::options().write(true).open(sandbox.path("shop/.env.huge")).unwrap();
    huge.set_len(if cfg!(unix) { 1 << 36 } else { 1 << 24 }).unwrap();
    write(sandbox.path("shop/.env/pyvenv.cfg"), "a virtual environment");
    write(sandbox.opencode_data().join("auth.json"), "[".repeat(100_000));
    write(sandbox.db_path(), "no database");
    #[cfg(unix)]
    {
        support::run(sandbox.program("mkfifo").arg(".env.fifo")).success();
        std::os::unix::fs::symlink("/dev/zero", sandbox.path("shop/.env.device")).unwrap();
        std::os::unix::fs::symlink(".env.loop", sandbox.path("shop/.env.loop")).unwrap();
    }
    let secrets = ["wide-otter-9", "marked-otter-9", "latin-otter-9", "huge-otter-9"];
    assert_knows(&credentials(&sandbox).known_in(&project(&sandbox)), &secrets, &[]);
}

#[cfg(unix)]
#[test]
fn a_link_is_followed_unless_it_leads_to_a_database() {
    let sandbox = Sandbox::new();
    let opencode = sandbox.writer("2.2.5");
    opencode.session("\nA_PASSWORD=stored-otter-9\n");
    write(sandbox.path("shared"), "A_PASSWORD=linked-otter-9");
    for (link, target) in [(".env", "shared"), (".env.wal", ".local/share/opencode/opencode.db-wal")] {
        std::os::unix::fs::symlink(sandbox.path(target), sandbox.project().join(link)).unwrap();
    }
    let news = credentials(&sandbox).news(&[project(&sandbox)], &HashSet::new());
    assert_knows(&news.known, &["linked-otter-9"], &["stored-otter-9"]);
    assert_eq!(news.stamps.len(), 1);
}

#[test]
fn the_news_is_what_has_been_written_since() {
    let sandbox = Sandbox::new();
    let projects = [project(&sandbox)];
    write(sandbox.path("shop/.env"), "A_PASSWORD=first-otter-9");
    let first = credentials(&sandbox).news(&projects, &HashSet::new());
    assert_knows(&first.known, &["first-otter-9"], &[]);
    let files = credentials(&sandbox).stamp_of_files(&projects);
    let same = credentials(&sandbox).news(&projects, &first.stamps);
    assert!(same.known.is_empty() && same.stamps == first.stamps);
    assert_eq!(credentials(&sandbox).stamp_of_files(&projects), files);

    write(sandbox.path("shop/.env.local"), "A_PASSWORD=second-otter-9");
    assert_knows(
        &credentials(&sandbox).news(&projects, &first.stamps).known,
        &["second-otter-9"],
        &["first-otter-9"],
    );
    assert_ne!(credentials(&sandbox).stamp_of_files(&projects), files);
}

#[test]
fn a_stamp_says_nothing_of_the_content() {
    let sandbox = Sandbox::new();
    let stamps = ["A_PASSWORD=otter-1-dances", "A_PASSWORD=heron-2-dances"].map(|content| {
        write(sandbox.path("shop/.env"), content);
        let file = std::fs::File::options().write(true).open(sandbox.path("shop/.env")).unwrap();
        file.set_modified(std::time::UNIX_EPOCH).unwrap();
        credentials(&sandbox).news(&[project(&sandbox)], &HashSet::new()).stamps
    });
    assert!(stamps[0] == stamps[1] && stamps[0].len() == 1);
}
