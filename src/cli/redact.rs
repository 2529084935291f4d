//! `redact`: the redactor as a filter from standard input to standard output.

use std::{
    env,
    io::{self, Read, Write},
    sync::mpsc::{self, Receiver},
    thread,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use encoding_rs::{Decoder, Encoding, UTF_8};

use super::Exit;
use crate::{redact::Redactor, settings::Flags};

/// Input that arrives together is judged together, so that a password is masked above the line that gives it
/// away too. These bound how long, and how much, is held back for that.
const LONGEST_WAIT: Duration = Duration::from_millis(100);
const LARGEST_BATCH: usize = 4 << 20;
const PIECE: usize = 256 << 10;

#[derive(clap::Args)]
#[command(
    after_help = "It applies the config's rules, and knows OpenCode's keys and those in this project's .env files.

Example:
  git diff | opencode-autosave redact"
)]
pub struct Args {}

pub fn run(_: Args, flags: &Flags) -> Result<Exit> {
    let settings = super::settings(flags)?;
    let known = settings.credentials().known_at(env::current_dir().ok().as_deref());
    let redactor = Redactor::new(&settings.redact);
    let (mut stream, mut input, mut out) = (redactor.stream(&known), Input::read(), io::stdout().lock());
    while let Some(batch) = input.batch().context("cannot read standard input")? {
        out.write_all(&stream.push(&batch, batch.len() >= LARGEST_BATCH))?;
        out.flush()?;
    }
    out.write_all(&stream.finish())?;
    out.flush()?;
    Ok(Exit::Done)
}

struct Input {
    pieces: Receiver<io::Result<Vec<u8>>>,
    /// Set at the first batch. UTF-16, as Windows PowerShell writes it, would hide every key.
    utf16: Option<Option<Decoder>>,
}

impl Input {
    fn read() -> Self {
        let (sender, pieces) = mpsc::sync_channel(LARGEST_BATCH / PIECE);
        thread::spawn(move || {
            let mut piece = vec![0; PIECE];
            loop {
                let read = io::stdin().read(&mut piece).map(|length| piece[..length].to_vec());
                if read.as_ref().is_ok_and(Vec::is_empty) || sender.send(read).is_err() {
                    return;
                }
            }
        });
        Self { pieces, utf16: None }
    }

    /// `None` at the end.
    fn batch(&mut self) -> io::Result<Option<Vec<u8>>> {
        let Some(mut batch) = self.pieces.recv().ok().transpose()? else { return Ok(None) };
        let deadline = Instant::now() + LONGEST_WAIT;
        while batch.len() < LARGEST_BATCH
            && let Ok(piece) = self.pieces.recv_timeout(deadline.saturating_duration_since(Instant::now()))
        {
            batch.extend(piece?);
        }
        let marked = || Encoding::for_bom(&batch).filter(|it| it.0 != UTF_8).map(|it| it.0.new_decoder());
        let Some(decoder) = self.utf16.get_or_insert_with(marked) else { return Ok(Some(batch)) };
        let mut text = String::with_capacity(decoder.max_utf8_buffer_length(batch.len()).unwrap_or_default());
        let _ = decoder.decode_to_string(&batch, &mut text, false);
        Ok(Some(text.into_bytes()))
    }
}
