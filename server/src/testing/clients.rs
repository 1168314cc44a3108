//! The test kit's fake clients.

use super::wire::{SharedPipe, Socket};
use super::{Event, Sim};
use crate::Reason;
use crate::link::Port;
use crate::protocol::{self, Decode, Encode, frame};
use std::net::{IpAddr, Ipv4Addr};
use std::time::Duration;

/// One of a [`Sim`]'s clients.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Client(usize);

pub(super) struct ClientState {
    pipe: SharedPipe,
    /// How much of what it has been sent it has read.
    read: usize,
    /// The message that it read last.
    message: Vec<u8>,
    keeps_alive: bool,
}

impl Sim {
    /// Connects a new client from an address of its own. It sends keep-alives until told otherwise.
    pub fn connect(&mut self) -> Client {
        self.connect_from(self.next_address())
    }

    pub(super) fn next_address(&self) -> IpAddr {
        Ipv4Addr::from_bits(0x0A00_0001 + self.clients.len() as u32).into()
    }

    /// Connects a new client from `address`.
    pub fn connect_from(&mut self, address: IpAddr) -> Client {
        self.dial(address, Port::Game)
    }

    /// Connects a new client to the tuple server. It sends [`Packet`](crate::protocol::linda::Packet)s, and
    /// receives them as [`Rest`](crate::protocol::Rest).
    pub fn connect_linda(&mut self) -> Client {
        self.dial(Ipv4Addr::LOCALHOST.into(), Port::Linda)
    }

    fn dial(&mut self, address: IpAddr, port: Port) -> Client {
        let pipe = SharedPipe::default();
        if !self.stopped {
            self.hub.handle_accept(Socket(pipe.clone()), address, port);
        }
        pipe.borrow_mut().shard_done |= self.stopped;
        self.add_client(pipe)
    }

    pub(super) fn add_client(&mut self, pipe: SharedPipe) -> Client {
        let client = Client(self.clients.len());
        self.clients.push(ClientState { pipe, read: 0, message: Vec::new(), keeps_alive: true });
        self.schedule(self.keep_alive_every, Event::KeepAlive(client));
        client
    }

    /// Sends a message. No time passes.
    ///
    /// # Panics
    ///
    /// If it cannot be encoded.
    #[track_caller]
    pub fn send(&mut self, client: Client, message: impl Encode) {
        let mut frame = Vec::new();
        frame::write(&mut frame, message).expect("the message can be encoded");
        self.transmit(client, &frame);
    }

    /// Sends bytes that need not be whole frames. The client sends no keep-alives afterwards.
    pub fn send_bytes(&mut self, client: Client, bytes: &[u8]) {
        self.clients[client.0].keeps_alive = false;
        self.transmit(client, bytes);
    }

    /// Takes the bytes that have reached `client`, as they are, with any control frames. No time passes.
    pub fn take_bytes(&mut self, client: Client) -> Vec<u8> {
        let ClientState { pipe, read, .. } = &mut self.clients[client.0];
        std::mem::take(&mut pipe.borrow_mut().to_client).split_off(std::mem::take(read))
    }

    /// Runs until `client` has a message, and decodes it.
    ///
    /// # Panics
    ///
    /// If none comes within a minute of virtual time, or it is not a `T`.
    #[track_caller]
    pub fn recv<'a, T: Decode<'a>>(&'a mut self, client: Client) -> T {
        let settled = |sim: &Self| sim.has_message(client) || sim.is_closed(client);
        self.run_until(Duration::from_secs(60), settled);
        if !self.has_message(client) {
            let state = self.close_reason(client).map_or("waited a minute".into(), |why| format!("was closed ({why})"));
            let error = self.last_error().map_or_default(|error| format!("; the last error was in {error}"));
            panic!("{client:?} {state} and got no message (seed {}){error}", self.seed);
        }
        self.try_recv(client).expect("there is a message")
    }

    /// Decodes the next message that has reached `client`, if there is one. No time passes.
    ///
    /// # Panics
    ///
    /// If it is not a `T`.
    #[track_caller]
    pub fn try_recv<'a, T: Decode<'a>>(&'a mut self, client: Client) -> Option<T> {
        let ClientState { pipe, read, message, .. } = &mut self.clients[client.0];
        let bytes = &mut pipe.borrow_mut().to_client;
        let (body, rest) = frame::split(&bytes[*read..], usize::MAX).expect("the shard sends only frames")?;
        body.clone_into(message);
        *read = bytes.len() - rest.len();
        if *read >= bytes.len() / 2 {
            bytes.drain(..std::mem::take(read));
        }
        match protocol::decode(message) {
            Ok(message) => Some(message),
            Err(error) => panic!("{client:?} got another message than the test expected: {error}"),
        }
    }

    /// Whether [`try_recv`](Self::try_recv) would give a message.
    pub fn has_message(&self, client: Client) -> bool {
        let ClientState { pipe, read, .. } = &self.clients[client.0];
        matches!(frame::split(&pipe.borrow().to_client[*read..], usize::MAX), Ok(Some(_)))
    }

    /// Whether the shard has closed the connection. Its last messages can still be received.
    pub fn is_closed(&self, client: Client) -> bool {
        self.clients[client.0].pipe.borrow().shard_done
    }

    /// Why the shard has closed, or is closing, the connection.
    pub fn close_reason(&self, client: Client) -> Option<Reason> {
        self.clients[client.0].pipe.borrow().close_reason.clone()
    }

    /// Cuts the connection at this moment. What the client has sent still reaches the shard.
    pub fn disconnect(&mut self, client: Client) {
        self.hub.net().hang_up(&self.clients[client.0].pipe);
    }

    /// Stops or resumes reading. A client that has stopped takes 64 KiB more, and then the shard must hold the rest.
    pub fn set_reading(&mut self, client: Client, reading: bool) {
        let mut pipe = self.clients[client.0].pipe.borrow_mut();
        if !reading {
            pipe.stop_reading();
        } else if pipe.window.take().is_some() {
            self.hub.net().raise_writable(&pipe);
        }
    }

    pub(super) fn keep_alive(&mut self, client: Client) {
        let ClientState { pipe, keeps_alive, .. } = &self.clients[client.0];
        if *keeps_alive && !self.is_closed(client) && !pipe.borrow().client_done {
            self.transmit(client, &frame::KEEP_ALIVE);
            self.schedule(self.keep_alive_every, Event::KeepAlive(client));
        }
    }

    fn transmit(&mut self, client: Client, bytes: &[u8]) {
        let pipe = &self.clients[client.0].pipe;
        if !pipe.borrow().client_done {
            pipe.borrow_mut().to_shard.extend(bytes);
            self.hub.net().raise_readable(pipe);
        }
    }
}
