//! The blocks in which C gets its answers: a packet and a NUL, in memory from `malloc`.

use std::alloc::{Layout, handle_alloc_error};
use std::ffi::c_int;
use std::ops::Range;

use mapbound_client::linda::{Answer, Error, Ticket};
use mapbound_client::protocol::encode;
use mapbound_client::protocol::linda::{Op, Packet};

use crate::status;

/// A block that C does not own yet.
pub(crate) struct Block(Vec<u8>);

impl Block {
    /// Only what the server said makes a block. A program that never looks at the mode would take an invented one,
    /// such as for a closed connection, for a tuple.
    pub(crate) fn new(ticket: Ticket, answer: &Answer) -> Option<Self> {
        let op = match answer {
            Ok(Some(tuple)) => Op::Tuple(tuple),
            Err(Error::Refused(reason)) => Op::Error(reason),
            _ => return None,
        };
        Some(Self(encode(Packet { id: ticket.id(), seq: ticket.seq(), op }).expect("it arrived as a packet")))
    }

    /// Copies it to memory that the caller releases with `free`.
    pub(crate) fn into_raw(self) -> *mut u8 {
        let bytes = self.0.len();
        // SAFETY: `malloc` takes any size.
        let block = unsafe { libc::malloc(bytes + 1) }.cast::<u8>();
        if block.is_null() {
            handle_alloc_error(Layout::for_value(&self.0[..]));
        }
        // SAFETY: the memory is new, and has room for the packet and one byte.
        unsafe {
            block.copy_from_nonoverlapping(self.0.as_ptr(), bytes);
            block.add(bytes).write(0);
        }
        block
    }
}

/// Reads a big-endian field.
///
/// # Safety
///
/// `block` is NULL or points to a header.
unsafe fn field(block: *const u8, place: Range<usize>) -> c_int {
    if block.is_null() {
        return status(|| Err("the block is NULL".into()));
    }
    // SAFETY: the caller's promise, and every place lies within the header.
    place.fold(0, |value, at| value << 8 | c_int::from(unsafe { block.add(at).read() }))
}

macro_rules! getters {
    ($($name:ident: $place:expr,)*) => {$(
        /// # Safety
        ///
        /// `block` is NULL or points to a header.
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(block: *const u8) -> c_int {
            // SAFETY: the caller's promise.
            unsafe { field(block, $place) }
        }
    )*};
}

getters! {
    psx_get_mode: 0..1,
    psx_get_id: 1..3,
    psx_get_seq: 3..7,
    psx_get_datalength: 7..11,
}
