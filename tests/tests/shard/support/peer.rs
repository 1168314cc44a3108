//! A client on a plain socket, which can also send what a real one never would.

use super::PATIENCE;
use mapbound::Reason;
use mapbound::protocol::{Encode, Rest, decode, encode};
use mapbound_cli::messages::{Reply, Request};
use mapbound_tests::line;
use socket2::{Domain, SockRef, Socket, Type};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::time::Duration;

/// A message with its header.
pub fn frame(message: impl Encode) -> Vec<u8> {
    let body = encode(message).unwrap();
    [&(body.len() as u32).to_be_bytes()[..], &body].concat()
}

/// A guest's LOGIN.
pub fn login(map: i32, name: &str) -> Request<'_> {
    Request::Login { map, name: name.into(), password: None }
}

/// A [`Reply`] that owns its bytes, or the end of the stream.
#[derive(Debug, PartialEq, Eq)]
pub enum Heard {
    Refused(String),
    Welcome { number: i32, map: i32 },
    Said(i32, Vec<u8>),
    Emoted(i32, Vec<u8>),
    Gold(i64),
    Whispered(String, Vec<u8>),
    End,
}

/// Any failure of its socket fails the test, a reset included.
pub struct Peer {
    stream: BufReader<TcpStream>,
    /// From its WELCOME.
    pub number: i32,
}

impl Peer {
    pub fn connect(address: SocketAddr) -> Self {
        Self::new(TcpStream::connect(address).unwrap())
    }

    pub fn narrow(address: SocketAddr) -> Self {
        let socket = Socket::new(Domain::for_address(address), Type::STREAM, None).unwrap();
        socket.set_recv_buffer_size(8 << 10).unwrap();
        socket.connect(&address.into()).unwrap();
        Self::new(socket.into())
    }

    fn new(stream: TcpStream) -> Self {
        stream.set_nodelay(true).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.set_write_timeout(Some(PATIENCE)).unwrap();
        Self { stream: BufReader::new(stream), number: 0 }
    }

    pub fn socket(&self) -> &TcpStream {
        self.stream.get_ref()
    }

    #[track_caller]
    pub fn write(&mut self, bytes: &[u8]) {
        self.socket().write_all(bytes).unwrap();
    }

    #[track_caller]
    pub fn send(&mut self, message: impl Encode) {
        self.write(&frame(message));
    }

    #[track_caller]
    pub fn say(&mut self, text: &[u8]) {
        self.send(Request::Say(Rest(text)));
    }

    /// Ends the outgoing stream. Unlike a drop, it works at once even while a child being spawned shares the socket.
    pub fn finish(&mut self) {
        self.socket().shutdown(Shutdown::Write).unwrap();
    }

    /// Closes with a reset.
    pub fn abort(self) {
        SockRef::from(self.socket()).set_linger(Some(Duration::ZERO)).unwrap();
    }

    /// The next frame's body, or `None` if the stream ends between frames.
    #[track_caller]
    pub fn body(&mut self) -> Option<Vec<u8>> {
        if self.stream.fill_buf().expect("a frame or the end of the stream").is_empty() {
            return None;
        }
        let mut header = [0; 4];
        self.stream.read_exact(&mut header).expect("a whole header");
        let length = u32::from_be_bytes(header);
        assert!((1..16 << 20).contains(&length), "a frame of {length} bytes");
        let mut body = vec![0; length as usize];
        self.stream.read_exact(&mut body).expect("a whole frame");
        Some(body)
    }

    #[track_caller]
    pub fn hear(&mut self) -> Heard {
        let Some(body) = self.body() else { return Heard::End };
        match decode(&body).unwrap() {
            Reply::Refused(reason) => Heard::Refused(reason.into()),
            Reply::Welcome { number, map } => Heard::Welcome { number, map },
            Reply::Said { from, text } => Heard::Said(from, text.0.into()),
            Reply::Emoted { from, text } => Heard::Emoted(from, text.0.into()),
            Reply::Gold(gold) => Heard::Gold(gold),
            other @ (Reply::View(_) | Reply::Queued { .. }) => panic!("a player on a plaza was sent {other:?}"),
            Reply::Whispered { from, text } => Heard::Whispered(from.into(), text.0.into()),
        }
    }

    #[track_caller]
    pub fn expect_welcome(&mut self, expected: i32) {
        match self.hear() {
            Heard::Welcome { number, map } if map == expected => self.number = number,
            other => panic!("expected a welcome to map {expected}, heard {}", brief(&other)),
        }
    }

    #[track_caller]
    pub fn expect_said(&mut self, expected: &[u8]) {
        let heard = self.hear();
        let matches = matches!(&heard, Heard::Said(_, text) if text == expected);
        assert!(matches, "expected {}, heard {}", brief(&expected), brief(&heard));
    }

    /// Expects the numbered lines from 0 up.
    #[track_caller]
    pub fn expect_lines(&mut self, count: u32, bytes: usize) {
        for number in 0..count {
            self.expect_said(&line(number, bytes));
        }
    }

    /// Expects REFUSED and then the end of the stream, and gives the reason.
    #[track_caller]
    pub fn farewell(&mut self) -> String {
        match self.hear() {
            Heard::Refused(reason) => {
                assert_eq!(self.hear(), Heard::End);
                reason
            }
            other => panic!("expected a farewell, heard {}", brief(&other)),
        }
    }

    #[track_caller]
    pub fn expect_farewell(&mut self, reason: Reason) {
        assert_eq!(self.farewell(), reason.to_string());
    }

    /// Like `expect_farewell`, after any number of SAID.
    #[track_caller]
    pub fn expect_talk_then_farewell(&mut self, reason: Reason) {
        let last = std::iter::repeat_with(|| self.hear()).find(|heard| !matches!(heard, Heard::Said(..)));
        assert_eq!((last, self.hear()), (Some(Heard::Refused(reason.to_string())), Heard::End));
    }

    /// Says something and hears it back, with nothing before it.
    #[track_caller]
    pub fn round_trip(&mut self) {
        self.say(b"anyone there?");
        self.expect_said(b"anyone there?");
    }
}

fn brief(value: &impl std::fmt::Debug) -> String {
    format!("{value:?}").chars().take(200).collect()
}
