//! A network in memory, with the edge-triggered readiness, short reads and short writes of a real one.

use crate::Reason;
use crate::link::{ConnectionId, Net, Phase, Ready, Watch};
use std::cell::RefCell;
use std::collections::VecDeque;
use std::io::{self, ErrorKind, IoSlice, Read};
use std::rc::Rc;

/// What the kernel holds for a client that is not reading.
const WINDOW_BYTES: usize = 64 * 1024;

/// Both directions of one connection.
#[derive(Default)]
pub(super) struct Pipe {
    pub(super) to_shard: VecDeque<u8>,
    pub(super) to_client: Vec<u8>,
    /// While the client is not reading: how much more the shard can write.
    pub(super) window: Option<usize>,
    /// The client has ended its stream.
    pub(super) client_done: bool,
    /// The client has gone, so writes fail.
    pub(super) client_gone: bool,
    pub(super) shard_done: bool,
    pub(super) close_reason: Option<Reason>,
    watch: Option<(ConnectionId, Watch)>,
}

pub(super) type SharedPipe = Rc<RefCell<Pipe>>;

/// The shard's end of a pipe.
pub(super) struct Socket(pub(super) SharedPipe);

impl Drop for Socket {
    fn drop(&mut self) {
        let mut pipe = self.0.borrow_mut();
        (pipe.shard_done, pipe.watch) = (true, None);
    }
}

#[derive(Default)]
pub(super) struct Wire {
    /// Events that wake the reactor.
    pub(super) prompt: VecDeque<Ready>,
    phases: [Vec<SharedPipe>; Phase::COUNT],
}

impl Pipe {
    pub(super) fn stop_reading(&mut self) {
        self.window.get_or_insert(WINDOW_BYTES);
    }

    fn readable(&self, id: ConnectionId) -> Ready {
        Ready { id, readable: true, hangup: self.client_done, writable: false }
    }
}

impl Wire {
    /// Raises the event for something that the client has done.
    pub(super) fn raise_readable(&mut self, shared: &SharedPipe) {
        let pipe = shared.borrow();
        match pipe.watch {
            Some((_, Watch { phase: Some(phase), .. })) => self.phases[usize::from(phase.0)].push(shared.clone()),
            Some((id, _)) => self.prompt.push_back(pipe.readable(id)),
            None => {}
        }
    }

    /// Closes the client's end.
    pub(super) fn hang_up(&mut self, shared: &SharedPipe) {
        let mut pipe = shared.borrow_mut();
        (pipe.client_done, pipe.client_gone) = (true, true);
        self.raise_writable(&pipe);
        drop(pipe);
        self.raise_readable(shared);
    }

    pub(super) fn raise_writable(&mut self, pipe: &Pipe) {
        if let Some((id, Watch { writable: true, .. })) = pipe.watch {
            self.prompt.push_back(Ready { id, readable: false, hangup: false, writable: true });
        }
    }
}

impl Net for Wire {
    type Socket = Socket;

    fn read(&mut self, socket: &mut Socket, buffer: &mut [u8]) -> io::Result<usize> {
        let mut pipe = socket.0.borrow_mut();
        if pipe.to_shard.is_empty() && !pipe.client_done {
            return Err(ErrorKind::WouldBlock.into());
        }
        pipe.to_shard.make_contiguous();
        pipe.to_shard.read(buffer)
    }

    fn write(&mut self, socket: &mut Socket, slices: &[IoSlice]) -> io::Result<usize> {
        let pipe = &mut *socket.0.borrow_mut();
        let room = match pipe.window {
            _ if pipe.client_gone => return Err(ErrorKind::BrokenPipe.into()),
            Some(0) => return Err(ErrorKind::WouldBlock.into()),
            window => window.unwrap_or(usize::MAX),
        };
        let mut written = 0;
        for slice in slices {
            let taken = &slice[..slice.len().min(room - written)];
            pipe.to_client.extend_from_slice(taken);
            written += taken.len();
        }
        pipe.window = pipe.window.map(|window| window - written);
        Ok(written)
    }

    fn vacant() -> Socket {
        Socket(Rc::new(RefCell::new(Pipe { window: Some(0), ..Pipe::default() })))
    }

    fn note_close(&mut self, socket: &mut Socket, reason: &Reason) {
        socket.0.borrow_mut().close_reason = Some(reason.clone());
    }

    fn finish(&mut self, socket: &mut Socket) -> bool {
        socket.0.borrow_mut().shard_done = true;
        true
    }

    fn watch(&mut self, socket: &mut Socket, id: ConnectionId, watch: Watch) -> io::Result<()> {
        let old = socket.0.borrow_mut().watch.replace((id, watch));
        let pipe = socket.0.borrow();
        if old.is_none_or(|(_, old)| old.phase != watch.phase) && (pipe.client_done || !pipe.to_shard.is_empty()) {
            self.raise_readable(&socket.0);
        }
        if pipe.window != Some(0) {
            self.raise_writable(&pipe);
        }
        Ok(())
    }

    fn poll_phase(&mut self, phase: Phase, mut each: impl FnMut(Ready)) {
        for pipe in self.phases[usize::from(phase.0)].drain(..) {
            let pipe = pipe.borrow();
            // A socket that has moved to another poller takes its event with it.
            if let Some((id, _)) = pipe.watch.filter(|(_, watch)| watch.phase == Some(phase)) {
                each(pipe.readable(id));
            }
        }
    }
}
