//! What a client that can resume says while its connection holds: Hello, Ack, Ping and Pong. It touches no socket.

use crate::wire::{CONTROL, ints, put_control};
use std::time::Duration;

const HELLO: u8 = 1;
const WELCOME: u8 = 3;
const ACK: u8 = 4;
const PING: u8 = 5;
const PONG: u8 = 6;

const ACK_EVERY_BYTES: u64 = 8192;
const PING_EVERY: Duration = Duration::from_secs(3);
const TOKEN_BYTES: usize = 24;
/// A frame's length and opcode.
const HEADER_BYTES: u64 = 6;
/// The `length` before a stream's one count.
const ONE_COUNT: u8 = 0x81;

pub(super) struct Session {
    /// The server has promised a grace, so it keeps what has not been acknowledged.
    pub is_resumable: bool,
    received: u64,
    acknowledged: u64,
    pinged_with: Option<[u8; 8]>,
    ping_at: Duration,
}

impl Session {
    /// Appends Hello to `out`. `phase`, from 0 to 1, spreads the clients' pings over their period.
    pub fn start(out: &mut Vec<u8>, now: Duration, phase: f64) -> Self {
        let (version, resumable) = (1, 1);
        put_control(out, HELLO, &[&[version, resumable]]);
        let ping_at = now + PING_EVERY.mul_f64(phase);
        Self { is_resumable: false, received: 0, acknowledged: 0, pinged_with: None, ping_at }
    }

    #[inline]
    pub fn handle_message(&mut self, op: u16, fields: &[u8]) {
        match (op, fields) {
            (CONTROL, [WELCOME, rest @ ..]) => {
                self.is_resumable = rest.get(TOKEN_BYTES..).and_then(ints).is_some_and(|[grace_ms]| grace_ms > 0);
            }
            (CONTROL, [PING, number @ ..]) => self.pinged_with = number.try_into().ok(),
            (CONTROL, _) => {}
            _ => self.received += HEADER_BYTES + fields.len() as u64,
        }
    }

    /// Appends whatever is due.
    pub fn answer(&mut self, out: &mut Vec<u8>, now: Duration) {
        let (pings, unacknowledged) = (now >= self.ping_at, self.received - self.acknowledged);
        if unacknowledged >= ACK_EVERY_BYTES || pings && unacknowledged > 0 {
            put_control(out, ACK, &[&[ONE_COUNT], &self.received.to_be_bytes()]);
            self.acknowledged = self.received;
        }
        if pings {
            put_control(out, PING, &[&(now.as_micros() as u64).to_be_bytes()]);
            self.ping_at = now + PING_EVERY;
        }
        if let Some(number) = self.pinged_with.take() {
            put_control(out, PONG, &[&number, &[0; 8]]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::SAID;

    #[test]
    fn ordinary_frames_alone_are_acknowledged_once_enough_have_come() {
        let (mut session, mut out) = (Session::start(&mut Vec::new(), Duration::ZERO, 1.0), Vec::new());
        session.handle_message(CONTROL, &[ACK; 100]);
        session.handle_message(SAID, &[0; 8180]);
        session.answer(&mut out, Duration::ZERO);
        assert!(out.is_empty());
        session.handle_message(SAID, &[]);
        session.answer(&mut out, Duration::ZERO);
        session.answer(&mut out, Duration::ZERO);
        assert_eq!(out, [0x80, 0, 0, 10, ACK, 0x81, 0, 0, 0, 0, 0, 0, 0x20, 0]);
    }
}
