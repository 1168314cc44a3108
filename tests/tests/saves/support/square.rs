//! The market's scene, its maps and its login.

use super::Act;
use super::bag::{Bag, Trap, pass, pop};
use super::trader::Trader;
use mapbound::prelude::*;
use std::time::Duration;

pub const AUCTION: &str = "auction";

/// The map whose ground is not stored. Maps 0 and 1 are stored, and higher numbers are keys of stored instances.
pub const WILDS: u32 = 2;

pub fn place(number: u32) -> Destination {
    if number > WILDS { Destination::instance("cave", number) } else { number.into() }
}

/// A client logs in with its name and its place. Names that start with `g` are guests'.
pub fn market() -> Game<Trader> {
    let stored = |name| Blueprint::saved(name, |_, ground| Ok(Square::new(ground))).sleep_when_empty();
    let wilds = Blueprint::new("wilds", |_| Ok(Square::new(Saved::new(Bag::default()))));
    Game::new(login)
        .blueprint(stored("town").maps([0, 1]))
        .blueprint(stored("cave").exit(0).empty_timeout(Duration::from_millis(300)))
        .blueprint(wilds.maps([WILDS]).sleep_when_empty())
}

fn login(login: &mut LoginContext) -> Result<Step<Trader>> {
    let (text, to): (String, u32) = login.message()?;
    let (name, enter) = (Name::new(&text)?, move |bag| Ok(Step::enter(place(to), Trader::new(bag))));
    if text.starts_with('g') {
        return Ok(Step::guest(&name, move |_| enter(Saved::new(Bag::default()))));
    }
    Ok(Step::password_or_register(&name.clone(), "password", move |_, account| {
        Ok(Step::play_or_create(&account, &name, Bag::first_of(&text), move |_, bag| enter(bag)))
    }))
}

pub struct Square {
    pub ground: Saved<Bag>,
    trap: Trap,
}

struct Stock(Result<Tuple, TupleError>);

impl Square {
    fn new(ground: Saved<Bag>) -> Self {
        Self { ground, trap: Trap::default() }
    }

    fn hook(&mut self, name: &'static str) -> Result {
        self.trap.spring(name, &mut self.ground);
        Ok(())
    }
}

type All = Players<Trader>;

impl Scene for Square {
    type Player = Trader;

    fn saved(&mut self) -> Option<&mut dyn AnySaved> {
        Some(&mut self.ground)
    }

    fn on_message(&mut self, cx: &mut SceneContext<Self>, all: &mut All, from: PlayerId, act: Act) -> Result<Flow> {
        match act {
            Act::Drop => pass(&mut all[from].bag, &mut self.ground),
            Act::Auction => _ = pop(&mut self.ground).map(|item| cx.out(Key::durable(AUCTION), item)),
            Act::Restock => _ = cx.take(Key::durable(AUCTION), Duration::from_millis(500), Stock),
            Act::CloseMap => _ = cx.instance_key().map(|_| cx.map()).map(|map| cx.close_map(map)),
            Act::Spoil(what, by_panic) if what == "ground" => self.ground.spoil(by_panic),
            Act::Trap(hook) if hook.starts_with("Scene") => {
                self.trap.0 = hook;
                return Ok(Flow::Done);
            }
            _ => return Ok(Flow::Pass),
        }
        self.hook("Scene::on_message").map(|()| Flow::Done)
    }

    fn on_admit(&mut self, _: &mut SceneContext<Self>, _: &mut All, _: Party) -> Result<Admission> {
        self.hook("Scene::on_admit").map(|()| Admission::Admit)
    }

    fn on_enter(&mut self, _: &mut SceneContext<Self>, _: &mut All, _: PlayerId) -> Result {
        self.hook("Scene::on_enter")
    }

    fn on_tick(&mut self, _: &mut SceneContext<Self>, _: &mut All) -> Result {
        self.hook("Scene::on_tick")
    }

    fn on_leave(&mut self, _: &mut SceneContext<Self>, _: &mut All, leaver: Leaver<Trader>) -> Result {
        if let Some(trader) = leaver.state.filter(|trader| trader.bequeaths) {
            pass(&mut trader.bag, &mut self.ground);
        }
        self.hook("Scene::on_leave")
    }

    fn on_close(&mut self, _: &mut SceneContext<Self>) -> Result {
        self.hook("Scene::on_close")
    }
}

impl SceneEvent<Stock> for Square {
    fn on_event(&mut self, _: &mut SceneContext<Self>, _: &mut All, Stock(found): Stock) -> Result {
        if let Ok(tuple) = found {
            self.ground.items.push(tuple.decode()?);
        }
        self.hook("Scene::on_event")
    }
}
