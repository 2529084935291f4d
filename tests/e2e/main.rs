//! Tests that need real OpenCode, Chromium or systemd. Run them with `cargo test --test e2e`.

pub mod browser;
mod export;
mod installing;
mod mcp;
mod restore;
mod saving;
mod systemd;
mod viewer;
mod writer;

fn copy_binary(to: &std::path::Path) {
    std::fs::create_dir_all(to.parent().unwrap()).unwrap();
    // Had this process written the file, another thread's child could still hold it open when it is run.
    support::run(std::process::Command::new("cp").arg(support::binary()).arg(to)).success();
}
