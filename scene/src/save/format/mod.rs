//! The bytes of a save: one CBOR item, laid out as `docs/store.md` says. They are kept for ever.
//!
//! The serde adapters for CBOR read `Some(None)` as `None`, and cannot fill in a field, so this has its own, on
//! `minicbor`'s items.

mod access;
mod error;
mod items;
mod losses;
mod read;
#[cfg(test)]
mod tests;
mod write;
mod zero;

use crate::Result;
use anyhow::{Context as _, bail};
use read::Reader;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// How deep a value may be when it is written. Each collection, struct, variant and `Some` is a level.
const DEPTH_MAX: usize = 128;

/// Leaves room for a type that has since wrapped some of its parts.
const READ_DEPTH_MAX: usize = 2 * DEPTH_MAX;

pub(crate) fn encode<T: Serialize + DeserializeOwned>(value: &T) -> Result<Vec<u8>> {
    readable::<T>(write::write(value)?)
}

/// For state whose changes are noticed only through `&mut`.
pub(crate) fn encode_tracked<T: Serialize + DeserializeOwned>(value: &T) -> Result<Vec<u8>> {
    let written = write::write(value)?;
    if let Some(lock) = written.lock {
        bail!("it holds a `{lock}`, whose changes would not be noticed, and so not be saved; use a plain value");
    }
    readable::<T>(written)
}

fn readable<T: DeserializeOwned>(written: write::Writer) -> Result<Vec<u8>> {
    if written.has_128_bits {
        // Where serde buffers a value it writes such an integer, and then refuses to read it.
        decode::<T>(&written.bytes)
            .context("it could not be read back; keep 128-bit integers out of `flatten`, `tag` and `untagged`")?;
    }
    Ok(written.bytes)
}

/// Passes over the stored fields that `T` lacks.
pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    Ok(Reader::new(bytes).read()?)
}

/// Fails if `T` lacks a stored field, which the next save would lose.
pub(crate) fn decode_whole<T: Serialize + DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let mut reader = Reader::new(bytes);
    let value = reader.read()?;
    if !reader.unclaimed.is_empty()
        && let Some(field) = losses::first(bytes, &reader.unclaimed, &write::write(&value)?.bytes)?
    {
        bail!(
            "the save has the field `{field}`, which this game lacks; \
             raise `Save::VERSION`, and carry it over or drop it in `Save::migrate`"
        );
    }
    Ok(value)
}
