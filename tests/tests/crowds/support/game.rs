//! A game of two maps that does as a test says, and writes down what was on each map in every tick.

use mapbound::prelude::*;
use mapbound::protocol::{Lane, Writer};
use mapbound::{Entities, EntityId, Fields, Replicated, Sight, ViewSettings};
use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

pub const RADIUS: f32 = 100.0;
/// The opcode of map 0's views. Map 1 has the next, so that a test can tell them apart.
pub const VIEW: u16 = 110;
/// What every owner's field starts with.
pub const SECRET: [u8; 6] = *b"SECRET";

thread_local! {
    /// How many times a banner has been encoded.
    pub static ENCODED: Cell<usize> = const { Cell::new(0) };
}

#[derive(Clone, Copy, Encode, Decode)]
pub struct Hero {
    pub name: u32,
    pub map: u32,
    pub at: [f32; 3],
}

#[derive(Encode, Decode)]
pub enum Request {
    #[message(op = 1)]
    Walk { to: [f32; 3], input: u32 },
    #[message(op = 2)]
    Travel(u32),
    #[message(op = 3)]
    Say(u32),
    #[message(op = 4)]
    Rate(u32),
    /// Joins the map's entities again without leaving them.
    #[message(op = 5)]
    Respawn,
}

#[derive(Encode, Decode)]
#[message(op = 102)]
pub struct Said(pub u32);

/// A field of any size.
#[derive(Clone, Copy, Debug, Default)]
pub struct Banner {
    pub colour: u8,
    pub bytes: usize,
}

impl Encode for Banner {
    fn encode(&self, out: &mut Writer<'_>) {
        ENCODED.set(ENCODED.get() + 1);
        out.write_bytes(&vec![self.colour; self.bytes]);
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Body {
    pub name: u32,
    pub health: u8,
    pub gold: u8,
    pub banner: Banner,
    /// From those whose name is of the other parity.
    pub hidden: bool,
    pub last_input: u32,
}

impl Body {
    pub fn named(name: u32) -> Self {
        Self { name, ..Self::default() }
    }
}

impl Replicated for Body {
    fn fields(&self, fields: &mut Fields) {
        fields.public(self.name);
        fields.public(self.health);
        fields.owner((SECRET, self.name, self.gold));
        fields.public(self.banner);
    }

    fn is_visible_to(&self, viewer: &Self) -> bool {
        !self.hidden || self.name % 2 == viewer.name % 2
    }
}

/// An entity as it was at the end of a tick.
#[derive(Clone, Copy, Debug)]
pub struct Thing {
    pub id: EntityId,
    pub at: [f32; 3],
    pub body: Body,
    pub owner: Option<PlayerId>,
}

/// What has happened on one map.
#[derive(Default)]
pub struct Journal {
    /// By tick, and then by number.
    pub ticks: BTreeMap<u32, BTreeMap<u32, Thing>>,
    /// Who sees what, going by the sights alone.
    pub seen: BTreeSet<(PlayerId, EntityId)>,
    pub watched: BTreeSet<EntityId>,
}

impl Journal {
    pub fn latest(&self) -> &BTreeMap<u32, Thing> {
        self.ticks.last_key_value().expect("the map has ticked").1
    }

    fn note(&mut self, sights: Vec<Sight>) {
        for sight in sights {
            let pairs_up = match sight {
                Sight::Entered(player, id) => self.seen.insert((player, id)),
                Sight::Left(player, id) => self.seen.remove(&(player, id)),
                Sight::Watched(id) => self.watched.insert(id),
                Sight::Unwatched(id) => self.watched.remove(&id),
            };
            assert!(pairs_up, "{sight:?} is out of turn");
        }
        assert_eq!(self.watched, self.seen.iter().map(|pair| pair.1).collect(), "what is watched is what is seen");
    }
}

/// It runs in each tick until it gives `false`.
type Deed<const D: usize> = Box<dyn FnMut(&mut Entities<Body, D>, &mut Context<Hero>) -> bool + Send>;

/// What a test shares with its maps.
#[derive(Clone, Default)]
pub struct Script<const D: usize> {
    deeds: Arc<Mutex<[Vec<Deed<D>>; 2]>>,
    journals: Arc<Mutex<[Journal; 2]>>,
}

impl<const D: usize> Script<D> {
    pub fn game(&self, tick: Duration, lane: Lane) -> Game<Hero> {
        let script = self.clone();
        let lands = Blueprint::new("land", move |MapId(map)| {
            let settings = ViewSettings { lane, ..ViewSettings::new(VIEW + map as u16, RADIUS) };
            Ok(Land { entities: Entities::new(settings)?, script: script.clone(), map: map as usize })
        });
        let login = |cx: &mut LoginContext| cx.message().map(|hero: Hero| Step::enter(hero.map, hero));
        Game::new(move |cx| Ok(login(cx)?)).blueprint(lands.maps(0..2).tick(tick)).lane(Lane(0), 1, 10)
    }

    pub fn repeat(
        &self,
        map: usize,
        deed: impl FnMut(&mut Entities<Body, D>, &mut Context<Hero>) -> bool + Send + 'static,
    ) {
        self.deeds.lock().unwrap()[map].push(Box::new(deed));
    }

    /// Ends all deeds. It must not run during a tick.
    pub fn stop(&self) {
        *self.deeds.lock().unwrap() = Default::default();
    }

    pub fn journals(&self) -> MutexGuard<'_, [Journal; 2]> {
        self.journals.lock().unwrap()
    }
}

/// The same point with `TO` axes.
pub fn axes<const FROM: usize, const TO: usize>(at: [f32; FROM]) -> [f32; TO] {
    std::array::from_fn(|axis| at.get(axis).copied().unwrap_or(0.0))
}

impl Player for Hero {
    type Message<'a> = Request;
}

struct Land<const D: usize> {
    entities: Entities<Body, D>,
    script: Script<D>,
    map: usize,
}

impl<const D: usize> Scene for Land<D> {
    type Player = Hero;

    fn on_open(&mut self, _: &mut SceneContext<Self>) -> Result {
        let journal = &mut self.script.journals()[self.map];
        (journal.seen, journal.watched) = Default::default();
        Ok(())
    }

    fn on_enter(&mut self, _: &mut SceneContext<Self>, players: &mut Players<Hero>, id: PlayerId) -> Result {
        self.entities.join(id, axes::<3, D>(players[id].at), Body::named(players[id].name));
        Ok(())
    }

    fn on_message(
        &mut self,
        cx: &mut SceneContext<Self>,
        players: &mut Players<Hero>,
        from: PlayerId,
        request: Request,
    ) -> Result<Flow> {
        match request {
            Request::Walk { to, input } => {
                let own = self.entities.of(from).unwrap();
                self.entities.move_to(own, axes::<3, D>(to));
                self.entities.get_mut(own).unwrap().last_input = input;
                self.entities.set_last_input(from, input);
            }
            Request::Travel(map) => cx.travel(from, map),
            Request::Say(number) => cx.send(from, Said(number)),
            Request::Rate(rate) => cx.set_rate(from, Some(rate as usize)),
            Request::Respawn => self.on_enter(cx, players, from)?,
        }
        Ok(Flow::Done)
    }

    fn on_tick(&mut self, cx: &mut SceneContext<Self>, _: &mut Players<Hero>) -> Result {
        let mut deeds = std::mem::take(&mut self.script.deeds.lock().unwrap()[self.map]);
        deeds.retain_mut(|deed| deed(&mut self.entities, cx));
        self.script.deeds.lock().unwrap()[self.map].append(&mut deeds);
        let sights = self.entities.replicate(cx);
        let things = self.entities.iter().map(|(id, &body)| {
            let (at, owner) = (axes(self.entities.position(id).unwrap()), self.entities.owner(id));
            (id.number(), Thing { id, at, body, owner })
        });
        let journal = &mut self.script.journals()[self.map];
        journal.ticks.insert(cx.tick() as u32, things.collect());
        journal.note(sights);
        Ok(())
    }

    fn on_leave(&mut self, cx: &mut SceneContext<Self>, _: &mut Players<Hero>, leaver: Leaver<Hero>) -> Result {
        // Map 1 leaves it to `replicate` to notice who has gone.
        if self.map == 0 {
            self.entities.leave(cx, leaver.id);
        }
        Ok(())
    }
}
