//! A client on a socket, with or without TLS and WebSocket, which can also send what a real one never would.

use crate::prelude::*;
use mapbound::protocol::{Encode, decode, frame as frames};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned, SupportedProtocolVersion};
use std::assert_matches;
use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;

pub const FIN: u8 = 0x80;
pub const BINARY: u8 = 2;
pub const CLOSE: u8 = 8;
pub const PING: u8 = 9;
pub const PONG: u8 = 10;

/// With the key of RFC 6455's example.
pub const UPGRADE: &str = "GET / HTTP/1.1\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\
    Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\nSec-WebSocket-Version: 13\r\n";

/// A client's WebSocket frame, whose first byte is `first`.
pub fn ws_frame(first: u8, body: &[u8]) -> Vec<u8> {
    const MASK: [u8; 4] = [0x37, 0xFA, 0x21, 0x3D];
    let length = match body.len() {
        short @ ..126 => vec![0x80 | short as u8],
        medium @ ..65_536 => [&[0xFE][..], &(medium as u16).to_be_bytes()].concat(),
        long => [&[0xFF][..], &(long as u64).to_be_bytes()].concat(),
    };
    let masked = body.iter().zip(MASK.iter().cycle()).map(|(byte, mask)| byte ^ mask);
    [first].into_iter().chain(length).chain(MASK).chain(masked).collect()
}

trait Duplex: Read + Write + Send {}

impl<T: Read + Write + Send> Duplex for T {}

/// Any failure of its socket fails the test, a reset included, as does a TLS stream that just stops.
pub struct Client {
    pub socket: TcpStream,
    stream: BufReader<Box<dyn Duplex>>,
    websocket: bool,
    /// What is left of the last WebSocket message.
    frames: VecDeque<Vec<u8>>,
    /// From the shard's WebSocket close frame.
    pub closed_with: Option<(u16, String)>,
    /// The bytes of the ordinary frames that it has read.
    pub received: u64,
}

impl Client {
    pub fn new(socket: TcpStream) -> Self {
        let stream = BufReader::new(Box::new(socket.try_clone().unwrap()) as _);
        Self { socket, stream, websocket: false, frames: VecDeque::new(), closed_with: None, received: 0 }
    }

    /// Shakes hands with a shard that must present `certificate`.
    pub fn secure(mut self, certificate: &Path, version: &'static SupportedProtocolVersion) -> io::Result<Self> {
        let mut roots = RootCertStore::empty();
        roots.add(CertificateDer::from_pem_file(certificate).unwrap()).unwrap();
        let builder = ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
        let config = builder.with_protocol_versions(&[version]).unwrap().with_root_certificates(roots);
        let mut tls =
            ClientConnection::new(config.with_no_client_auth().into(), "localhost".try_into().unwrap()).unwrap();
        while tls.is_handshaking() {
            tls.complete_io(&mut self.socket)?;
        }
        self.stream = BufReader::new(Box::new(StreamOwned::new(tls, self.socket.try_clone()?)));
        Ok(self)
    }

    /// Asks to upgrade with these headers, and with `early` in the same write. Gives the head of the answer.
    #[track_caller]
    pub fn upgrade(&mut self, headers: &str, early: &[u8]) -> String {
        self.write_raw(&[format!("{UPGRADE}{headers}\r\n").as_bytes(), early].concat());
        self.head()
    }

    #[track_caller]
    pub fn head(&mut self) -> String {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            assert!(self.stream.read_line(&mut head).unwrap() > 0, "the answer ended after {head:?}");
        }
        self.websocket = head.starts_with("HTTP/1.1 101 ");
        head
    }

    /// All that comes until the end of the stream.
    #[track_caller]
    pub fn rest(&mut self) -> Vec<u8> {
        let mut rest = Vec::new();
        self.stream.read_to_end(&mut rest).unwrap();
        rest
    }

    /// Expects the connection to end, with or without a reset, and with nothing but a TLS alert.
    #[track_caller]
    pub fn expect_dismissal(mut self) {
        let mut rest = Vec::new();
        let ending = self.socket.read_to_end(&mut rest).map_err(|error| error.kind());
        assert_matches!(ending, Ok(_) | Err(io::ErrorKind::ConnectionReset));
        assert_matches!(rest[..], [] | [21, ..], "it was sent {rest:?}");
    }

    /// Writes with no WebSocket framing.
    #[track_caller]
    pub fn write_raw(&mut self, bytes: &[u8]) {
        self.stream.get_mut().write_all(bytes).unwrap();
        self.stream.get_mut().flush().unwrap();
    }

    #[track_caller]
    pub fn write(&mut self, bytes: &[u8]) {
        if self.websocket { self.write_raw(&ws_frame(FIN | BINARY, bytes)) } else { self.write_raw(bytes) }
    }

    #[track_caller]
    fn take(&mut self, count: usize) -> Vec<u8> {
        let mut bytes = vec![0; count];
        self.stream.read_exact(&mut bytes).expect("a whole frame");
        bytes
    }

    #[track_caller]
    fn take_number(&mut self, bytes: usize) -> usize {
        self.take(bytes).iter().fold(0, |number, &byte| number << 8 | usize::from(byte))
    }

    /// The opcode and the body of the next WebSocket frame, which must be whole and unmasked.
    #[track_caller]
    pub fn ws_next(&mut self) -> (u8, Vec<u8>) {
        let head = self.take(2);
        assert_eq!((head[0] & 0xF0, head[1] & 0x80), (FIN, 0));
        let (length, least) = match head[1] {
            126 => (self.take_number(2), 126),
            127 => (self.take_number(8), 65_536),
            short => (short.into(), 0),
        };
        assert!(length >= least, "a length of {length} is not in its shortest form");
        (head[0] & 0x0F, self.take(length))
    }

    /// The frames of the next WebSocket message, which must all be whole. `None` after a close frame.
    #[track_caller]
    pub fn message(&mut self) -> Option<Vec<Vec<u8>>> {
        let (opcode, body) = self.ws_next();
        if opcode == CLOSE {
            let (code, text) = body.split_first_chunk().unwrap_or((&[0; 2], &[]));
            self.closed_with = Some((u16::from_be_bytes(*code), String::from_utf8(text.into()).unwrap()));
            assert_eq!(self.rest(), b"");
            return None;
        }
        let all: Vec<_> = frames::each(&body).map(<[u8]>::to_vec).collect();
        assert!(opcode == BINARY && !all.is_empty() && all.concat() == body, "a message is not a run of whole frames");
        Some(all)
    }

    /// The next frame of either kind, with its header.
    #[track_caller]
    pub fn next_frame(&mut self) -> Option<Vec<u8>> {
        if self.frames.is_empty() {
            self.frames = if self.websocket {
                self.message()?.into()
            } else {
                self.stream.fill_buf().expect("a frame or the end of the stream").first()?;
                let header = self.take_number(4) as u32;
                [[header.to_be_bytes().into(), self.take((header << 1 >> 1) as usize)].concat()].into()
            };
        }
        self.frames.pop_front().inspect(|it| self.received += if frames::is_control(it) { 0 } else { it.len() as u64 })
    }

    /// The next frame, which must be a control frame.
    #[track_caller]
    pub fn control(&mut self) -> Control {
        let frame = self.next_frame().expect("a control frame");
        assert!(frames::is_control(&frame), "expected a control frame, got {:?}", &frame[..frame.len().min(40)]);
        decode(&frame[4..]).unwrap()
    }

    /// Expects Welcome, and gives its token and its count.
    #[track_caller]
    pub fn welcome(&mut self) -> (Token, u64) {
        match self.control() {
            Control::Welcome { token, received, .. } => (token, received),
            other => panic!("expected Welcome, got {other:?}"),
        }
    }

    #[track_caller]
    pub fn hello(&mut self) -> Token {
        self.write(&Control::Hello { version: VERSION, resumable: true }.frame());
        self.welcome().0
    }

    pub fn ask_to_resume(&mut self, token: Token, received: u64) {
        self.received = received;
        self.write(&Control::Resume { version: VERSION, token, received: vec![received] }.frame());
    }

    /// Passes over all else, and expects Close for `reason` and then the end.
    #[track_caller]
    pub fn expect_close(&mut self, reason: &Reason) {
        let last = std::iter::from_fn(|| self.next_frame()).last().expect("a Close");
        assert!(last == Control::Close { label: reason.label().into(), text: reason.to_string() }.frame(), "{last:?}");
    }

    #[track_caller]
    pub fn enter(mut self, name: &str) -> Self {
        self.send(login(0, name));
        self.expect_welcome(0);
        self
    }
}

impl Talker for Client {
    #[track_caller]
    fn send(&mut self, message: impl Encode) {
        self.write(&frame(message));
    }

    /// Fails on a control frame.
    #[track_caller]
    fn body(&mut self) -> Option<Vec<u8>> {
        let frame = self.next_frame()?;
        assert!(!frames::is_control(&frame), "it was sent {:?}", decode::<Control>(&frame[4..]));
        Some(frame[4..].into())
    }

    fn set_number(&mut self, _: i32) {}
}
