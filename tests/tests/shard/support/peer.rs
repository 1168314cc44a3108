//! A client on a plain socket, which can also send what a real one never would.

use super::{PATIENCE, Talker};
use mapbound::protocol::{Encode, encode};
use mapbound_cli::messages::Request;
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

    /// Ends the outgoing stream. Unlike a drop, it works at once even while a child being spawned shares the socket.
    pub fn finish(&mut self) {
        self.socket().shutdown(Shutdown::Write).unwrap();
    }

    /// Closes with a reset.
    pub fn abort(self) {
        SockRef::from(self.socket()).set_linger(Some(Duration::ZERO)).unwrap();
    }
}

impl Talker for Peer {
    #[track_caller]
    fn send(&mut self, message: impl Encode) {
        self.write(&frame(message));
    }

    #[track_caller]
    fn body(&mut self) -> Option<Vec<u8>> {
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

    fn set_number(&mut self, number: i32) {
        self.number = number;
    }
}
