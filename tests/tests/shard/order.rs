//! Each recipient gets its private, list and broadcast messages in the order they were sent.
//!
//! Every hook of this game sends and kicks at random, and keeps a plain list for each player of what it is owed.

use crate::support::*;
use mapbound::Rng;
use mapbound::prelude::*;
use mapbound_tests::line;
use std::sync::{Arc, Mutex};

const WAVES: usize = 8;
const WAVE_SIZE: usize = 5;
const SENDS_PER_WAVE: u32 = 300;
const KICK_EVERY: u32 = 97;

struct Model {
    rng: Rng,
    text_bytes_max: usize,
    sent: u32,
    sent_max: u32,
    /// Everyone who has entered, by the number that their client logged in with.
    seats: Vec<Seat>,
}

struct Seat {
    client: u8,
    id: PlayerId,
    present: bool,
    /// The number and size of each line.
    owed: Vec<(u32, usize)>,
}

type Shared = Arc<Mutex<Model>>;

impl Model {
    /// Anyone who has ever been here.
    fn anyone(&mut self) -> PlayerId {
        self.seats[self.rng.usize(..self.seats.len())].id
    }

    fn send_one(&mut self, cx: &mut Context<Actor>) {
        let (one, bytes) = (self.anyone(), self.rng.usize(4..=self.text_bytes_max));
        let mut audience: Vec<_> = self.seats.iter().map(|seat| seat.id).collect();
        let text = line(self.sent, bytes);
        match self.rng.u8(..4) {
            0 => cx.broadcast(Rest(&text)),
            1 => {
                audience.retain(|&id| id != one);
                cx.broadcast_except(one, Rest(&text));
            }
            2 => {
                audience.retain(|_| self.rng.bool());
                self.rng.shuffle(&mut audience);
                cx.send_to_all(audience.iter().copied(), Rest(&text));
            }
            _ => {
                audience = vec![one];
                cx.send(one, Rest(&text));
            }
        }
        let reached = self.seats.iter_mut().filter(|seat| seat.present && audience.contains(&seat.id));
        reached.for_each(|seat| seat.owed.push((self.sent, bytes)));
        self.sent += 1;
        if self.sent.is_multiple_of(KICK_EVERY) {
            cx.kick(one, "at random");
        }
    }
}

fn act(model: &Shared, cx: &mut Context<Actor>, sends_max: u32) -> Result {
    let mut model = model.lock().unwrap();
    (0..model.rng.u32(..=sends_max)).for_each(|_| model.send_one(cx));
    Ok(())
}

/// Heartbeats never end, so they send only until the wave has had its share.
fn act_within_share(model: &Shared, cx: &mut Context<Actor>, sends_max: u32) -> Result {
    let has_share = |model: &Model| model.sent < model.sent_max && !model.seats.is_empty();
    if has_share(&model.lock().unwrap()) { act(model, cx, sends_max) } else { Ok(()) }
}

struct Actor(Shared, u8);

impl Player for Actor {
    type Message<'a> = u8;

    fn on_enter(&mut self, cx: &mut PlayerContext<Self>) -> Result {
        self.0.lock().unwrap().seats.push(Seat { client: self.1, id: cx.id(), present: true, owed: Vec::new() });
        act(&self.0, cx, 4)
    }

    fn on_message(&mut self, cx: &mut PlayerContext<Self>, _: u8) -> Result {
        act(&self.0, cx, 4)
    }

    fn on_tick(&mut self, cx: &mut PlayerContext<Self>) -> Result {
        act_within_share(&self.0, cx, 1)
    }

    fn on_leave(&mut self, cx: &mut PlayerContext<Self>, _: &Leave) -> Result {
        act(&self.0, cx, 2)?;
        self.0.lock().unwrap().seats.iter_mut().filter(|seat| seat.id == cx.id()).for_each(|seat| seat.present = false);
        Ok(())
    }
}

struct Stage(Shared);

impl Scene for Stage {
    type Player = Actor;

    fn on_enter(&mut self, cx: &mut SceneContext<Self>, _: &mut Players<Actor>, _: PlayerId) -> Result {
        act(&self.0, cx, 2)
    }

    fn on_tick(&mut self, cx: &mut SceneContext<Self>, _: &mut Players<Actor>) -> Result {
        act_within_share(&self.0, cx, 20)
    }

    fn on_leave(&mut self, cx: &mut SceneContext<Self>, _: &mut Players<Actor>, _: Leaver<Actor>) -> Result {
        act(&self.0, cx, 2)
    }
}

fn start(model: &Shared) -> Server {
    let (for_players, for_scene) = (model.clone(), model.clone());
    let game = Game::new(move |login| {
        login.send(true);
        Ok(Step::enter(0, Actor(for_players.clone(), login.message()?)))
    });
    Server::start(game.map(0, move || Stage(for_scene.clone())), &quick(&["maps.default.tick=2ms"]))
}

/// Holds the map up while a wave logs in, so that its players enter within one tick, between each other's sends.
fn send_wave(server: &Server, model: &Shared, peers: &mut Vec<Peer>) {
    let mut held = model.lock().unwrap();
    for _ in 0..WAVE_SIZE {
        let mut peer = server.connect();
        peer.send(peers.len() as u8);
        assert_eq!(peer.body(), Some(vec![1]));
        peers.push(peer);
    }
    peers.iter_mut().for_each(|peer| peer.send(0_u8));
    held.sent_max = held.sent + SENDS_PER_WAVE;
    drop(held);
    let is_done = |model: &Model| model.sent >= model.sent_max && model.seats.len() == peers.len();
    wait_for("the wave's sends", || is_done(&model.lock().unwrap()).then_some(()));
}

#[test]
fn every_recipient_gets_what_a_simple_model_says_in_its_order() {
    // Small lines go straight to the socket, and large ones mostly by way of the backlog.
    for (seed, text_bytes_max) in [(1, 8), (2, 40), (3, 300), (4, 2500)] {
        let model = Model { rng: Rng::with_seed(seed), text_bytes_max, sent: 0, sent_max: 0, seats: Vec::new() };
        let model = Arc::new(Mutex::new(model));
        let (server, mut peers) = (start(&model), Vec::new());
        (0..WAVES).for_each(|_| send_wave(&server, &model, &mut peers));
        assert!(server.stats().closed["kicked"] > 0);

        let stopping = std::thread::spawn(|| server.0.stop());
        let heard: Vec<Vec<_>> = peers.into_iter().map(|mut it| std::iter::from_fn(|| it.body()).collect()).collect();
        stopping.join().unwrap().unwrap();
        for Seat { client, owed, present, .. } in &model.lock().unwrap().seats {
            let (heard, owed) = (&heard[usize::from(*client)], owed.iter().map(|&(number, bytes)| line(number, bytes)));
            assert!(!present && owed.eq(heard.iter().cloned()), "seed {seed}: client {client} heard something else");
        }
    }
}
