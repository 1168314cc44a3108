//! Writes one viewer's messages for one tick.

use super::{CHANGES, DESPAWN, FIELDS, LONG_GAP, Layout, MOVES, RESET, REST, SPAWN, Steps};
use crate::{Delivery, Encode, Lane, Writer, encode_into, from_fn};

/// A message takes no further record beyond this size. It then fits one datagram, and holds up little on a stream.
const PAGE_BYTES: usize = 1100;

/// What every message of a view starts with.
#[derive(Clone, Copy, Debug)]
pub struct Header {
    /// The game's opcode for these messages.
    pub opcode: u16,
    /// Tells this view from the client's earlier ones.
    pub epoch: u16,
    /// The map's tick, which wraps.
    pub tick: u32,
    /// The number of the client's last input that the game has handled.
    pub last_input: u32,
    /// The viewer's own position.
    pub origin: Steps,
}

#[derive(Debug, Default)]
struct Records {
    bytes: Vec<u8>,
    /// Where each page but the first starts.
    breaks: Vec<usize>,
    /// Where the last page starts.
    page: usize,
}

impl Records {
    /// Comes before each record. Tells whether it starts a further page.
    #[inline]
    fn turn(&mut self) -> bool {
        let full = self.bytes.len() - self.page >= PAGE_BYTES;
        if full {
            self.page = self.bytes.len();
            self.breaks.push(self.page);
        }
        full
    }

    fn write(&mut self, record: impl FnOnce(&mut Writer) + Copy) {
        encode_into(&mut self.bytes, from_fn(|out| record(out))).expect("ids and fields are within the codec's limits");
    }

    fn pages(&self) -> impl Iterator<Item = &[u8]> {
        let (starts, ends) = ([0].into_iter(), self.breaks.iter().copied().chain([self.bytes.len()]));
        starts.chain(self.breaks.iter().copied()).zip(ends).map(|(start, end)| &self.bytes[start..end])
    }
}

/// The records for one viewer, cut into messages. It is reused from viewer to viewer.
///
/// Ids must be below 2^29, and a field at most [`DATA_BYTES_MAX`](crate::DATA_BYTES_MAX) long.
#[derive(Debug)]
pub struct Pages {
    layout: Layout,
    changes: Records,
    moves: Records,
    /// The lowest id that the next move can have.
    next_id: u32,
}

impl Pages {
    /// No records yet.
    pub fn new(layout: Layout) -> Self {
        Self { layout, changes: Records::default(), moves: Records::default(), next_id: 0 }
    }

    /// The size of the records so far.
    #[inline]
    pub fn bytes(&self) -> usize {
        self.changes.bytes.len() + self.moves.bytes.len()
    }

    /// Starts a new and empty view, in which the client is the entity `own`. It must be the first record.
    pub fn reset(&mut self, own: Option<u32>) {
        let Layout { axes, bits, steps_per_unit } = self.layout;
        self.changes.write(|out| {
            out.write((RESET, axes, bits, steps_per_unit));
            out.write_length(own.map_or(0, |id| id + 1));
        });
    }

    /// An entity comes into view.
    pub fn spawn<'a>(&mut self, id: u32, packed: [u8; 8], fields: impl Iterator<Item = (u8, &'a [u8])>) {
        self.change(SPAWN, id, Some(packed));
        self.list(fields);
    }

    /// An entity leaves the view.
    pub fn despawn(&mut self, id: u32) {
        self.change(DESPAWN, id, None);
    }

    /// Some fields of an entity have new values.
    pub fn fields<'a>(&mut self, id: u32, fields: impl Iterator<Item = (u8, &'a [u8])>) {
        self.change(FIELDS, id, None);
        self.list(fields);
    }

    /// An entity has stopped, so no later move would make up for a lost one.
    pub fn rest(&mut self, id: u32, packed: [u8; 8]) {
        self.change(REST, id, Some(packed));
    }

    /// An entity has moved. Moves must come in the order of their ids.
    #[inline]
    pub fn moved(&mut self, id: u32, packed: [u8; 8]) {
        let gap = if self.moves.turn() { id } else { id - self.next_id };
        self.next_id = id + 1;
        if gap < u32::from(LONG_GAP) {
            self.moves.bytes.push(gap as u8);
        } else {
            self.moves.bytes.push(LONG_GAP);
            self.moves.write(|out| out.write_length(gap));
        }
        // A copy of fixed size is one instruction.
        let end = self.moves.bytes.len() + self.layout.position_bytes();
        self.moves.bytes.extend_from_slice(&packed);
        self.moves.bytes.truncate(end);
    }

    /// The messages, in the order to send them.
    pub fn messages(&self, header: Header, lane: Lane) -> impl Iterator<Item = impl Encode> {
        let changes = self.changes.pages().map(|page| (CHANGES, Delivery::RELIABLE, page));
        let pages = changes.chain(self.moves.pages().map(|page| (MOVES, Delivery::DROPPABLE, page)));
        pages.filter(|(.., page)| !page.is_empty()).map(move |(kind, delivery, page)| {
            let Header { opcode, epoch, tick, last_input, origin } = header;
            let message = from_fn(move |out| {
                out.write((opcode, kind | self.layout.axes << 4, epoch, tick, last_input));
                origin[..self.layout.axes.into()].iter().for_each(|axis| out.write(axis));
                out.write_bytes(page);
            });
            message.with_delivery(delivery.in_lane(lane))
        })
    }

    /// Forgets the records.
    pub fn clear(&mut self) {
        for records in [&mut self.changes, &mut self.moves] {
            records.bytes.clear();
            records.breaks.clear();
            records.page = 0;
        }
        self.next_id = 0;
    }

    fn change(&mut self, tag: u8, id: u32, packed: Option<[u8; 8]>) {
        self.changes.turn();
        self.changes.bytes.push(tag);
        self.changes.write(|out| out.write_length(id));
        if let Some(packed) = packed {
            self.changes.bytes.extend_from_slice(&packed[..self.layout.position_bytes()]);
        }
    }

    fn list<'a>(&mut self, fields: impl Iterator<Item = (u8, &'a [u8])>) {
        let count_at = self.changes.bytes.len();
        self.changes.bytes.push(0);
        for (index, value) in fields {
            self.changes.bytes[count_at] += 1;
            self.changes.bytes.push(index);
            self.changes.write(|out| out.write_data(Some(value)));
        }
    }
}
