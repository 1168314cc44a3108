//! Puts fragments together. Memory follows the bytes that have come, never the size that a fragment declares.

use super::wire::Piece;
use std::collections::BTreeMap;

/// What a command that is kept takes besides its bytes.
pub(super) const KEPT_BYTES: usize = 128;

/// What a [`Scatter`] takes besides its fragments: the first node of its tree.
const SCATTER_BYTES: usize = 640;

/// The fragments do not make one whole packet: they overlap, leave a gap, or disagree.
pub(super) struct Mismatch;

/// A packet whose fragments come in order.
#[derive(Debug, Default)]
pub(super) struct Assembly {
    /// The last fragment, unless no packet is under way.
    last: Option<Piece>,
    bytes: Vec<u8>,
}

impl Assembly {
    pub(super) fn is_open(&self) -> bool {
        self.last.is_some()
    }

    pub(super) fn len(&self) -> usize {
        self.bytes.len()
    }

    /// Gives the packet with its last fragment.
    pub(super) fn push(&mut self, piece: Piece, data: &[u8]) -> Result<Option<Vec<u8>>, Mismatch> {
        let follows = self.last.replace(piece).map_or(piece.number == 0, |last| {
            (last.start, last.count, last.total_bytes, last.number + 1)
                == (piece.start, piece.count, piece.total_bytes, piece.number)
        });
        if !follows || piece.offset as usize != self.bytes.len() {
            return Err(Mismatch);
        }
        self.bytes.extend_from_slice(data);
        if piece.number + 1 < piece.count {
            return Ok(None);
        }
        let bytes = std::mem::take(self).bytes;
        if bytes.len() == piece.total_bytes as usize { Ok(Some(bytes)) } else { Err(Mismatch) }
    }
}

/// An unreliable packet, whose fragments come in any order or never.
#[derive(Debug, Default)]
pub(super) struct Scatter {
    pieces: BTreeMap<u32, (Piece, Vec<u8>)>,
    pub(super) memory: usize,
}

impl Scatter {
    pub(super) fn insert(&mut self, piece: Piece, data: &[u8]) {
        self.memory = self.memory.max(SCATTER_BYTES);
        self.pieces.entry(piece.number).or_insert_with(|| {
            self.memory += KEPT_BYTES + data.len();
            (piece, data.to_vec())
        });
    }

    pub(super) fn is_complete(&self) -> bool {
        self.pieces.first_key_value().is_some_and(|(_, (first, _))| first.count as usize == self.pieces.len())
    }

    pub(super) fn join(self) -> Option<Vec<u8>> {
        let mut assembly = Assembly::default();
        self.pieces.into_values().try_fold(None, |_, (piece, data)| assembly.push(piece, &data)).ok()?
    }
}
