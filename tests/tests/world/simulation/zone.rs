//! The simulated game's scene, which checks who is on it, and the maps that it runs on.

use super::ledger::{Kind, Ledger, Owner, Shared, Whereabouts, crash, end_hook, promise};
use super::messages::{Act, BYSTANDER, GATE, HAVEN, Heard, NUMBERED};
use super::pawn::{self, News, Pawn};
use mapbound::Rng;
use mapbound::prelude::*;
use std::collections::BTreeSet;
use std::time::Duration;

pub struct Zone {
    pub life: usize,
    ledger: Shared,
    players_max: usize,
    inside: BTreeSet<PlayerId>,
    now: Duration,
    opened: bool,
}

pub fn game(ledger: &Shared, rng: &mut Rng) -> Game<Pawn> {
    let mut blueprint = |name, millis, players_max| {
        let ledger = ledger.clone();
        let blueprint = Blueprint::new(name, move |map| Zone::new(&ledger, map, players_max));
        let blueprint = blueprint.tick(Duration::from_millis(millis)).players_max(players_max);
        if rng.u8(..4) == 0 { blueprint } else { blueprint.sleep_when_empty() }
    };
    let shared = ledger.clone();
    Game::new(move |login| pawn::login(&shared, login))
        .blueprint(blueprint("haven", 200, 1000).maps([HAVEN]))
        .blueprint(blueprint("gate", 130, 4).maps([GATE]))
        .blueprint(blueprint("town", 100, 6).maps([2]).exit(GATE))
        .blueprint(blueprint("cell", 60, 2).maps([3]))
        .blueprint(blueprint("slow", 450, 4).maps([4]).exit(GATE))
        .blueprint(blueprint("cave", 90, 3).exit(GATE).empty_timeout(Duration::from_millis(150)))
}

impl Zone {
    fn new(shared: &Shared, map: MapId, players_max: usize) -> Result<Self> {
        let mut ledger = shared.lock();
        ledger.doomed = ledger.roll(Some(map), "constructor");
        if ledger.doomed {
            ledger.harmed.insert(map);
        }
        let (life, doomed) = (ledger.scenes.len(), ledger.doomed);
        ledger.scenes.push(!doomed);
        end_hook(ledger)?;
        let (inside, now, opened) = Default::default();
        Ok(Self { life, ledger: shared.clone(), players_max, inside, now, opened })
    }

    /// `about` is the player that a panic would be blamed on.
    fn hook(
        &mut self,
        cx: &mut SceneContext<Self>,
        players: Option<&mut Players<Pawn>>,
        (hook, about): (&'static str, Option<PlayerId>),
        body: impl FnOnce(&mut Self, &mut SceneContext<Self>, &mut Ledger),
    ) -> Result {
        let (shared, map, now) = (self.ledger.clone(), cx.map(), cx.now());
        let mut ledger = shared.lock();
        ledger.begin_hook(cx, Owner::Scene(self.life), hook);
        let (opened, before) = (std::mem::replace(&mut self.opened, true), std::mem::replace(&mut self.now, now));
        promise!(ledger, opened != (hook == "Scene::on_open"), "{hook} ran out of turn on map {map}");
        promise!(ledger, ledger.scenes[self.life], "{hook} ran on a tainted or closed scene of map {map}");
        promise!(ledger, before <= now, "time went back from {before:?} to {now:?} on map {map}");
        body(self, cx, &mut ledger);
        if ledger.doomed {
            players.into_iter().for_each(|players| ledger.taint_some(players));
            ledger.taint_scene(self.life, map);
            if let Some(who) = about.map(|id| ledger.clients[&id]) {
                let session = &mut ledger.sessions[who];
                session.blamed = true;
                let only_asked = hook == "Scene::on_admit" || hook.contains("on_event");
                session.at =
                    if session.at == Whereabouts::On(map) && !only_asked { Whereabouts::Tainted } else { session.at };
            }
        }
        end_hook(ledger)
    }

    /// Sometimes asks for something on the scene's own behalf.
    fn improvise(&self, cx: &mut SceneContext<Self>, ledger: &mut Ledger) {
        let (me, clients) = (Owner::Scene(self.life), ledger.sessions.len());
        let (number, receipt) = match ledger.rng.u8(..16) {
            _ if ledger.calm => return,
            0 => {
                let to = ledger.rng.usize(BYSTANDER + 1..clients);
                let number = ledger.errand(me, Kind::Tell(to));
                (number, cx.tell(ledger.address(to), News::Told(number)))
            }
            1 => {
                let map = MapId(ledger.rng.u32(..NUMBERED));
                let number = ledger.errand(me, Kind::TellMap(map));
                (number, cx.tell_map::<Self, _>(map, News::Told(number)))
            }
            2 => {
                let delay = Duration::from_millis(ledger.rng.u64(..600));
                let number = ledger.errand(me, Kind::Timer(cx.now() + delay));
                cx.after(delay, News::Rang(number));
                return;
            }
            3 => return cx.publish("world", Heard::Topical(ledger.topical(1))),
            _ => return,
        };
        cx.on_failure(receipt, move |failure| News::Failed(number, failure));
    }
}

fn shout(cx: &mut Context<Pawn>, ledger: &mut Ledger) {
    let audience = ledger.on_map(cx.map());
    cx.broadcast(Heard::Direct(ledger.direct(&audience), Rest(&[])));
}

impl Scene for Zone {
    type Player = Pawn;

    fn on_open(&mut self, cx: &mut SceneContext<Self>) -> Result {
        self.hook(cx, None, ("Scene::on_open", None), |zone, cx, ledger| zone.improvise(cx, ledger))
    }

    fn on_admit(&mut self, cx: &mut SceneContext<Self>, all: &mut Players<Pawn>, party: Party) -> Result<Admission> {
        let mut admitted = true;
        self.hook(cx, Some(all), ("Scene::on_admit", Some(party.members[0])), |_, cx, ledger| {
            admitted = ledger.calm || ledger.rng.u8(..8) > 0;
            if let Some(trip) = party.pass::<usize>().filter(|_| admitted && !ledger.doomed) {
                ledger.trips[trip].admitted_to = Some(cx.map());
            }
            shout(cx, ledger);
        })?;
        Ok(if admitted { Admission::Admit } else { Admission::Refuse("no".into()) })
    }

    fn on_enter(&mut self, cx: &mut SceneContext<Self>, players: &mut Players<Pawn>, id: PlayerId) -> Result {
        let count = players.len();
        self.hook(cx, Some(players), ("Scene::on_enter", Some(id)), |zone, cx, ledger| {
            promise!(ledger, zone.inside.insert(id), "{id:?} entered map {} twice", cx.map());
            promise!(ledger, count <= zone.players_max, "map {} holds {count} players", cx.map());
        })
    }

    fn on_message(
        &mut self,
        cx: &mut SceneContext<Self>,
        players: &mut Players<Pawn>,
        from: PlayerId,
        (number, _): (u32, Act),
    ) -> Result<Flow> {
        // A few are enough to have this hook panic, and a flood stays cheap.
        if number % 4 == 0 {
            self.hook(cx, Some(players), ("Scene::on_message", Some(from)), |zone, cx, ledger| {
                promise!(ledger, zone.inside.contains(&from), "{from:?} spoke on map {} from outside", cx.map());
            })?;
        }
        Ok(Flow::Pass)
    }

    fn on_tick(&mut self, cx: &mut SceneContext<Self>, players: &mut Players<Pawn>) -> Result {
        let agrees = players.len() == self.inside.len() && players.iter().all(|(id, _)| self.inside.contains(&id));
        self.hook(cx, Some(players), ("Scene::on_tick", None), |zone, cx, ledger| {
            promise!(ledger, agrees, "map {} has other players than those who entered: {:?}", cx.map(), zone.inside);
            zone.improvise(cx, ledger);
        })
    }

    fn on_leave(&mut self, cx: &mut SceneContext<Self>, players: &mut Players<Pawn>, leaver: Leaver<Pawn>) -> Result {
        let id = leaver.id;
        self.hook(cx, Some(players), ("Scene::on_leave", Some(id)), |zone, cx, ledger| {
            let tainted = ledger.sessions[ledger.clients[&id]].at == Whereabouts::Tainted;
            promise!(ledger, zone.inside.remove(&id), "{id:?} left map {} without entering", cx.map());
            promise!(ledger, leaver.state.is_none() == tainted, "{id:?} left with the wrong taint: {tainted}");
            shout(cx, ledger);
        })
    }

    fn on_close(&mut self, cx: &mut SceneContext<Self>) -> Result {
        self.hook(cx, None, ("Scene::on_close", None), |zone, cx, ledger| {
            promise!(ledger, zone.inside.is_empty(), "map {} closed on {:?}", cx.map(), zone.inside);
            zone.improvise(cx, ledger);
            ledger.scenes[zone.life] = false;
        })
    }

    fn on_error(&mut self, _: &mut SceneContext<Self>, _: Option<PlayerId>, _: mapbound::Error) {
        crash();
    }
}

impl SceneEvent<News> for Zone {
    fn on_event(&mut self, cx: &mut SceneContext<Self>, players: &mut Players<Pawn>, news: News) -> Result {
        let ledger = self.ledger.lock();
        let sender = match news {
            News::Told(number) if let Owner::Player(who) = ledger.errands[number].owner => ledger.sessions[who].id,
            _ => None,
        };
        drop(ledger);
        self.hook(cx, Some(players), ("SceneEvent::on_event", sender), |zone, cx, ledger| {
            news.record(ledger, Owner::Scene(zone.life), cx);
        })
    }
}

impl Drop for Zone {
    fn drop(&mut self) {
        let mut ledger = self.ledger.lock();
        promise!(ledger, !ledger.scenes[self.life], "scene {} was dropped without a close or a panic", self.life);
    }
}
