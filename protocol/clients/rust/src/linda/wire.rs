//! One connection's packets: a bounded queue on the way out, and whole answers on the way in.
//!
//! The framing is that of [`crate::Client`]. Every failure here is final, and is given as the reason for the close.

use std::time::Duration;

use super::options::host_and_port;
use super::{Answer, Error, Options};
use crate::protocol::linda::{Op, Packet};
use crate::protocol::{Rest, frame};

/// A queue that has grown past this gives its memory back once it is sent.
const QUEUE_BYTES_KEPT: usize = 64 << 10;

pub(super) struct Wire {
    stream: crate::Client,
    /// Frames that wait for the next `send`.
    queue: Vec<u8>,
}

/// A packet from the server.
pub(super) struct Arrival {
    pub(super) id: u16,
    pub(super) seq: u32,
    pub(super) answer: Answer,
}

impl Wire {
    /// Connects, and waits for a first answer, which shows that the secret was accepted.
    pub(super) fn open(address: &str, options: &Options) -> Result<Self, String> {
        let address = host_and_port(address).ok_or("expected HOST or HOST:PORT, with an IPv6 host in brackets")?;
        let stream = crate::Client::connect_with(address, &crate::Options::plain()).map_err(reason)?;
        let mut wire = Self { stream, queue: Vec::new() };
        if let Some(secret) = &options.secret {
            wire.push(Packet { id: 0, seq: 0, op: Op::Secret(secret) })?;
        }
        // Asking for the client's number would use one up, and programs count on being the first or second to ask.
        wire.push(Packet { id: 0, seq: 1, op: Op::Sync })?;
        wire.send()?;
        match wire.receive(options.patience)?.map(|greeting| greeting.answer) {
            None => Err(format!("no answer in {:?}", options.patience)),
            Some(Ok(None)) => Ok(wire),
            Some(Ok(Some(_))) => Err(stranger("a tuple that nothing waits for")),
            Some(Err(refusal)) => Err(refusal.to_string()),
        }
    }

    pub(super) fn unsent_bytes(&self) -> usize {
        self.queue.len() + self.stream.unsent_bytes()
    }

    pub(super) fn push(&mut self, packet: Packet) -> Result<(), String> {
        frame::write(&mut self.queue, packet).map_err(|error| error.to_string())
    }

    /// Hands the queue to the socket, without blocking.
    pub(super) fn send(&mut self) -> Result<(), String> {
        if self.queue.is_empty() {
            // The stream goes on with earlier bytes whenever it is read.
            return Ok(());
        }
        let outcome = self.stream.write_now(&self.queue);
        self.queue.clear();
        self.queue.shrink_to(QUEUE_BYTES_KEPT);
        match outcome {
            // Answers, and the reason for the close, may still be unread.
            Ok(()) | Err(crate::Error::Closed) => Ok(()),
            Err(error) => Err(reason(error)),
        }
    }

    /// The next packet, if all of it arrives within `wait`.
    pub(super) fn receive(&mut self, wait: Duration) -> Result<Option<Arrival>, String> {
        self.stream.set_timeout(wait);
        let body = match if wait.is_zero() { self.stream.try_recv() } else { self.stream.recv().map(Some) } {
            Ok(Some(Rest(body))) => body,
            Ok(None) | Err(crate::Error::TimedOut(_)) => return Ok(None),
            Err(error) => return Err(reason(error)),
        };
        let Packet { id, seq, op } = Packet::parse(body).map_err(stranger)?;
        let answer = match op {
            Op::Error(reason) if (id, seq) == (0, 0) => return Err(reason.into()),
            Op::Error(reason) => Err(Error::Refused(reason.into())),
            Op::Tuple(tuple) => Ok(Some(tuple.into())),
            Op::Nothing => Ok(None),
            _ => return Err(stranger("a request in place of an answer")),
        };
        Ok(Some(Arrival { id, seq, answer }))
    }
}

fn reason(error: crate::Error) -> String {
    match error {
        crate::Error::Connect(error) => error.to_string(),
        crate::Error::BadFrame(error) => stranger(error),
        error => error.to_string(),
    }
}

pub(super) fn stranger(fault: impl std::fmt::Display) -> String {
    format!("the peer does not speak Linda ({fault}); check that the address is the one given to `--linda`")
}
