//! A resumable client of the game, which checks what it hears.

use super::game::{Act, Down, next};
use mapbound::protocol::Rest;
use mapbound::testing::{Client, Sim};
use mapbound_tests::line;
use std::time::Duration;

pub struct Peer {
    pub client: Client,
    pub session: u32,
    pub sent: u32,
    /// By lane.
    pub heard: [u32; 2],
    /// Something has been done to its connection since it last resumed.
    pub troubled: bool,
    /// The labels of the endings that it has asked for.
    pub excuses: Vec<&'static str>,
}

impl Peer {
    /// Lets time pass until it is playing.
    pub fn join(sim: &mut Sim, session: u32, character: u32) -> Self {
        let client = sim.connect_resumable();
        let mut peer = Self { client, session, sent: 0, heard: [0; 2], troubled: false, excuses: Vec::new() };
        sim.send(client, (session, character));
        while peer.heard == [0; 2] {
            assert!(sim.run_until(Duration::from_secs(5), |sim| sim.has_message(client)), "the login did not end");
            peer.listen(sim);
        }
        peer
    }

    pub fn send(&mut self, sim: &mut Sim, act: Act, padding_bytes: usize) {
        let number = next(&mut self.sent);
        sim.send(self.client, (number, act, Rest(&line(number, padding_bytes))));
    }

    pub fn recover(&mut self, sim: &mut Sim) {
        sim.set_reading(self.client, true);
        sim.resume(self.client);
        self.troubled = false;
    }

    pub fn listen(&mut self, sim: &mut Sim) {
        while let Some(message) = sim.try_recv(self.client) {
            if let Down::Line { lane, number, text: Rest(text) } = message {
                assert_eq!(number, next(&mut self.heard[usize::from(lane)]), "a line was lost or repeated");
                assert!(text == line(number, text.len()));
            }
        }
    }
}
