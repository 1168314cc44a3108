//! What goes into a map's turn on a scene thread, and what comes out. Both are reused from turn to turn.

use super::{Arrival, Command, Journey, Mail, Notice, Transaction, recycle};
use crate::{PlayerId, Reason};
use mapbound_protocol::throttle::Room;
use std::ops::Range;
use std::time::Duration;

/// What a turn is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Turn {
    /// Everything.
    #[default]
    Tick,
    /// All but timers and heartbeats: for a map that is closing, or whose next tick is beyond the flush interval.
    Errands,
    /// Only the journeys, so that a move need not wait for three ticks in a row. What its hooks send to the
    /// players who stay is kept for the next flush.
    Travel,
}

/// A turn's place in time.
#[derive(Clone, Copy, Debug, Default)]
pub struct Beat {
    /// What the turn is for.
    pub turn: Turn,
    /// When it was due.
    pub now: Duration,
    /// The time from the tick before the latest to the latest.
    pub dt: Duration,
    /// The number of the latest tick.
    pub tick: u64,
}

/// The journeys that wait for a map.
#[derive(Default)]
pub struct Journeys {
    /// Parties that ask to come.
    pub inbound: Vec<Journey>,
    /// Parties that have been admitted elsewhere.
    pub outbound: Vec<Journey>,
}

/// Everything that reached a map since its last turn, in the order it is handled.
#[derive(Default)]
pub struct Input {
    /// When the turn is.
    pub beat: Beat,
    /// What came from the rest of the shard.
    pub notices: Vec<Notice>,
    pub(super) frames: Vec<u8>,
    pub(super) senders: Vec<(PlayerId, Range<usize>)>,
    /// The players who are short of bandwidth, in a tick.
    pub rooms: Vec<(PlayerId, Room)>,
    /// Travel.
    pub journeys: Journeys,
    /// Has the map send its players away, for this reason.
    pub close: Option<Reason>,
    /// The store has been failing for too long.
    pub paused: bool,
    /// Nobody else is on the way to this closing map.
    pub last: bool,
}

impl Input {
    /// Adds whole frames, headers included, that `from` sent.
    #[inline]
    pub fn push_frames(&mut self, from: PlayerId, frames: &[u8]) {
        let start = self.frames.len();
        self.frames.extend_from_slice(frames);
        self.senders.push((from, start..self.frames.len()));
    }

    /// Moves what a traveller has sent into its luggage. A stop or a takeover reads input between turns.
    pub fn hand_to(&mut self, Arrival { id, luggage, .. }: &mut Arrival) {
        for (_, range) in self.senders.extract_if(.., |(from, _)| from == id) {
            luggage.as_mut().expect("a traveller has luggage").add_input(&self.frames[range]);
        }
    }

    pub(super) fn clear(&mut self) {
        recycle(&mut self.rooms);
        recycle(&mut self.frames);
        recycle(&mut self.senders);
    }
}

/// A session that a map has ended.
pub struct Ended {
    /// The session.
    pub id: PlayerId,
    /// Why it ended.
    pub reason: Reason,
    /// The frames that follow the player's mail.
    pub farewell: Vec<u8>,
}

/// Everything that a turn asks of the shard, in the order it is carried out.
#[derive(Default)]
pub struct Output {
    /// What to write to each client.
    pub mail: Mail,
    /// What to store.
    pub transaction: Transaction,
    /// Players whose doing a panic was.
    pub blamed: Vec<PlayerId>,
    /// Sessions that are over.
    pub ended: Vec<Ended>,
    /// Each outbound journey with those who left on it, or with nobody if the party had broken up.
    pub departures: Vec<(Journey, Vec<Arrival>)>,
    /// The rest.
    pub commands: Vec<Command>,
    /// When the earliest timer or save is due.
    pub alarm: Option<Duration>,
    /// How many hooks failed with an error.
    pub errors: u64,
    /// The last error that was logged.
    pub error_logged: Option<String>,
    /// The message of each panic.
    pub panics: Vec<String>,
    /// The map takes no more players.
    pub closing: bool,
    /// The map has closed, and must have no more turns.
    pub closed: bool,
}

impl Output {
    pub(super) fn clear(&mut self) {
        self.mail.clear();
        self.blamed.clear();
        recycle(&mut self.ended);
        self.errors = 0;
        self.panics.clear();
    }
}
