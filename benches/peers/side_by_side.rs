//! Us beside agentsview and scrollback, each in a home of its own with a copy of the same database.

use std::{
    thread,
    time::{Duration, Instant, UNIX_EPOCH},
};

use support::{
    Sandbox,
    live::{Model, OpenCode, Step, V2},
    write,
};

use crate::{
    Options,
    database::{COMMON_WORD, Database, RARE_WORD},
    measure::{self, Process, percentile, promptly, size_of_folder},
    play::{CPU_TARGET, DELAY_TARGET},
    scale::{IDLE_MEMORY_TARGET, NOTHING_NEW_TARGET, first_archive},
    table::{Bytes, Figure, Percent, Table, megabytes, milliseconds},
    text::Text,
    tools::{self, Tool},
};

const FIRST_ARCHIVE: &str = "First archive";
const STORE: &str = "Store on disk";
/// A tool may stop at its first screen of hits, so only the second makes it read everything.
const SEARCHES: [(&str, &str); 2] =
    [("Search for a common word", COMMON_WORD), ("Search for a rare word", RARE_WORD)];

/// As many turns as this, or as fit the time.
const TURNS: usize = 30;
const TURNS_FOR: Duration = Duration::from_secs(50);
/// Longer than we wait to survey 1,000 sessions after a turn.
const AFTERMATH: Duration = Duration::from_secs(22);
const IDLE_FOR: Duration = Duration::from_secs(20);

/// The figures whose targets are shares of agentsview's.
struct Compared {
    first_archive: Duration,
    store: Bytes,
    searches: [Duration; 2],
}

pub fn run(options: &Options, is_live: bool) {
    for database in options.of_each_generation(options.conversations) {
        let mut table = Table::new(format!("Side by side: {}", database.describe()));
        let mut column = |tool| column(&mut table, tool, &options.home(&database), &database, is_live);
        let ours = column(&Tool::Ours);
        if !options.alone {
            let [agentsview, scrollback] = tools::install(&options.cache);
            let theirs = column(&agentsview);
            // It cannot read OpenCode 2.
            if database.release != V2 {
                column(&scrollback);
            }
            compare(&mut table, &ours, &theirs);
        }
    }
}

fn compare(table: &mut Table, ours: &Compared, theirs: &Compared) {
    let mut compare = |row: &str, ours: Duration, theirs: Duration, share: u32| {
        let target = format!("≤ 1/{share} of agentsview (is 1/{:.1})", theirs.div_duration_f64(ours));
        table.row(row).check(&target, ours * share <= theirs);
    };
    compare(FIRST_ARCHIVE, ours.first_archive, theirs.first_archive, 15);
    for (at, (row, _)) in SEARCHES.iter().enumerate() {
        compare(row, ours.searches[at], theirs.searches[at], 4);
    }
    table.row(STORE).check("≤ agentsview", ours.store <= theirs.store);
}

fn column(table: &mut Table, tool: &Tool, home: &Sandbox, database: &Database, is_live: bool) -> Compared {
    table.column(tool.name());
    let is_ours = matches!(tool, Tool::Ours);
    let first = first_archive(tool, home, || ());
    table.put(FIRST_ARCHIVE, first.wall);
    table.put("First archive, CPU", first.cpu);
    table.put_within("First archive, peak memory", first.peak, is_ours.then_some(megabytes(80)));
    let again = measure::repeatedly(tool.sync(home));
    table.put_within("A pass with nothing new", again.wall, is_ours.then_some(NOTHING_NEW_TARGET));
    let store = tool.size_of_store(home);
    table.put(STORE, store);
    if is_ours {
        table.put("Transcripts and images on disk", Bytes(size_of_folder(&home.global_dir())));
    }

    // agentsview searches only through its daemon.
    let daemon = tool.start(home);
    let searches = SEARCHES.map(|(row, word)| {
        let search = measure::repeatedly(tool.search(home, word));
        table.put(row, search.wall);
        support::run(&mut tool.search(home, word)).stdout_has(word);
        search.wall
    });
    if let Some((_, process)) = daemon.as_ref().filter(|_| is_live) {
        beside_opencode(table, tool, *process, home, database.release);
    }
    Compared { first_archive: first.wall, store, searches }
}

/// Turns in real OpenCode, and then nothing while it stays open.
fn beside_opencode(table: &mut Table, tool: &Tool, daemon: Process, home: &Sandbox, release: &str) {
    let (is_ours, mut text) = (matches!(tool, Tool::Ours), Text::new(0));
    let script: Vec<_> =
        (0..=TURNS).map(|turn| (format!("Task {turn}."), format!("Task {turn} is done."))).collect();
    let model = Model::start(script.iter().enumerate().map(|(turn, (prompt, ending))| {
        write(home.project().join(format!("{turn}.rs")), text.code(2200));
        // The pause has the prompt saved apart from its answer, as it is in real use.
        let look =
            Step::say(&text.words(12)).thinking(&text.words(40)).shell(&format!("sleep 0.4; cat {turn}.rs"));
        (&**prompt, vec![look, Step::say(&format!("{}. {ending}", text.words(100)))])
    }));
    let opencode = OpenCode::serve(home, release, &model);
    let session = opencode.create();
    let (is_saved, db) = (tool.saved_text(home, &session), home.db());
    let messages = if release == V2 { "session_message" } else { "message" };
    let ended = format!("SELECT max(data ->> '$.time.completed') FROM {messages} WHERE session_id = ?1");
    let mut turns = script.iter().map(|(prompt, ending)| {
        opencode.prompt(&session, prompt);
        promptly(|| is_saved(ending));
        let saved_at = UNIX_EPOCH.elapsed().unwrap();
        saved_at - milliseconds(db.query_row(&ended, [&session], |row| row.get(0)).unwrap())
    });

    // OpenCode is still loading during the first.
    turns.next();
    let (start, mut delays) = (Instant::now(), Vec::new());
    let cpu = daemon.cpu_during(|| {
        while let Some(delay) = (start.elapsed() < TURNS_FOR).then(|| turns.next()).flatten() {
            delays.push(delay);
        }
        // Whatever a tool does after it has saved is part of the price.
        thread::sleep(AFTERMATH);
    });
    let count = delays.len();
    table.put("Turn ends → saved, median", percentile(delays.clone(), 50));
    table
        .put_within("Turn ends → saved, p95", percentile(delays, 95), is_ours.then_some(DELAY_TARGET))
        .write(format!(" ({} turns)", count.show()));
    table.put_within("CPU per turn", cpu / count as u32, is_ours.then_some(CPU_TARGET));

    let written = daemon.written();
    let busy = daemon.cpu_during(|| thread::sleep(IDLE_FOR)).div_duration_f64(IDLE_FOR);
    table.put_within("Idle memory", daemon.memory(), is_ours.then_some(IDLE_MEMORY_TARGET));
    table.put("Idle memory, without code", daemon.private_memory());
    table.put_within("Idle CPU", Percent(100.0 * busy), is_ours.then_some(Percent(0.02)));
    table.put_within("Idle disk writes", Bytes(daemon.written() - written), is_ours.then_some(Bytes(0)));
}
