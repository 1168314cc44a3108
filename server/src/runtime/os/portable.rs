//! One datagram for each call, and the system's choice of the address that it comes from.

use super::Route;
use crate::protocol::enet::Run;
use mio::net::UdpSocket;
use std::io;

/// Rust programs ignore `SIGPIPE`.
pub(crate) const SEND_FLAGS: i32 = 0;

pub(crate) fn limit_unsent(socket: &socket2::Socket) -> io::Result<()> {
    socket.set_send_buffer_size(256 * 1024)
}

pub(crate) fn report_destinations(_: &socket2::Socket, _ipv6: bool) -> io::Result<()> {
    Ok(())
}

pub(crate) struct Batches(Vec<u8>);

impl Batches {
    pub(crate) fn new(datagram_bytes_max: usize) -> Self {
        Self(vec![0; datagram_bytes_max])
    }

    pub(crate) fn receive(&mut self, socket: &UdpSocket, index: u16, mut each: impl FnMut(Route, &[u8])) -> bool {
        let received = socket.recv_from(&mut self.0);
        received.map(|(bytes, remote)| each(Route { socket: index, remote, local: None }, &self.0[..bytes])).is_ok()
    }

    pub(crate) fn send<'a>(
        &mut self,
        socket: &UdpSocket,
        runs: impl Iterator<Item = Run<'a, Route>>,
    ) -> io::Result<usize> {
        let mut datagrams =
            runs.take(1).flat_map(|run| run.bytes.chunks(run.datagram_bytes).map(move |it| (run.to, it)));
        datagrams.try_for_each(|(to, datagram)| socket.send_to(datagram, to.remote).map(drop)).map(|()| 1)
    }
}
