//! An ENet peer on a UDP socket of its own. Each packet is one message.

use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::{Duration, Instant};

use mio::net::UdpSocket;

use super::impair::Gauntlet;
use super::{Arrival, Batch, Received};
use crate::protocol::control::{self, Control};
use crate::protocol::enet::{Datagrams, End, Mode, Packet, Peer, SendError, Settings, State, route};
use crate::protocol::frame::{self, HEADER_BYTES};
use crate::{BODY_BYTES_MAX, Error, Impairment, Options};

/// The most datagrams read in a row: more than a default socket holds of full ones.
const READS_MAX: usize = 256;

/// How long a DISCONNECT is repeated, beyond a few round trips. If its acknowledgement is lost no other comes.
const LINGER: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub(crate) struct Enet {
    pub(super) port: Port,
    pub(super) peer: Peer,
    epoch: Instant,
    is_open: bool,
    takes_controls: bool,
    /// When to stop waiting for the acknowledgement of a DISCONNECT.
    linger_until: Option<Duration>,
}

/// A connected socket, behind any impairment.
#[derive(Debug)]
pub(super) struct Port {
    pub(super) socket: UdpSocket,
    /// Inbound and outbound.
    gauntlets: Option<Box<[Gauntlet; 2]>>,
    /// The server's host has said that nothing listens there.
    is_refused: bool,
    /// The latest other failure, which may pass. It explains a connection that never opens.
    trouble: Option<io::Error>,
}

impl Enet {
    pub(super) fn dial(address: SocketAddr, options: &Options, seed: u64) -> io::Result<Self> {
        let any: IpAddr = if address.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
        let socket = UdpSocket::bind((any, 0).into())?;
        socket.connect(address)?;
        let Options { checksum, silence_max: timeout, impairment, resume: takes_controls, .. } = *options;
        let gauntlets = impairment.is_active().then(|| Box::new(Gauntlet::pair(Impairment { seed, ..impairment })));
        let settings = Settings { checksum, timeout, packet_bytes_max: BODY_BYTES_MAX, ..Settings::default() };
        let peer = Peer::connect(settings, RandomState::new().hash_one(address) as u32, Duration::ZERO);
        let port = Port { socket, gauntlets, is_refused: false, trouble: None };
        let mut link = Self { port, peer, epoch: Instant::now(), is_open: false, takes_controls, linger_until: None };
        link.flush(&mut Datagrams::default());
        Ok(link)
    }

    pub(super) fn receive(
        &mut self,
        wanted: bool,
        scratch: &mut [u8],
        mut sink: impl FnMut(Arrival<'_>) -> bool,
    ) -> Result<Received, Error> {
        let (now, peer, is_open) = (self.epoch.elapsed(), &mut self.peer, &mut self.is_open);
        let takes_controls = self.takes_controls;
        let mut tell = |packet: Option<Packet<'_>>| {
            (!std::mem::replace(is_open, true)).then(|| sink(Arrival::Opened));
            packet.is_none_or(|packet| sink(arrival(packet, takes_controls)))
        };
        if wanted && peer.is_paused() {
            peer.resume(|packet| tell(Some(packet)));
        }
        let received = self.port.receive(now, scratch, |datagram| {
            // A datagram that is not this connection's is dropped, since anyone can send one.
            if peer.handle_datagram(now, datagram, |packet| tell(Some(packet))).is_ok() {
                (peer.state() != State::Connecting).then(|| tell(None));
            }
        });
        if self.port.is_refused && !received.has_more && self.port.deadlines()[0].is_none() {
            self.peer.abort(0);
        }
        self.failure().map_or(Ok(received), Err)
    }

    fn failure(&self) -> Option<Error> {
        let State::Closed(end) = self.peer.state() else { return None };
        Some(match end {
            _ if !self.is_open && self.port.is_refused => Error::Connect(io::Error::new(
                ErrorKind::ConnectionRefused,
                "nothing listens on this UDP port; check that it is the one given to `--enet`",
            )),
            _ if !self.is_open => Error::Connect(match &self.port.trouble {
                Some(trouble) => io::Error::new(trouble.kind(), trouble.to_string()),
                None => io::Error::new(ErrorKind::TimedOut, end),
            }),
            End::Disconnected(_) => Error::Closed,
            _ => Error::Broken(end),
        })
    }

    pub(super) fn send(&mut self, batch: &Batch, out: &mut Datagrams<()>) -> Result<(), Error> {
        let (now, mut outcome) = (self.epoch.elapsed(), Ok(()));
        if self.linger_until.is_some_and(|until| until <= now) {
            self.peer.abort(0);
        } else if self.peer.state() == State::Disconnecting && self.peer.queued_bytes() == 0 {
            self.linger_until.get_or_insert(now + LINGER + 4 * self.peer.round_trip());
        }
        self.peer.flush(now, out, (), |burst| {
            outcome = batch.each().try_for_each(|(frame, delivery)| {
                let (channel, mode) = route(delivery, burst.channels());
                burst.send(
                    if frame::is_control(frame) { control::CHANNEL } else { channel },
                    mode,
                    &frame[HEADER_BYTES..],
                )
            });
        });
        self.port.send(now, out);
        match outcome {
            Err(SendError::TooLarge) => Err(Error::TooLarge),
            _ => self.failure().map_or(outcome.map_err(|_| Error::Closed), Err),
        }
    }

    fn flush(&mut self, out: &mut Datagrams<()>) {
        _ = self.send(&Batch::default(), out);
    }

    /// Nothing will be sent again, so a second Bye goes in a way that waits for no window and no lost packet.
    pub(super) fn leave(mut self) {
        let (bye, mut out) = (Control::Bye.frame(), Datagrams::default());
        self.port.stop_impairing();
        self.peer.flush(self.epoch.elapsed(), &mut out, (), |burst| {
            for mode in [Mode::Reliable, Mode::Unsequenced] {
                _ = burst.send(control::CHANNEL, mode, &bye[HEADER_BYTES..]);
            }
        });
        self.port.send(Duration::ZERO, &mut out);
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        let [inbound, outbound] = self.port.deadlines();
        // An end that a send has come upon raises no event, and is for `receive` to report.
        let refusal = (self.port.is_refused && inbound.is_none()).then_some(Duration::ZERO);
        let dues = [self.peer.deadline().or(Some(Duration::ZERO)), refusal, inbound, outbound, self.linger_until];
        dues.into_iter().flatten().min().map(|due| self.epoch + due)
    }
}

#[inline]
fn arrival(Packet { channel, mode, data }: Packet<'_>, takes_controls: bool) -> Arrival<'_> {
    if takes_controls && channel == control::CHANNEL {
        Arrival::Control(data)
    } else {
        Arrival::Message(data, (mode == Mode::Reliable).then_some(usize::from(channel / 2)))
    }
}

impl Drop for Enet {
    fn drop(&mut self) {
        let mut out = Datagrams::default();
        self.port.stop_impairing();
        self.peer.abort(0);
        self.flush(&mut out);
    }
}

impl Port {
    fn receive(&mut self, now: Duration, scratch: &mut [u8], mut each: impl FnMut(&[u8])) -> Received {
        let mut received = Received { bytes: 0, has_more: true };
        let mut take = |datagram: &[u8]| {
            received.bytes += datagram.len();
            each(datagram);
        };
        for _ in 0..READS_MAX {
            match (self.socket.recv(scratch), self.gauntlets.as_deref_mut()) {
                (Ok(bytes), None) => take(&scratch[..bytes]),
                (Ok(bytes), Some([inbound, _])) => inbound.push(now, &scratch[..bytes]),
                (Err(error), _) if error.kind() == ErrorKind::WouldBlock => {
                    received.has_more = false;
                    break;
                }
                // An error overtakes the datagrams that came before it.
                (Err(error), _) => self.note(error),
            }
        }
        if let Some([inbound, _]) = self.gauntlets.as_deref_mut() {
            std::iter::from_fn(|| inbound.poll(now)).for_each(|datagram| take(&datagram));
        }
        received
    }

    fn send(&mut self, now: Duration, out: &mut Datagrams<()>) {
        for ((), datagram) in out.iter() {
            match self.gauntlets.as_deref_mut() {
                Some([_, outbound]) => outbound.push(now, datagram),
                None => self.transmit(datagram),
            }
        }
        out.clear();
        self.release(now);
    }

    /// Nobody is left to hold datagrams back or send them again, so the last ones are spared the impairment.
    fn stop_impairing(&mut self) {
        self.release(Duration::MAX);
        self.gauntlets = None;
    }

    fn release(&mut self, now: Duration) {
        while let Some(datagram) = self.gauntlets.as_deref_mut().and_then(|[_, outbound]| outbound.poll(now)) {
            self.transmit(&datagram);
        }
    }

    /// One that the socket does not take is lost, as it could be further on.
    fn transmit(&mut self, datagram: &[u8]) {
        if let Err(error) = self.socket.send(datagram) {
            self.note(error);
        }
    }

    fn note(&mut self, error: io::Error) {
        match error.kind() {
            // Windows calls it a reset.
            ErrorKind::ConnectionRefused | ErrorKind::ConnectionReset => self.is_refused = true,
            ErrorKind::WouldBlock | ErrorKind::Interrupted => {}
            _ => self.trouble = Some(error),
        }
    }

    fn deadlines(&self) -> [Option<Duration>; 2] {
        self.gauntlets.as_deref().map_or([None; 2], |both| both.each_ref().map(Gauntlet::deadline))
    }
}
