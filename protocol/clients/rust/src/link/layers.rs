//! What lies between a TCP socket and the frames: TLS, WebSocket or both. A layer turns bytes into bytes, with no I/O.

use std::fmt::Debug;
use std::io;

/// One protocol that carries a stream of bytes inside another.
pub(super) trait Layer: Debug + Send + Sync {
    /// Whether its handshake is over.
    fn is_open(&self) -> bool;

    /// Takes all of `outer`, and appends what that completes to `inner`. An orderly end is `ConnectionAborted`.
    fn unwrap(&mut self, outer: &[u8], inner: &mut Vec<u8>) -> io::Result<()>;

    /// Appends to `outer` whatever it has to say itself, then `inner`, and with `is_last` its goodbye.
    fn wrap(&mut self, inner: &[u8], is_last: bool, outer: &mut Vec<u8>) -> io::Result<()>;
}

/// Two buffers, which the layers fill in turns.
pub(super) type Buffers = [Vec<u8>; 2];

/// From the socket inwards. There is at least one.
#[derive(Debug)]
pub(super) struct Layers(pub(super) Vec<Box<dyn Layer>>);

impl Layers {
    pub(super) fn is_open(&self) -> bool {
        self.0.iter().all(|layer| layer.is_open())
    }

    /// The bytes that `outer` carried, and any failure that came after them.
    pub(super) fn unwrap<'a>(&mut self, outer: &[u8], buffers: &'a mut Buffers) -> (&'a [u8], io::Result<()>) {
        pass(self.0.iter_mut(), outer, buffers, |layer, from, to| layer.unwrap(from, to))
    }

    pub(super) fn wrap<'a>(&mut self, inner: &[u8], is_last: bool, buffers: &'a mut Buffers) -> io::Result<&'a [u8]> {
        let (outer, outcome) = pass(self.0.iter_mut().rev(), inner, buffers, |it, from, to| it.wrap(from, is_last, to));
        outcome.map(|()| outer)
    }
}

fn pass<'a, L>(
    layers: impl Iterator<Item = L>,
    bytes: &[u8],
    [done, next]: &'a mut Buffers,
    step: impl Fn(L, &[u8], &mut Vec<u8>) -> io::Result<()>,
) -> (&'a [u8], io::Result<()>) {
    let mut outcome = Ok(());
    for (index, layer) in layers.enumerate() {
        next.clear();
        outcome = outcome.and(step(layer, if index == 0 { bytes } else { done }, next));
        std::mem::swap(done, next);
    }
    (done, outcome)
}
