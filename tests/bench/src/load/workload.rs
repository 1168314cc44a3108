//! The shape of a plaza workload, and who is owed what in it.

use anyhow::{Result, ensure};

/// The bytes of a payload that carry its sender, sequence number and time of sending.
pub(super) const STAMP_BYTES: usize = 12;
/// The most that fits in a client's frame behind an opcode.
const PAYLOAD_BYTES_MAX: usize = 65534;

/// Players dealt out over the maps in turn, each talking to its map at a steady rate.
#[derive(Clone, Copy, Debug, clap::Args)]
pub struct Workload {
    /// Connections in all
    #[arg(long, default_value_t = 1000)]
    pub players: usize,
    /// Maps that the players are spread over
    #[arg(long, default_value_t = 1)]
    pub maps: usize,
    /// Messages a second from each player
    #[arg(long, default_value_t = 10.0)]
    pub rate: f64,
    /// Bytes in a message, after its opcode
    #[arg(long, default_value_t = 16)]
    pub payload: usize,
}

/// Who on the sender's map is owed a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audience {
    /// SAY: the sender too.
    Everyone,
    /// ANNOUNCE: all but the sender.
    Others,
}

impl Workload {
    /// Says which flag is out of range, if one is.
    pub fn validate(&self) -> Result<()> {
        let Self { players, maps, rate, payload } = *self;
        ensure!((1..=players).contains(&maps), "--maps is {maps}; it must be from 1 to --players ({players})");
        ensure!(rate.is_finite() && rate > 0.0, "--rate is {rate}; it must be a number above 0");
        ensure!(
            (STAMP_BYTES..=PAYLOAD_BYTES_MAX).contains(&payload),
            "--payload is {payload}; it must be from {STAMP_BYTES} to {PAYLOAD_BYTES_MAX}"
        );
        Ok(())
    }

    pub(super) fn map_of(&self, player: usize) -> usize {
        player % self.maps
    }

    /// A player's place among those on its map, counted from 0.
    pub(super) fn seat_of(&self, player: usize) -> usize {
        player / self.maps
    }

    /// How many are on the same map as `player`, itself included.
    pub(super) fn company_of(&self, player: usize) -> usize {
        (self.players - self.map_of(player)).div_ceil(self.maps)
    }

    /// The player in the next seat, or in the first after the last.
    pub(super) fn neighbour_of(&self, player: usize) -> usize {
        if player + self.maps < self.players { player + self.maps } else { self.map_of(player) }
    }

    /// The deliveries owed for one message from `player`.
    pub(super) fn recipients(&self, player: usize, audience: Audience) -> usize {
        self.company_of(player) - usize::from(audience == Audience::Others)
    }
}

impl std::fmt::Display for Workload {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { players, maps, rate, payload } = self;
        let plural = if *maps == 1 { "" } else { "s" };
        let often = if *rate == 1.0 { "once".into() } else { format!("{rate} times") };
        write!(out, "{players} players on {maps} map{plural}, each sending {payload} bytes {often} a second")
    }
}
