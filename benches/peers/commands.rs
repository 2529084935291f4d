//! Every command and every MCP tool that reads the archive, at each size.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, Stdio},
};

use serde_json::{Value, json};
use support::{Sandbox, live};

use crate::{
    Options,
    database::{COMMON_WORD, Database, RARE_WORD, catch_up},
    measure::{self, Cost, Process},
    table::{Figure, Row, Table, megabytes, milliseconds},
    tools,
};

/// With no daemon running, so each first looks for anything new. `ID` is a conversation of middling length.
const QUICK: [&str; 5] = ["list", "list --all", "show ID", "show ID --transcript", "stats"];
const OTHERS: [&str; 6] = [
    "list --all --json",
    "search COMMON",
    "search RARE",
    r"search --regex fn\s+\w+_mut\(",
    "secrets",
    "export --out one ID",
];
/// These read everything.
const SLOW: [&str; 3] = ["verify", "sync --rebuild", "secrets --scrub"];

pub fn run(options: &Options) {
    let (mut tools, mut commands) =
        (Table::new("MCP tools"), Table::new("Commands: time (CPU, peak memory)"));
    for database in options.of_one_generation(&options.sizes) {
        let home = options.home(&database);
        catch_up(&home);
        let id = middling_conversation(&home);
        tools.column(database.describe());
        mcp(&mut tools, &home, &id);
        commands.column(database.describe());
        column(&mut commands, &home, &database, &id);
    }
}

/// The one with the median number of messages.
pub fn middling_conversation(home: &Sandbox) -> String {
    let mut listed = home.run(&["list", "--all", "--json"]).success().json();
    let conversations = listed["conversations"].as_array_mut().unwrap();
    conversations.sort_by_key(|it| it["messages"].as_u64().unwrap());
    conversations[conversations.len() / 2]["id"].as_str().unwrap().into()
}

pub fn fill_in(template: &str, id: &str) -> String {
    template.replace("COMMON", COMMON_WORD).replace("RARE", RARE_WORD).replace("ID", id)
}

fn column(table: &mut Table, home: &Sandbox, database: &Database, id: &str) {
    let command = |line: &str| home.command(&fill_in(line, id).split(' ').collect::<Vec<_>>());
    for line in QUICK {
        let cost = measure::repeatedly(command(line));
        database.hold_to(milliseconds(30), cost.wall, put(table, line, cost));
    }
    for line in OTHERS {
        put(table, line, measure::repeatedly(command(line)));
    }
    let daemon = tools::watch(home);
    put(table, "status", measure::repeatedly(command("status")));
    drop(daemon);
    let export = measure::once(&command("export"));
    let row = put(table, "export", export);
    database.hold_to(milliseconds(20_000), export.wall, row);
    database.hold_to(megabytes(300), export.peak, row);
    for line in SLOW {
        put(table, line, measure::once(&command(line)));
    }

    home.writer(database.release).resume(id).delete();
    home.sync();
    let mut restore = command("restore ID --directory .");
    put(table, "restore ID", measure::once(restore.arg("--opencode").arg(live::install(database.release))));
    put(table, "forget ID", measure::once(&command("forget ID --yes")));
}

fn put<'a>(table: &'a mut Table, line: &str, Cost { wall, cpu, peak }: Cost) -> &'a mut Row {
    table.put(&format!("`{line}`"), wall).write(format!(" ({}, {})", cpu.show(), peak.show()))
}

fn mcp(table: &mut Table, home: &Sandbox, id: &str) {
    table.put("Start and handshake", measure::typical(|| Client::start(home)));
    let mut client = Client::start(home);
    let search = |word| json!({"query": word, "project_directory": "*"});
    let calls = [
        ("list_sessions", "of all projects", json!({"project_directory": "*"})),
        ("show_session", "of a middling conversation", json!({"session_id": id})),
        ("search_sessions", "for a common word", search(COMMON_WORD)),
        ("search_sessions", "for a rare word", search(RARE_WORD)),
        ("export_sessions", "of one conversation", json!({"output_dir": "from-mcp", "session_ids": [id]})),
    ];
    for (name, what, arguments) in calls {
        let call = json!({"name": name, "arguments": arguments});
        table.put(&format!("`{name}` {what}"), measure::typical(|| client.request("tools/call", &call)));
    }
    table.put("Peak memory", Process(client.0.id()).peak_memory());
}

struct Client(Child);

impl Client {
    fn start(home: &Sandbox) -> Self {
        let mut client =
            Self(home.command(&["mcp"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap());
        let us = json!({"name": "benchmark", "version": "1"});
        client.request(
            "initialize",
            &json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": us}),
        );
        client.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        client
    }

    fn request(&mut self, method: &str, params: &Value) {
        self.send(json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}));
        let line = BufReader::new(self.0.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        let reply: Value = line.parse().unwrap();
        assert!(reply["result"].is_object() && reply["result"]["isError"] != true, "{params}: {reply}");
    }

    fn send(&mut self, message: Value) {
        self.0.stdin.as_mut().unwrap().write_all(format!("{message}\n").as_bytes()).unwrap();
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}
