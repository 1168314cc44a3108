//! The test kit's clients that resume.
//!
//! The test reads and writes a pipe of its own, as it does for a plain client. Between events, a [`Resumer`] carries
//! that over whichever connection it has, as `docs/resume.md` tells a client to.

use super::wire::{Pipe, SharedPipe, Socket, Wire};
use super::{Client, Sim};
use crate::Reason;
use crate::link::Port;
use crate::protocol::control::{ACK_EVERY_BYTES, Control, Replay, Token, VERSION};
use crate::protocol::{decode, frame};
use std::net::IpAddr;

pub(super) struct Resumer {
    /// The test's end.
    pipe: SharedPipe,
    address: IpAddr,
    link: Option<Link>,
    token: Option<Token>,
    replay: Replay,
    received: u64,
    acknowledged: u64,
}

/// One connection.
struct Link {
    pipe: SharedPipe,
    /// What the client has sent, and the network has not carried yet.
    outgoing: Vec<u8>,
    /// It has asked to resume, and has had no answer.
    asking: bool,
    /// How many more bytes get through to the shard, and from it.
    up: usize,
    down: usize,
}

impl Sim {
    /// Connects a new client that can [`resume`](Self::resume). It does so only when told to.
    ///
    /// [`disconnect`](Self::disconnect) makes it leave for good, and it [is closed](Self::is_closed) once it has heard
    /// that its session is over.
    pub fn connect_resumable(&mut self) -> Client {
        let (address, pipe) = (self.next_address(), SharedPipe::default());
        let client = self.add_client(pipe.clone());
        let (link, token, replay, received, acknowledged) = Default::default();
        self.resumers.insert(client, Resumer { pipe, address, link, token, replay, received, acknowledged });
        self.redial(client, &Control::Hello { version: VERSION, resumable: true });
        client
    }

    /// Breaks a resumable client's connection, so that the shard notices. What is on its way is lost with it.
    #[track_caller]
    pub fn cut(&mut self, client: Client) {
        if let Some(link) = self.resumer(client).link.take() {
            link.close(self.hub.net());
        }
    }

    /// Has a resumable client's connection carry nothing more, with neither end told, as in a tunnel.
    #[track_caller]
    pub fn lose_signal(&mut self, client: Client) {
        self.lose_signal_after(client, 0, 0);
    }

    /// Like [`lose_signal`](Self::lose_signal), once the connection has carried this many more bytes each way.
    #[track_caller]
    pub fn lose_signal_after(&mut self, client: Client, sent_bytes: usize, received_bytes: usize) {
        if let Some(link) = &mut self.resumer(client).link {
            (link.up, link.down) = (link.up.min(sent_bytes), link.down.min(received_bytes));
        }
    }

    /// Has a resumable client connect again. If it still has a connection, that is left half-open. No time passes.
    ///
    /// If the session has ended, the client is closed with [`Reason::NotResumed`].
    #[track_caller]
    pub fn resume(&mut self, client: Client) {
        let resumer = self.resumer(client);
        resumer.link.take().inspect(|old| old.pipe.borrow_mut().stop_reading());
        let (received, over) = (vec![resumer.received], resumer.is_over());
        match resumer.token {
            _ if over => {}
            Some(token) => self.redial(client, &Control::Resume { version: VERSION, token, received }),
            None => resumer.end(Some(Reason::NotResumed)),
        }
    }

    #[track_caller]
    fn resumer(&mut self, client: Client) -> &mut Resumer {
        self.resumers.get_mut(&client).expect("only a client from `connect_resumable` can resume")
    }

    fn redial(&mut self, client: Client, first: &Control) {
        let (pipe, address) = (SharedPipe::default(), self.resumer(client).address);
        if self.stopped {
            return self.resumer(client).end(None);
        }
        self.hub.handle_accept(Socket(pipe.clone()), address, Port::Game);
        let asking = matches!(first, Control::Resume { .. });
        self.resumer(client).link =
            Some(Link { pipe, outgoing: first.frame(), asking, up: usize::MAX, down: usize::MAX });
    }

    /// Moves what the resumable clients have been sent, and have to send.
    pub(super) fn serve_resumers(&mut self) {
        self.resumers.values_mut().for_each(|resumer| resumer.serve(self.hub.net()));
    }
}

impl Resumer {
    fn is_over(&self) -> bool {
        let pipe = self.pipe.borrow();
        pipe.shard_done || pipe.client_done
    }

    fn end(&self, reason: Option<Reason>) {
        let mut pipe = self.pipe.borrow_mut();
        (pipe.shard_done, pipe.close_reason) = (true, reason);
    }

    fn serve(&mut self, wire: &mut Wire) {
        let Some(mut link) = self.link.take() else { return };
        let reading = self.pipe.borrow().window.is_none() && link.down > 0;
        if !reading {
            link.pipe.borrow_mut().stop_reading();
        } else {
            self.receive(&mut link);
            let pipe = &mut *link.pipe.borrow_mut();
            pipe.window.take().inspect(|_| wire.raise_writable(pipe));
        }
        if !link.asking {
            self.send(&mut link);
        }
        link.carry(wire);
        let Pipe { shard_done, client_done, .. } = *self.pipe.borrow();
        if shard_done || (client_done && !link.asking) { link.close(wire) } else { self.link = Some(link) }
    }

    fn receive(&mut self, link: &mut Link) {
        let mut bytes = std::mem::take(&mut link.pipe.borrow_mut().to_client);
        let arrived = bytes.len().min(link.down);
        // The shard does not send again what it has written, so the start of a frame is kept for its rest.
        let taken: usize = frame::each(&bytes[..arrived]).map(|it| (self.handle_frame(it, link), it.len()).1).sum();
        link.down = if arrived < bytes.len() { 0 } else { link.down - taken };
        bytes.drain(..taken);
        let mut pipe = link.pipe.borrow_mut();
        pipe.to_client = bytes;
        // A connection that is refused before its first frame is read gets no Close.
        if self.token.is_none() && pipe.shard_done && link.down > 0 {
            self.end(pipe.close_reason.clone());
        }
    }

    fn handle_frame(&mut self, frame: &[u8], link: &mut Link) {
        if !frame::is_control(frame) {
            if !link.asking {
                self.received += frame.len() as u64;
                self.pipe.borrow_mut().to_client.extend_from_slice(frame);
            }
            return;
        }
        let counted = match decode(&frame[frame::HEADER_BYTES..]).expect("the shard's control frames are sound") {
            Control::Welcome { token, received, .. } => {
                let (counted, resumed) = (self.replay.acknowledge(received), std::mem::take(&mut link.asking));
                self.token = Some(token);
                if resumed {
                    self.acknowledge(link);
                    link.outgoing.extend_from_slice(self.replay.frames());
                }
                counted
            }
            Control::Ack(counts) if !link.asking => self.replay.acknowledge(counts[0]),
            Control::Ping(number) => return link.outgoing.extend(Control::Pong { number, now_micros: 0 }.frame()),
            Control::Close { .. } => return self.end(link.pipe.borrow().close_reason.clone()),
            other => unreachable!("the shard sent {other:?}"),
        };
        counted.expect("the shard counts no more than it was sent");
    }

    /// The test's keep-alives are the times to acknowledge whatever has come.
    fn send(&mut self, link: &mut Link) {
        let (bytes, leaving) = {
            let pipe = &mut *self.pipe.borrow_mut();
            let whole: usize = frame::each(pipe.to_shard.make_contiguous()).map(<[u8]>::len).sum();
            (pipe.to_shard.drain(..whole).collect::<Vec<_>>(), pipe.client_done)
        };
        for frame in frame::each(&bytes) {
            if frame == frame::KEEP_ALIVE {
                self.acknowledge(link);
            } else {
                self.replay.push(frame);
                link.outgoing.extend_from_slice(frame);
            }
        }
        if leaving {
            link.outgoing.extend(Control::Bye.frame());
        } else if self.received - self.acknowledged >= ACK_EVERY_BYTES {
            self.acknowledge(link);
        }
    }

    fn acknowledge(&mut self, link: &mut Link) {
        self.acknowledged = self.received;
        link.outgoing.extend(Control::Ack(vec![self.received]).frame());
    }
}

impl Link {
    fn carry(&mut self, wire: &mut Wire) {
        let count = self.outgoing.len().min(self.up);
        if count > 0 {
            self.pipe.borrow_mut().to_shard.extend(&self.outgoing[..count]);
            wire.raise_readable(&self.pipe);
        }
        self.up -= count;
        self.outgoing.clear();
    }

    fn close(self, wire: &mut Wire) {
        wire.hang_up(&self.pipe);
    }
}
