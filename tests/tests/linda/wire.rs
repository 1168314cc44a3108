//! Linda packets made and read by hand, so that the tests share no code with the server's own.

use crate::depot;
use crate::support::{Peer, Server, Talker, frame, quick};
use mapbound::protocol::Rest;
use mapbound::testing::{Client, Sim};
use std::time::Duration;

#[derive(Clone, PartialEq, Eq)]
pub struct Packet {
    pub mode: char,
    pub id: u16,
    pub seq: u32,
    pub data: Vec<u8>,
}

pub fn packet(mode: char, id: u16, seq: u32, data: impl AsRef<[u8]>) -> Packet {
    Packet { mode, id, seq, data: data.as_ref().into() }
}

/// A packet whose data starts with a time.
pub fn timed(mode: char, id: u16, seq: u32, millis: u32, data: &str) -> Packet {
    packet(mode, id, seq, [&millis.to_be_bytes(), data.as_bytes()].concat())
}

/// A tuple of `bytes` bytes that holds a number.
pub fn numbered(number: u32, bytes: usize) -> Vec<u8> {
    let mut tuple = vec![b' '; bytes];
    tuple[..8].copy_from_slice(format!("{number:08}").as_bytes());
    tuple
}

impl Packet {
    pub fn body(&self) -> Vec<u8> {
        let length = (self.data.len() as u32).to_be_bytes();
        [&[self.mode as u8][..], &self.id.to_be_bytes(), &self.seq.to_be_bytes(), &length, &[0], &self.data].concat()
    }

    pub fn frame(&self) -> Vec<u8> {
        frame(Rest(&self.body()))
    }

    #[track_caller]
    pub fn parse(body: &[u8]) -> Self {
        let int = |at: usize| u32::from_be_bytes(body[at..at + 4].try_into().unwrap());
        assert_eq!((int(7) as usize, body[11]), (body.len() - 12, 0), "a malformed header");
        packet(body[0].into(), u16::from_be_bytes([body[1], body[2]]), int(3), &body[12..])
    }

    pub fn text(&self) -> &str {
        str::from_utf8(&self.data).unwrap().trim_end()
    }

    pub fn number(&self) -> u32 {
        self.text().parse().unwrap()
    }
}

impl std::fmt::Debug for Packet {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { mode, id, seq, data } = self;
        write!(f, "{mode} {id} #{seq} \"{}\" ({} bytes)", data[..data.len().min(120)].escape_ascii(), data.len())
    }
}

/// A Linda client, real or simulated.
pub trait Line {
    fn put_body(&mut self, body: &[u8]);

    /// The next packet, or `None` at the end of the stream.
    fn next_packet(&mut self) -> Option<Packet>;

    fn put(&mut self, packet: Packet) {
        self.put_body(&packet.body());
    }

    #[track_caller]
    fn expect(&mut self, expected: Packet) {
        assert_eq!(self.next_packet(), Some(expected));
    }

    #[track_caller]
    fn expect_error(&mut self, id: u16, seq: u32, cause: &str) {
        let got = self.next_packet().expect("an error");
        assert!((got.mode, got.id, got.seq) == ('e', id, seq) && got.text().contains(cause), "{got:?} for `{cause}`");
    }

    #[track_caller]
    fn expect_last_words(&mut self, cause: &str) {
        self.expect_error(0, 0, cause);
        assert_eq!(self.next_packet(), None);
    }

    /// Waits until all that it has sent is handled, and checks that no answer has come unread.
    #[track_caller]
    fn sync(&mut self) {
        self.put(packet('S', 0, u32::MAX, ""));
        self.expect(packet('N', 0, u32::MAX, ""));
    }

    #[track_caller]
    fn store(&mut self, id: u16, tuples: impl IntoIterator<Item = impl AsRef<[u8]>>) {
        tuples.into_iter().for_each(|tuple| self.put(packet('o', id, 0, tuple)));
        self.sync();
    }

    /// Takes all that is stored under `id`, as text.
    #[track_caller]
    fn take_all(&mut self, id: u16) -> Vec<String> {
        let take = || {
            self.put(timed('I', id, 0, 0, ""));
            let answer = self.next_packet().expect("an answer");
            (answer.mode != 'N').then(|| answer.text().to_owned())
        };
        std::iter::from_fn(take).collect()
    }

    /// All that comes until the stream ends.
    fn rest(&mut self) -> Vec<Packet> {
        std::iter::from_fn(|| self.next_packet()).collect()
    }
}

impl Line for Peer {
    fn put_body(&mut self, body: &[u8]) {
        self.send(Rest(body));
    }

    #[track_caller]
    fn next_packet(&mut self) -> Option<Packet> {
        self.body().map(|body| Packet::parse(&body))
    }
}

/// One client of a [`Sim`].
pub struct SimLine<'a>(&'a mut Sim, Client);

pub trait Lines {
    fn line(&mut self, client: Client) -> SimLine<'_>;
}

impl Lines for Sim {
    fn line(&mut self, client: Client) -> SimLine<'_> {
        SimLine(self, client)
    }
}

impl Line for SimLine<'_> {
    fn put_body(&mut self, body: &[u8]) {
        self.0.send(self.1, Rest(body));
    }

    #[track_caller]
    fn next_packet(&mut self) -> Option<Packet> {
        let &mut Self(ref mut sim, client) = self;
        let heard = sim.run_until(Duration::from_secs(60), |sim| sim.has_message(client) || sim.is_closed(client));
        assert!(heard, "{client:?} waited a minute for a packet");
        sim.try_recv(client).map(|Rest(body)| Packet::parse(body))
    }
}

/// The depot on real threads, with a Linda port.
pub fn server(settings: &[&str]) -> Server {
    Server::start(depot::game(&Default::default()), &quick(&[&["linda.listen=127.0.0.1:0"], settings].concat()))
}

pub fn dial(server: &Server) -> Peer {
    Peer::connect(server.0.addresses_of("linda")[0])
}
