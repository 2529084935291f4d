//! How our costs grow with the database.

use std::time::Duration;

use support::{
    Sandbox,
    live::{V1, V2},
};

use crate::{
    Options,
    database::Database,
    measure::{self, Cost, percentile},
    play::{CPU_TARGET, DELAY_TARGET, Moment, Player, SHORT_TURN},
    table::{Bytes, Figure, Table, megabytes, milliseconds},
    text::Text,
    tools::{self, Tool},
};

/// The last has no `event_sequence` to tell of changes.
pub const RELEASES: [&str; 3] = [V2, V1, "1.2.27"];
pub const NOTHING_NEW_TARGET: Duration = milliseconds(20);
pub const PEAK_TARGET: Bytes = megabytes(120);
pub const IDLE_MEMORY_TARGET: Bytes = megabytes(15);

const TURNS: u32 = 10;
const EVENT_BYTES: u64 = 20_000;

pub fn sizes(options: &Options) {
    for release in RELEASES {
        let databases = options.databases(release, &options.sizes);
        if databases.is_empty() {
            continue;
        }
        let (mut table, mut pace) = (Table::new(format!("Scale: OpenCode {release}")), None);
        for database in &databases {
            table.column(format!("{} conversations", database.conversations.show()));
            pace = Some(column(&mut table, &options.home(database), database, pace));
        }
    }
}

pub fn events(options: &Options) {
    for database in options.of_one_generation(&[options.conversations]) {
        let mut table = Table::new(format!("A large `event` table: {}", database.describe()));
        table.column("Without");
        let pace = column(&mut table, &options.home(&database), &database, None);
        table.column("With");
        let home = options.home(&database);
        add_events(&home, megabytes(options.event_megabytes));
        column(&mut table, &home, &database, Some(pace));
    }
}

/// The median of three, or one alone if it is slow.
pub fn first_archive(tool: &Tool, home: &Sandbox, prepare: impl Fn()) -> Cost {
    let once = || {
        prepare();
        measure::once(&tool.sync(home))
    };
    let mut runs = vec![once()];
    while runs.len() < 3 && runs[0].wall < Duration::from_secs(8) {
        tool.erase_store(home);
        measure::flush(home.home());
        runs.push(once());
    }
    measure::flush(home.home());
    runs.sort_unstable_by_key(|run| run.wall);
    runs[runs.len() / 2]
}

/// Returns the first archive's time for each 100 MB of history, which the next column is held to.
fn column(table: &mut Table, home: &Sandbox, database: &Database, pace_before: Option<Duration>) -> Duration {
    table.put("Database", Bytes(home.db_path().metadata().unwrap().len()));
    // A small database would stay in the cache where a large one may not, so every size starts outside it.
    let first = first_archive(&Tool::Ours, home, || measure::evict(&home.db_path()));
    let pace = first.wall.mul_f64(1e8 / database.size.0 as f64);
    table.put("First archive, from a cold cache", first.wall).write(format!(" ({} CPU)", first.cpu.show()));
    let is_steady = pace_before.is_none_or(|before| pace <= before.mul_f64(1.2));
    table.put("First archive, per 100 MB of history", pace).check("≤ 1.2 × the column before", is_steady);
    table.put_within("First archive, peak memory", first.peak, PEAK_TARGET);
    let again = measure::repeatedly(home.command(&["sync"])).wall;
    database.hold_to(NOTHING_NEW_TARGET, again, table.put("A pass with nothing new", again));

    let writer = home.writer(database.release);
    let (_daemon, process) = tools::watch(home);
    let (session, mut player) = ([writer.session("Ordinary work")], Player::new(home));
    let cpu = process.cpu_during(|| (0..TURNS).for_each(|_| player.turn(&session, SHORT_TURN)));
    table.put_within("Turn ends → saved, worst", percentile(player.delays(Moment::End), 100), DELAY_TARGET);
    table.put_within("CPU per turn", cpu / TURNS, CPU_TARGET);
    process.rest();
    table.put_within("Daemon's memory at rest", process.memory(), IDLE_MEMORY_TARGET);
    pace
}

/// Spreads the events evenly over the sessions.
fn add_events(home: &Sandbox, size: Bytes) {
    let db = home.db();
    let sessions: u64 = db.query_row("SELECT count(*) FROM event_sequence", [], |row| row.get(0)).unwrap();
    let text = Text::new(0).words(EVENT_BYTES as usize);
    db.execute_batch("PRAGMA journal_mode = off; PRAGMA cache_size = -200000").unwrap();
    db.execute(
        "WITH RECURSIVE counted (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counted WHERE n < ?1)
         INSERT INTO event (id, aggregate_id, seq, type, data)
         SELECT format('evt_%s_%d', aggregate_id, n), aggregate_id, seq - n, 'message.part.updated.1', ?2
         FROM event_sequence, counted",
        (
            size.0.div_ceil(EVENT_BYTES * sessions),
            serde_json::json!({"text": text[..text.floor_char_boundary(EVENT_BYTES as usize)]}).to_string(),
        ),
    )
    .unwrap();
    db.execute_batch("PRAGMA journal_mode = wal").unwrap();
    measure::flush(home.home());
}
