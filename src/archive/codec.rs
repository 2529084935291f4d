//! How values become the archive's blobs: MessagePack with named fields, in which text stays verbatim.
//!
//! A message of middling size is then packed with LZ4. Small ones gain too little to be worth a search's time,
//! and giant ones are never held whole.

use std::{
    borrow::Cow,
    io::{self, BufWriter, Write},
};

use anyhow::{Context, Result};
use serde::{Serialize, de::DeserializeOwned};
use xxhash_rust::xxh3::Xxh3Default;

use super::damage::Altered;
use crate::model::{Digest, Message};

const SMALLEST_PACKED: usize = 8 << 10;
pub const LARGEST_PACKED: usize = 1 << 20;
/// The one byte that MessagePack never uses. Then come the length, as a little-endian `u32`, and an LZ4 block.
const PACKED: u8 = 0xc1;

fn altered() -> Altered {
    Altered("a row".into())
}

pub fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    Ok(rmp_serde::to_vec_named(value)?)
}

pub fn encode_to(sink: impl Write, value: &impl Serialize) -> Result<()> {
    let mut buffered = BufWriter::new(sink);
    rmp_serde::encode::write_named(&mut buffered, value)?;
    Ok(buffered.flush()?)
}

/// `length` is that of the message's encoding.
pub fn pack(message: &Message, length: usize) -> Result<Vec<u8>> {
    let mut encoded = Vec::with_capacity(length);
    rmp_serde::encode::write_named(&mut encoded, message)?;
    if length < SMALLEST_PACKED {
        return Ok(encoded);
    }
    Ok([&[PACKED][..], &lz4_flex::block::compress_prepend_size(&encoded)].concat())
}

/// The MessagePack in a blob.
pub fn unpack(blob: &[u8]) -> Result<Cow<'_, [u8]>> {
    let [PACKED, packed @ ..] = blob else { return Ok(blob.into()) };
    let (length, block) = lz4_flex::block::uncompressed_size(packed).with_context(altered)?;
    Ok(lz4_flex::block::decompress(block, length.min(LARGEST_PACKED)).with_context(altered)?.into())
}

pub fn decode<T: DeserializeOwned>(blob: &[u8]) -> Result<T> {
    rmp_serde::from_slice(&unpack(blob)?).with_context(altered)
}

pub fn column<T: DeserializeOwned>(row: &rusqlite::Row, index: usize) -> Result<T> {
    decode(row.get_ref(index)?.as_blob()?)
}

/// The hash and the length of a value's encoding, which is never held whole.
pub fn measure(value: &impl Serialize) -> Result<(Digest, usize)> {
    let mut meter = Meter { hasher: Xxh3Default::new(), length: 0 };
    encode_to(&mut meter, value)?;
    Ok((Digest(meter.hasher.digest128()), meter.length))
}

struct Meter {
    hasher: Xxh3Default,
    length: usize,
}

impl Write for Meter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.hasher.update(bytes);
        self.length += bytes.len();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
