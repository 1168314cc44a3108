//! Feeds arbitrary datagrams to both ends of an ENet connection, between real traffic and the passing of time.
//!
//! Nothing may panic or spin, and memory must stay bounded.

#![no_main]

use libfuzzer_sys::arbitrary::{Result, Unstructured};
use mapbound_fuzz::{bounded, some_bytes};
use mapbound_protocol::enet::{Burst, Datagrams, Host, Mode, Packet, Peer, Settings};
use std::time::Duration;

const CONNECT_ID: u32 = 7;
const STEPS_MAX: usize = 200;
const PACKET_BYTES_MAX: usize = 4000;

/// What a peer may hold of what has come in: 1 MiB of reliable commands, 256 KiB of others, and a few packets.
const HELD_BYTES_MAX: usize = 1320 * 1024;
const ALLOCATED_BYTES_MAX: usize = 4 << 20;

const SERVER: usize = 0;
const CLIENT: usize = 1;

struct Ends {
    now: Duration,
    host: Host<u8, ()>,
    client: Peer,
    client_out: Datagrams<u8>,
    checksum: bool,
    /// How datagrams to each end begin.
    headers: [[u8; 2]; 2],
    wants_more: bool,
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| bounded(ALLOCATED_BYTES_MAX, || _ = play(&mut Unstructured::new(input))));

fn play(input: &mut Unstructured) -> Result<()> {
    let mut ends = Ends::new(input.arbitrary()?);
    // With fewer than two round trips, the handshake is still under way.
    (0..2 - input.int_in_range(0..=5u8)?.saturating_sub(3)).for_each(|_| ends.flush(true));
    for _ in 0..STEPS_MAX {
        if input.is_empty() {
            break;
        }
        ends.step(input)?;
    }
    ends.flush(false);
    Ok(())
}

impl Ends {
    fn new(checksum: bool) -> Self {
        let settings = Settings { channels: 3, checksum, packet_bytes_max: PACKET_BYTES_MAX, ..Settings::default() };
        let (now, client_out, headers) = Default::default();
        let (host, client) = (Host::new(settings, 1), Peer::connect(settings, CONNECT_ID, now));
        Self { now, host, client, client_out, checksum, headers, wants_more: true }
    }

    fn step(&mut self, input: &mut Unstructured) -> Result<()> {
        let (end, key) = (input.choose_index(2)?, self.host.keys().next());
        let peer = key.filter(|_| end == SERVER).map_or(&mut self.client, |key| self.host.get_mut(key).0);
        match input.int_in_range(0..=15u8)? {
            0 => self.flush(input.arbitrary()?),
            1 => self.now += Duration::from_millis(input.int_in_range(0..=16_000)?),
            2 => self.wants_more = input.arbitrary()?,
            3 => peer.resume(sink(self.wants_more)),
            4 => peer.disconnect(1),
            5 => {
                let packet = input.arbitrary()?;
                match key.filter(|_| end == SERVER) {
                    Some(key) => self.host.send(self.now, key, |burst| send(burst, packet)),
                    None => self.client.flush(self.now, &mut self.client_out, 0, |burst| send(burst, packet)),
                }
            }
            6 => self.give(end, input.int_in_range(0..=1)?, some_bytes(input, 1500)?),
            7 => self.give(end, 0, &self.wrap(end, some_bytes(input, 1500)?)),
            _ => {
                let commands = (0..input.int_in_range(1..=3)?).map(|_| command(input)).collect::<Result<Vec<_>>>()?;
                self.give(end, 0, &self.wrap(end, &commands.concat()));
            }
        }
        Ok(())
    }

    /// Puts the connection's own id, and a right checksum, in front of `commands`.
    fn wrap(&self, end: usize, commands: &[u8]) -> Vec<u8> {
        let header = [self.headers[end], (self.now.as_millis() as u16).to_be_bytes()].concat();
        let sum = crc32fast::hash(&[&header[..], &CONNECT_ID.to_be_bytes()[..], commands].concat()).to_be_bytes();
        [&header[..], if self.checksum { &sum[..] } else { &[] }, commands].concat()
    }

    fn give(&mut self, end: usize, from: u8, datagram: &[u8]) {
        let mut sink = sink(self.wants_more);
        _ = match end {
            SERVER => self.host.handle_datagram(self.now, from, datagram, |_, packet| sink(packet)),
            _ => self.client.handle_datagram(self.now, datagram, sink),
        };
        let peers = self.host.keys().map(|key| self.host.get(key).0).chain([&self.client]);
        peers.for_each(|peer| assert!(peer.memory()[0] <= HELD_BYTES_MAX));
    }

    /// One round trip, whose datagrams are lost unless they `arrive`.
    fn flush(&mut self, arrive: bool) {
        self.client.flush(self.now, &mut self.client_out, 0, |_| {});
        assert!(self.client.deadline().is_none_or(|due| due > self.now), "the client would spin");
        let sent = std::mem::take(&mut self.client_out);
        self.carry(SERVER, &sent, arrive);
        assert!((0..1000).any(|_| self.host.poll(self.now).is_none()), "the host would spin");
        assert!(self.host.deadline().is_none_or(|due| due > self.now), "the host would spin");
        let sent = std::mem::take(&mut self.host.out);
        self.carry(CLIENT, &sent, arrive);
    }

    fn carry(&mut self, end: usize, sent: &Datagrams<u8>, arrive: bool) {
        for (_, datagram) in sent.iter() {
            self.headers[end] = [datagram[0], datagram[1]];
            if arrive {
                self.give(end, 0, datagram);
            }
        }
    }
}

fn sink(wants_more: bool) -> impl FnMut(Packet) -> bool {
    move |packet| {
        assert!(packet.data.len() <= PACKET_BYTES_MAX && packet.channel < 3);
        wants_more
    }
}

fn send(burst: &mut Burst<u8>, (channel, mode, size): (u8, u8, u8)) {
    let mode = [Mode::Reliable, Mode::Unreliable, Mode::Unsequenced][usize::from(mode % 3)];
    _ = burst.send(channel % 4, mode, &[0; 4096][..usize::from(size) * 16]);
}

/// A command of the right shape, whose numbers are small enough to meet those of others.
fn command(input: &mut Unstructured) -> Result<Vec<u8>> {
    let (kind, channel) = (input.int_in_range(1..=12u8)?, input.int_in_range(0..=2u8)?);
    let (seq, counter) = (i16::from(input.arbitrary::<i8>()?).to_be_bytes(), input.arbitrary::<[u8; 2]>()?);
    let size = *input.choose(&[0u16, 1, 256, 1300])?;
    let (length, data) = (size.to_be_bytes(), vec![1; size.into()]);
    let mut control = |size| Ok([&[kind | 0x80, 0xFF][..], &seq, input.bytes(size)?].concat());
    Ok(match kind {
        1 => [[kind, channel.wrapping_sub(1)], seq, seq, counter].concat(),
        2 => control(44)?,
        3 => control(40)?,
        4 => control(4)?,
        5 => control(0)?,
        10 => control(8)?,
        11 => control(12)?,
        6 => [&[kind, channel][..], &seq, &length, &data].concat(),
        7 | 9 => [&[kind, channel][..], &seq, &counter, &length, &data].concat(),
        _ => {
            let [count, number, total, offset] = input.arbitrary::<[u8; 4]>()?.map(|it| u32::from(it % 5));
            let place = [count, number, total * u32::from(size), offset * u32::from(size)].map(u32::to_be_bytes);
            [&[kind, channel][..], &seq, &counter, &length, place.as_flattened(), &data].concat()
        }
    })
}
