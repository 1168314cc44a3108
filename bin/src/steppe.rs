//! The steppe: open ground with nothing on it, for crowds.

use crate::Hero;
use crate::ground::{self, Figure, Roll};
use crate::land::{Cover, TILE_UNITS, Terrain};
use crate::messages::{Reply, Request};
use mapbound::Entities;
use mapbound::prelude::*;
use std::sync::LazyLock;

const NUMBER: u32 = 100_004;

/// Each coordinate lies from 0 to this.
const SIDE: f32 = 4096.0;

/// Only for those who look at it.
static TERRAIN: LazyLock<Terrain> =
    LazyLock::new(|| Terrain::new((SIDE / TILE_UNITS) as i32, (SIDE / TILE_UNITS) as i32, |_| Cover::Grass));

struct Steppe {
    figures: Entities<Figure>,
    roll: Roll,
}

fn is_inside(point: [f32; 2]) -> bool {
    point.iter().all(|axis| (0.0..=SIDE).contains(axis))
}

impl Scene for Steppe {
    type Player = Hero;

    fn on_enter(&mut self, _: &mut SceneContext<Self>, players: &mut Players<Hero>, id: PlayerId) -> Result {
        self.roll.add(players, id);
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
            Request::Move { number, to } => {
                ground::step(&mut self.figures, cx, from, (number, to), |_, to| is_inside(to));
            }
            Request::Appear { at } if is_inside(at) && self.figures.of(from).is_none() => {
                self.figures.join(from, at, Figure::new(players[from].name.as_str(), false));
            }
            Request::Appear { .. } => cx.send(from, crate::hero::refusal("you can appear once, within the steppe")),
            Request::Look { block } => cx.send(from, Reply::Chart(TERRAIN.chart(block))),
            Request::Who { number } => self.roll.answer(cx, players, from, number),
            _ => return Ok(Flow::Pass),
        }
        Ok(Flow::Done)
    }

    fn on_tick(&mut self, cx: &mut SceneContext<Self>, _: &mut Players<Hero>) -> Result {
        self.figures.replicate(cx);
        Ok(())
    }

    fn on_leave(&mut self, cx: &mut SceneContext<Self>, _: &mut Players<Hero>, leaver: Leaver<Hero>) -> Result {
        self.figures.leave(cx, leaver.id);
        self.roll.remove(leaver.id);
        Ok(())
    }
}

pub(crate) fn blueprint() -> Blueprint<Hero> {
    let create = |_| Ok(Steppe { figures: ground::figures()?, roll: Roll::default() });
    Blueprint::new("steppe", create).maps([NUMBER]).sleep_when_empty()
}
