//! Compares what the clients heard, and what the shard has left, with the ledger.

use super::ledger::{Errand, Kind, Ledger, Owner, Whereabouts};
use super::messages::{BYSTANDER, HAVEN, Heard};
use super::run::Run;
use mapbound::MapId;
use mapbound::testing::Client;
use std::collections::BTreeSet;

/// What one client has done and heard.
pub struct Peer {
    pub client: Client,
    pub sent: u32,
    pub gone: bool,
    pub was_deaf: bool,
    /// The close that its garbage has earned.
    pub garbage: Option<&'static str>,
    pub direct: Vec<u32>,
    topical: Vec<u32>,
    bye: Option<String>,
}

impl Peer {
    pub fn new(client: Client) -> Self {
        let (sent, gone, was_deaf, garbage, direct, topical, bye) = Default::default();
        Self { client, sent, gone, was_deaf, garbage, direct, topical, bye }
    }
}

impl Run {
    /// Has every client read what has reached it, and fails on any promise broken so far.
    pub fn listen(&mut self) {
        let mut ledger = self.ledger.lock();
        for (who, peer) in self.peers.iter_mut().enumerate() {
            while let Some(heard) = self.sim.try_recv(peer.client) {
                assert_eq!(peer.bye, None, "client {who} was sent something after its farewell");
                match heard {
                    Heard::Direct(serial, _) => peer.direct.push(serial),
                    Heard::Topical(serial) => peer.topical.push(serial),
                    Heard::Whispered(number) => {
                        assert_eq!(ledger.errands[number as usize].kind, Kind::Whisper(who));
                        ledger.settle(number as usize, true);
                    }
                    Heard::Bye(label) => peer.bye = Some(label),
                }
            }
            let session = &ledger.sessions[who];
            // Until it has been shown out, a tainted player hears what others say as they leave.
            let overhears = session.at == Whereabouts::Tainted && peer.direct.starts_with(&session.direct);
            for (owed, heard, excused) in
                [(&session.direct, &peer.direct, overhears), (&session.topical, &peer.topical, false)]
            {
                assert!(owed.starts_with(heard) || excused, "client {who} was owed {owed:?} and heard {heard:?}");
            }
        }
        assert!(ledger.broken.is_empty(), "{}", ledger.broken.join("\n"));
    }

    /// Something that should still happen.
    pub fn outstanding(&self) -> Option<String> {
        let ledger = self.ledger.lock();
        for (who, (peer, session)) in self.peers.iter().zip(&ledger.sessions).enumerate() {
            let (closed, doomed) = (self.sim.is_closed(peer.client), session.kicked || session.blamed);
            let waits = [
                (closed == session.is_live(), "its connection and its session to agree"),
                (!closed && (peer.gone || peer.garbage.is_some() || doomed), "its close"),
                (!closed && session.handled < peer.sent, "its messages to be handled"),
                (!closed && (session.trip.is_some() || matches!(session.at, Whereabouts::Bound(_))), "its move"),
                (!closed && (peer.direct != session.direct || peer.topical != session.topical), "its output"),
            ];
            if let Some((_, what)) = waits.iter().find(|wait| wait.0) {
                return Some(format!("client {who}, {:?}, waits for {what}", session.at));
            }
        }
        if let Some(errand) = ledger.errands.iter().find(|errand| self.is_owed(&ledger, errand)) {
            return Some(format!("{errand:?}"));
        }
        let (live, counted) = (ledger.sessions.iter().filter(|it| it.is_live()).count(), self.sim.stats().players);
        (live != counted).then(|| format!("the shard has {counted} sessions, of which the game knows {live}"))
    }

    fn is_owed(&self, ledger: &Ledger, errand: &Errand) -> bool {
        let asked = ledger.is_live(errand.owner);
        match errand.kind {
            _ if errand.done || errand.withdrawn => false,
            // It arrives, or its recipient's session ends.
            Kind::Whisper(to) if errand.reachable => ledger.sessions[to].is_live(),
            _ if errand.failed => false,
            Kind::Whisper(to) => asked && (ledger.sessions[to].is_live() || ledger.sessions[to].id.is_none()),
            Kind::Tell(to) if errand.reachable && !self.tight => asked || ledger.sessions[to].is_live(),
            _ => asked,
        }
    }

    pub fn check_gathered(&self, newcomer: usize) {
        let (ledger, stats) = (self.ledger.lock(), self.sim.stats());
        let gathered = ledger.on_map(MapId(HAVEN));
        assert!(gathered.contains(&newcomer), "a login failed after healing");
        assert_eq!([stats.players, stats.maps[&MapId(HAVEN)].players], [gathered.len(); 2], "someone cannot move");
    }

    pub fn check_bystander(&self) {
        let peer = &self.peers[BYSTANDER];
        assert!(peer.gone || !self.sim.is_closed(peer.client), "the bystander was closed");
    }

    /// Checks a shard that has stopped.
    pub fn check_remains(&mut self) {
        self.listen();
        let (mut ledger, stats) = (self.ledger.lock(), self.sim.stats());
        let left = [stats.players, stats.connections, stats.jobs, stats.maps.len(), stats.inbox_bytes];
        assert_eq!((left, stats.backlog_bytes), ([0; 5], 0), "{stats:?}");
        assert!(!ledger.scenes.contains(&true), "a scene was never closed");
        let unsaved = ledger.errands.iter().filter(|it| it.kind == Kind::Save && !it.withdrawn && !it.ran);
        assert!(unsaved.count() <= self.jobs_failed, "the job of a last leave hook was not run");
        for trip in ledger.trips.iter().filter(|trip| !trip.left.is_empty()) {
            let went = |who: &usize| trip.left.contains(who) || ledger.sessions[*who].at == Whereabouts::Tainted;
            assert!(trip.party.iter().all(went), "a party was split: {trip:?}");
        }
        check_no_whisper_was_skipped(&ledger);
        (0..self.peers.len()).for_each(|who| self.check_ending(&ledger, who));
        ledger.seen.extend(stats.closed.keys().map(|&label| ("close", label)));
    }

    fn check_ending(&self, ledger: &Ledger, who: usize) {
        let (peer, session) = (&self.peers[who], &ledger.sessions[who]);
        assert!(!session.is_live() && self.sim.is_closed(peer.client), "client {who} is still {:?}", session.at);
        assert!(peer.bye.is_some() || peer.gone || peer.was_deaf, "client {who} was closed without a reason");
        let ended = if let Whereabouts::Ended(label) = session.at { Some(label) } else { None };
        for label in ended.into_iter().chain(peer.bye.as_deref()) {
            assert!(self.deserves(ledger, who, label), "client {who}, {:?}, did not deserve {label}", session.at);
        }
        if let Some("disconnected" | "bad_frame" | "bad_message") = ended {
            assert_eq!(session.handled, peer.sent, "client {who} lost messages from before its {ended:?}");
        }
        if let Some("kicked" | "map_closed" | "panic" | "bad_message" | "shutdown") = peer.bye.as_deref() {
            assert!(peer.direct.starts_with(&session.direct), "client {who} lost its last words");
        }
    }

    fn deserves(&self, ledger: &Ledger, who: usize, label: &str) -> bool {
        let (peer, session) = (&self.peers[who], &ledger.sessions[who]);
        let is_twin = |&other: &usize| other != who && ledger.sessions[other].character == session.character;
        let mut twins = (0..self.peers.len()).filter(is_twin);
        match label {
            "disconnected" => peer.gone,
            "bad_frame" | "bad_message" => peer.garbage == Some(label),
            // After garbage it sends no keep-alives.
            "idle" => peer.garbage.is_some(),
            "kicked" => session.kicked,
            "panic" => session.blamed || session.at == Whereabouts::Tainted,
            "slow_reader" => peer.was_deaf,
            "map_stuck" => self.stuck,
            "out_of_memory" => self.tight,
            "shutdown" => ledger.stopping,
            "map_closed" if let Some(map) = session.last_map => ledger.harmed.contains(&map),
            "shut_out" if session.blamed => true,
            "shut_out" => twins.next().is_some(),
            // Somebody has won.
            "taken_over" => twins.any(|twin| self.peers[twin].bye.as_deref() != Some(label)),
            "map_closed" | "map_full" | "unknown_map" | "shard_full" | "login_failed" => session.id.is_none(),
            _ => false,
        }
    }
}

/// Once a client has missed a whisper, it hears no later one from that sender.
fn check_no_whisper_was_skipped(ledger: &Ledger) {
    let mut missed = BTreeSet::<(Owner, Kind)>::new();
    for errand in ledger.errands.iter().filter(|it| matches!(it.kind, Kind::Whisper(_)) && it.reachable) {
        if errand.done {
            assert!(!missed.contains(&(errand.owner, errand.kind)), "a whisper was lost before {errand:?}");
        } else if !errand.withdrawn {
            missed.insert((errand.owner, errand.kind));
        }
    }
}
