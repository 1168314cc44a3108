//! Makes the packets of one direction of a connection, and holds what arrives to the promise of each mode.

use crate::net::{Net, Side};
use mapbound_protocol::enet::Mode;
use std::collections::{BTreeMap, VecDeque};

/// No packet that is this short needs fragments.
const WHOLE_BYTES: usize = 544;

struct Sent {
    channel: u8,
    mode: Mode,
    data: Vec<u8>,
    arrived: bool,
}

#[derive(Default)]
struct Channel {
    /// The reliable packets that have not arrived.
    owed: VecDeque<usize>,
    latest: Option<usize>,
}

pub struct Ledger {
    pub from: Side,
    sent: Vec<Sent>,
    channels: BTreeMap<u8, Channel>,
}

impl Ledger {
    pub fn new(from: Side) -> Self {
        Self { from, sent: Vec::new(), channels: BTreeMap::new() }
    }

    /// Sends packets of these channels, modes and sizes in one flush. Each starts with its number, in 4 bytes.
    pub fn send(&mut self, net: &mut Net, packets: impl IntoIterator<Item = (u8, Mode, usize)>) {
        net.flush(self.from, |burst| {
            for (channel, mode, bytes) in packets {
                let (number, mut data) = (self.sent.len(), vec![0; bytes]);
                fastrand::Rng::with_seed(number as u64).fill(&mut data);
                data[..4].copy_from_slice(&(number as u32).to_be_bytes());
                burst.send(channel, mode, &data).unwrap();
                self.channels.entry(channel).or_default().owed.extend((mode == Mode::Reliable).then_some(number));
                self.sent.push(Sent { channel, mode, data, arrived: false });
            }
        });
    }

    /// Checks what has arrived since the last time.
    pub fn audit(&mut self, net: &mut Net) {
        for (id, mode, data) in net.got(self.from.other()).drain(..) {
            let number = u32::from_be_bytes(*data.first_chunk().unwrap()) as usize;
            let (sent, channel) = (&mut self.sent[number], self.channels.get_mut(&id).unwrap());
            assert!(sent.channel == id && sent.data == data, "{number} is not what was sent");
            assert!(!std::mem::replace(&mut sent.arrived, true), "{number} came twice");
            match (sent.mode, mode) {
                (Mode::Unsequenced, Mode::Unsequenced) => continue,
                (Mode::Unsequenced, _) => assert!(data.len() > WHOLE_BYTES, "{number} came as {mode:?}"),
                (Mode::Unreliable, _) => assert_ne!(mode, Mode::Unsequenced),
                (Mode::Reliable, _) => assert_eq!((channel.owed.pop_front(), mode), (Some(number), Mode::Reliable)),
            }
            assert!(channel.latest.replace(number) < Some(number), "{number} came behind a later packet");
            assert!(channel.owed.front().is_none_or(|&owed| owed > number), "{number} overtook a reliable packet");
        }
    }

    /// Whether every reliable packet has arrived.
    fn is_settled(&self) -> bool {
        self.channels.values().all(|channel| channel.owed.is_empty())
    }

    /// Runs until every reliable packet has arrived and been acknowledged.
    pub fn settle(&mut self, net: &mut Net) {
        net.run_until(|net| net.peer(self.from).queued_bytes() == 0);
        self.audit(net);
        let states = [self.from, self.from.other()].map(|side| net.state(side));
        assert!(self.is_settled(), "{:?} has lost a reliable packet: {states:?}", self.from);
    }

    /// The mode and size of each packet that has arrived.
    pub fn arrivals(&self) -> impl Iterator<Item = (Mode, usize)> {
        self.sent.iter().filter(|sent| sent.arrived).map(|sent| (sent.mode, sent.data.len()))
    }

    /// Sends packets, and tells how many packets arrive in the time that follows.
    pub fn probe(&mut self, net: &mut Net, packets: impl IntoIterator<Item = (u8, Mode, usize)>, millis: u64) -> usize {
        self.audit(net);
        self.send(net, packets);
        net.run(millis);
        let count = net.got(self.from.other()).len();
        self.audit(net);
        count
    }
}
