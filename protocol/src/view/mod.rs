//! The messages that keep a client's view of the entities around it, as `docs/view-format.md` describes them.
//!
//! *Changes* are reliable: what appears, disappears, alters or comes to rest. *Moves* may be lost or overtaken, so
//! each stands alone and is newer or older than what the client has by its tick.

mod mirror;
mod pages;

pub use mirror::{Change, Entity, Mirror, ViewError};
pub use pages::{Header, Pages};

const MOVES: u8 = 0;
const CHANGES: u8 = 1;

const RESET: u8 = 0;
const SPAWN: u8 = 1;
const DESPAWN: u8 = 2;
const FIELDS: u8 = 3;
const REST: u8 = 4;

/// In a move, this byte stands for a gap that follows as a `length`.
const LONG_GAP: u8 = 255;

/// A position in steps. An axis that a view does not have is 0.
pub type Steps = [i32; 3];

/// How positions are packed.
///
/// Only the low bits of each coordinate are sent. They are the same for every viewer, and a client completes them
/// to the position nearest to its own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Layout {
    axes: u8,
    bits: u8,
    steps_per_unit: f32,
}

impl Layout {
    /// Three axes must fit in 64 bits.
    const BITS_MAX: u8 = 21;

    /// The smallest layout for positions up to `reach` steps from the viewer, if there is one.
    pub fn new(axes: usize, reach: u32, steps_per_unit: f32) -> Option<Self> {
        Self::checked(axes.try_into().ok()?, (reach.bit_width() + 1) as u8, steps_per_unit)
    }

    fn checked(axes: u8, bits: u8, steps_per_unit: f32) -> Option<Self> {
        let fits = (2..=3).contains(&axes) && (1..=Self::BITS_MAX).contains(&bits);
        (fits && steps_per_unit.is_normal() && steps_per_unit > 0.0).then_some(Self { axes, bits, steps_per_unit })
    }

    /// The size of a packed position.
    #[inline]
    pub fn position_bytes(self) -> usize {
        usize::from(self.axes * self.bits).div_ceil(8)
    }

    /// Packs a position into the first [`position_bytes`](Self::position_bytes), with the first axis highest.
    pub fn pack(self, at: Steps) -> [u8; 8] {
        let mask = (1 << self.bits) - 1;
        let packed = at[..self.axes.into()].iter().fold(0, |all, &axis| all << self.bits | (axis as u64 & mask));
        (packed << (64 - 8 * self.position_bytes())).to_be_bytes()
    }

    #[inline]
    fn unpack(self, bytes: &[u8], origin: Steps) -> Steps {
        let (packed, unused) = (bytes.iter().fold(0, |all, &byte| all << 8 | u64::from(byte)), 32 - self.bits);
        let mut at = [0; 3];
        for axis in 0..usize::from(self.axes) {
            let low = (packed >> (self.bits * (self.axes - 1 - axis as u8))) as i32;
            at[axis] = origin[axis].wrapping_add(low.wrapping_sub(origin[axis]) << unused >> unused);
        }
        at
    }
}
