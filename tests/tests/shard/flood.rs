//! F3, a flood: its sender is slowed and loses nothing, and nobody else suffers.

use crate::support::*;
use mapbound::protocol::Rest;
use mapbound_cli::messages::Request;
use mapbound_tests::line;
use socket2::SockRef;
use std::io::Write;
use std::net::{Shutdown, TcpStream};
use std::thread::{self, JoinHandle};
use std::time::Instant;

/// The default of `limits.inbox_bytes_max`.
const INBOX_BYTES_MAX: usize = 128 << 10;

struct Flood {
    text_bytes: usize,
    /// How many lines the sender tries to write.
    offered: u32,
    /// How many of them the test waits for.
    awaited: u32,
    /// How many a second the settings allow.
    per_sec: f64,
}

/// A client, and how many of the flood's lines it has heard.
struct Listener(Peer, u32);

impl Flood {
    /// Writes as fast as the socket allows. The thread tells whether it wrote everything.
    fn pour(&self, mut socket: TcpStream) -> JoinHandle<bool> {
        // The sender's own kernel would otherwise hold megabytes.
        SockRef::from(&socket).set_send_buffer_size(64 << 10).unwrap();
        let (text_bytes, offered) = (self.text_bytes, self.offered);
        let say = move |number| frame(Request::Say(Rest(&line(number, text_bytes))));
        thread::spawn(move || {
            let batch = |first: u32| (first..offered.min(first + 1000)).map(say).collect::<Vec<_>>().concat();
            (0..offered).step_by(1000).all(|first| socket.write_all(&batch(first)).is_ok())
        })
    }

    /// Reads up to the bystander's next line, checking that the flood has no gaps.
    fn hear_through(&self, Listener(peer, heard): &mut Listener, bystander: i32) {
        loop {
            match peer.hear() {
                Heard::Said(from, _) if from == bystander => return,
                Heard::Said(_, text) => assert!(text == line(*heard, self.text_bytes), "line {heard} is missing"),
                other => panic!("a listener heard {other:?}"),
            }
            *heard += 1;
        }
    }

    /// Floods a map on which a bystander makes round trips. Tells whether the sender was still held up at the end.
    fn run(&self, server: &Server) -> bool {
        let mut listeners = ["flooder", "bystander", "listener"].map(|name| Listener(server.join(0, name), 0));
        let (start, bystander) = (Instant::now(), listeners[1].0.number);
        let sender = self.pour(listeners[0].0.socket().try_clone().unwrap());
        let mut round_trips = 0;
        wait_for("the flood to get through", || {
            listeners[1].0.say(b"still here");
            listeners.iter_mut().for_each(|listener| self.hear_through(listener, bystander));
            round_trips += 1;
            // One second's worth may come at once, and the frame that overdraws it is let through.
            let (heard, budget) = (listeners[1].1, self.per_sec * (1.0 + start.elapsed().as_secs_f64()) + 1.0);
            assert!(f64::from(heard) <= budget, "{heard} lines got through a budget of {budget}");
            assert!(server.stats().inbox_bytes <= 2 * INBOX_BYTES_MAX);
            (heard >= self.awaited).then_some(())
        });
        assert!(round_trips >= 3, "the bystander waited behind the flood");
        assert!(listeners.iter().all(|listener| listener.1 == listeners[0].1));
        assert_eq!(server.stats().players, 3);
        server.assert_closed(&[]);
        server.assert_nothing_skipped();
        listeners[0].0.socket().shutdown(Shutdown::Both).unwrap();
        !sender.join().unwrap()
    }
}

#[test]
fn f3_a_flood_of_tiny_frames_is_held_back_by_default() {
    let flood = Flood { text_bytes: 4, offered: 5_000_000, awaited: 1400, per_sec: 500.0 };
    assert!(flood.run(&Server::demo(&defaults(&[]))), "the shard took the whole flood");
}

/// At the default rate, what fills the buffers would take a minute to drain.
#[test]
fn f3_a_flood_of_tiny_frames_that_has_filled_its_inbox_loses_nothing() {
    let flood = Flood { text_bytes: 4, offered: 40_000, awaited: 40_000, per_sec: 16_000.0 };
    assert!(!flood.run(&Server::demo(&defaults(&["limits.input_messages_per_sec=16000"]))));
}

#[test]
fn f3_a_flood_of_the_largest_frames_is_slowed_by_default_and_loses_nothing() {
    let flood = Flood { text_bytes: 65_534, offered: 14, awaited: 14, per_sec: 4.0 };
    assert!(!flood.run(&Server::demo(&defaults(&[]))));
}
