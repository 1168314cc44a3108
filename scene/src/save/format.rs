//! The bytes of a save.

use crate::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// What to do with a stored field that the type lacks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unknown {
    Skip,
    /// The next save would lose it.
    Refuse,
}

pub(crate) fn encode(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    ciborium::into_writer(value, &mut bytes)?;
    Ok(bytes)
}

pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8], _unknown: Unknown) -> Result<T> {
    Ok(ciborium::from_reader(bytes)?)
}
