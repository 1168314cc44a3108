//! A small server with four plazas, which wrongs one player on demand.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use mapbound::protocol::{self, Rest, frame};

use crate::messages::{Reply, Request};

/// The player, and the place in its stream, that a fault strikes.
const VICTIM: usize = 5;
const STRUCK: usize = 7;
pub(super) const STALL: Duration = Duration::from_millis(300);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fault {
    None,
    Lose,
    Repeat,
    /// Holds a message back until the next of its stream has gone.
    Reorder,
    /// Flips a bit of the byte that lies this far from the end.
    Corrupt(usize),
    Stall,
    GoSilent,
    EchoAnnouncements,
    /// Goes on sending the talk of the map that the player has left.
    Linger,
}

/// The messages to the victim that a fault counts and strikes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Stream {
    /// Every SAID.
    Talk,
    /// The victim's own SAID.
    Echoes,
    Whispers,
    /// Those that answer TRAVEL.
    Welcomes,
}

struct Player {
    socket: TcpStream,
    name: String,
    map: i32,
    last_map: i32,
}

struct Plaza {
    fault: Fault,
    stream: Stream,
    players: Vec<Player>,
    /// The messages of `stream` so far.
    deliveries: usize,
    held: Vec<u8>,
}

impl Plaza {
    fn log_in(&mut self, mut socket: TcpStream, map: i32, name: &str) -> usize {
        let number = self.players.len();
        let reply = if self.find(name).is_some() { Reply::Refused("name taken".into()) } else { welcome(number, map) };
        _ = socket.write_all(&framed(reply));
        self.players.push(Player { socket, name: name.to_owned(), map, last_map: map });
        number
    }

    fn find(&self, name: &str) -> Option<usize> {
        self.players.iter().position(|player| player.name == name)
    }

    fn broadcast(&mut self, from: usize, Rest(text): Rest<'_>, except_sender: bool) {
        let (map, skip) = (self.players[from].map, except_sender && self.fault != Fault::EchoAnnouncements);
        for to in (0..self.players.len()).filter(|&to| !(skip && to == from)) {
            let lingers = self.fault == Fault::Linger && to == VICTIM && self.players[to].last_map == map;
            if self.players[to].map == map || lingers {
                let streams: &[_] = if to == from { &[Stream::Talk, Stream::Echoes] } else { &[Stream::Talk] };
                self.deliver(to, Reply::Said { from: from as i32, text: Rest(text) }, streams);
            }
        }
    }

    fn travel(&mut self, who: usize, map: i32) {
        let player = &mut self.players[who];
        player.last_map = std::mem::replace(&mut player.map, map);
        self.deliver(who, welcome(who, map), &[Stream::Welcomes]);
    }

    fn whisper(&mut self, from: usize, to: &str, text: Rest<'_>) {
        let from = self.players[from].name.clone().into();
        self.deliver(self.find(to).unwrap(), Reply::Whispered { from, text }, &[Stream::Whispers]);
    }

    fn deliver(&mut self, to: usize, reply: Reply<'_>, streams: &[Stream]) {
        let mut frame = framed(reply);
        if to == VICTIM && streams.contains(&self.stream) {
            self.deliveries += 1;
            frame.append(&mut self.held);
            match (self.fault, self.deliveries) {
                (Fault::Lose, STRUCK) | (Fault::GoSilent, STRUCK..) => return,
                (Fault::Reorder, STRUCK) => return self.held = frame,
                (Fault::Repeat, STRUCK) => frame.extend_from_within(..),
                (Fault::Corrupt(back), STRUCK) => *frame.iter_mut().nth_back(back).unwrap() ^= 1,
                (Fault::Stall, STRUCK) => thread::sleep(STALL),
                _ => {}
            }
        }
        _ = self.players[to].socket.write_all(&frame);
    }
}

fn welcome(number: usize, map: i32) -> Reply<'static> {
    match map {
        0..4 => Reply::Welcome { number: number as i32, map },
        _ => Reply::Refused("no such map".into()),
    }
}

pub(super) fn framed(reply: Reply<'_>) -> Vec<u8> {
    let mut bytes = Vec::new();
    frame::write(&mut bytes, reply).unwrap();
    bytes
}

pub(super) fn read_body(socket: &mut TcpStream) -> std::io::Result<Vec<u8>> {
    let mut header = [0; frame::HEADER_BYTES];
    socket.read_exact(&mut header)?;
    let mut body = vec![0; u32::from_be_bytes(header) as usize];
    socket.read_exact(&mut body).map(|()| body)
}

fn converse(mut socket: TcpStream, plaza: &Mutex<Plaza>) -> std::io::Result<()> {
    socket.set_nodelay(true)?;
    let mut me = 0;
    loop {
        let body = read_body(&mut socket)?;
        let mut plaza = plaza.lock().unwrap();
        match protocol::decode(&body) {
            Ok(Request::Login { map, name, .. }) => me = plaza.log_in(socket.try_clone()?, map, &name),
            Ok(Request::Say(text)) => plaza.broadcast(me, text, false),
            Ok(Request::Announce(text)) => plaza.broadcast(me, text, true),
            Ok(Request::Travel { map }) => plaza.travel(me, map),
            Ok(Request::Whisper { to, text }) => plaza.whisper(me, &to, text),
            other => assert!(body.is_empty(), "unexpected {other:?}"),
        }
    }
}

pub(super) fn serve(fault: Fault, stream: Stream) -> SocketAddr {
    listen(Plaza { fault, stream, players: Vec::new(), deliveries: 0, held: Vec::new() }, converse)
}

/// Gives each connection a thread that runs `converse`.
pub(super) fn listen<T: Send + 'static>(
    state: T,
    converse: fn(TcpStream, &Mutex<T>) -> std::io::Result<()>,
) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, state) = (listener.local_addr().unwrap(), Arc::new(Mutex::new(state)));
    thread::spawn(move || {
        for socket in listener.incoming() {
            let state = Arc::clone(&state);
            thread::spawn(move || converse(socket.unwrap(), &state));
        }
    });
    address
}
