//! The depot: a game whose players and scenes use the tuple space as their clients order.
//!
//! A message is text: orders for one hook, with `;` between them. One that starts with `scene` is for the scene.
//! A key is an id if it is a number, and otherwise a name.

use crate::support::defaults;
use mapbound::prelude::*;
use mapbound::testing::{Client, Sim};
use mapbound::{Key, Put};
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub const MAPS: u32 = 4;

/// What every hook has done with tuples, whether or not a client heard of it.
#[derive(Default)]
pub struct Journal {
    pub written: Vec<String>,
    pub received: Vec<String>,
    pub timeouts: usize,
    pub cancels: usize,
}

pub type SharedJournal = Arc<Mutex<Journal>>;

/// A player's or a scene's open requests.
struct Desk {
    journal: SharedJournal,
    tickets: Vec<Ticket>,
}

pub struct Porter(Desk);

struct Depot(Desk);

struct Got(Result<Tuple, TupleError>);

struct Failed(Failure);

#[derive(Encode, Decode)]
struct Parcel {
    weight: u16,
    label: String,
}

fn key(word: &str) -> Key {
    word.parse().map_or_else(|_| word.into(), Key::Id)
}

/// No time is for ever.
fn time(words: &[&str]) -> Duration {
    words.first().map_or(FOREVER, |millis| Duration::from_millis(millis.parse().unwrap()))
}

impl Desk {
    fn new(journal: &SharedJournal) -> Self {
        Self { journal: journal.clone(), tickets: Vec::new() }
    }

    /// Carries out an order that is the same for players and scenes.
    fn obey(&mut self, cx: &mut Context<Porter>, order: &[&str]) {
        match *order {
            ["cancel"] => {
                let open = self.tickets.drain(..).filter(|&ticket| cx.cancel(ticket)).count();
                self.journal.lock().unwrap().cancels += open;
            }
            ["replace", to, text] => _ = cx.replace(key(to), Rest(text.as_bytes())),
            ["lend", to, text, millis] => {
                cx.out_with(key(to), Rest(text.as_bytes()), Put { replace: false, lifetime: Some(time(&[millis])) });
            }
            ["pack", to, label] => _ = cx.out(key(to), Parcel { weight: 258, label: label.into() }),
            ["close", map] => _ = cx.close_map(map.parse::<u32>().unwrap()),
            ["open", map] => _ = cx.open_map(map.parse::<u32>().unwrap(), "depot"),
            ["panic"] => panic!("as ordered"),
            _ => unreachable!("there is no order {order:?}"),
        }
    }

    /// Notes an answer, and words it. The tuple `bomb` makes the hook panic.
    fn receive(&self, Got(answer): Got, map: MapId) -> String {
        let text = answer.map(|tuple| match tuple.decode() {
            Ok(Parcel { weight, label }) => format!("{label} of {weight} g"),
            Err(_) => String::from_utf8_lossy(tuple.bytes()).trim_end().to_owned(),
        });
        assert_ne!(text.as_deref(), Ok("bomb"));
        let mut journal = self.journal.lock().unwrap();
        journal.received.extend(text.clone());
        journal.timeouts += usize::from(text == Err(TupleError::TimedOut));
        text.map_or_else(|error| format!("{error:?}"), |text| format!("{text} on {map}"))
    }
}

fn orders(message: &str) -> impl Iterator<Item = Vec<&str>> {
    message.split(';').map(|order| order.split_whitespace().collect())
}

impl Player for Porter {
    type Message<'a> = String;

    fn on_enter(&mut self, cx: &mut PlayerContext<Self>) -> Result {
        cx.reply(format!("entered {}", cx.map()));
        Ok(())
    }

    fn on_message(&mut self, cx: &mut PlayerContext<Self>, message: String) -> Result {
        let (desk, me) = (&mut self.0, cx.id());
        for order in orders(&message) {
            match order[..] {
                ["take", from, ref rest @ ..] => desk.tickets.push(cx.take(key(from), time(rest), Got)),
                ["read", from, ref rest @ ..] => desk.tickets.push(cx.read(key(from), time(rest), Got)),
                ["next", from, ref rest @ ..] => desk.tickets.push(cx.read_next(key(from), time(rest), Got)),
                ["out", to, text] => {
                    let receipt = cx.out(key(to), Rest(text.as_bytes()));
                    cx.on_failure(receipt, Failed);
                    desk.journal.lock().unwrap().written.push(text.into());
                }
                ["hold"] => cx.hold_input_until(*desk.tickets.last().unwrap()),
                ["travel", map] => cx.travel(map.parse::<u32>()?),
                ["quit"] => cx.kick(me, "as ordered"),
                ["echo", text] => cx.reply(text),
                _ => desk.obey(cx, &order),
            }
        }
        Ok(())
    }
}

impl PlayerEvent<Got> for Porter {
    fn on_event(&mut self, cx: &mut PlayerContext<Self>, got: Got) -> Result {
        cx.reply(self.0.receive(got, cx.map()));
        Ok(())
    }
}

impl PlayerEvent<Failed> for Porter {
    fn on_event(&mut self, cx: &mut PlayerContext<Self>, Failed(failure): Failed) -> Result {
        cx.reply(format!("{failure:?}"));
        Ok(())
    }
}

impl Scene for Depot {
    type Player = Porter;

    fn on_message(
        &mut self,
        cx: &mut SceneContext<Self>,
        _: &mut Players<Porter>,
        _: PlayerId,
        message: String,
    ) -> Result<Flow> {
        let Some(message) = message.strip_prefix("scene") else { return Ok(Flow::Pass) };
        for order in orders(message) {
            match order[..] {
                ["take", from, ref rest @ ..] => self.0.tickets.push(cx.take(key(from), time(rest), Got)),
                _ => self.0.obey(cx, &order),
            }
        }
        Ok(Flow::Done)
    }
}

impl SceneEvent<Got> for Depot {
    fn on_event(&mut self, cx: &mut SceneContext<Self>, _: &mut Players<Porter>, got: Got) -> Result {
        let text = self.0.receive(got, cx.map());
        cx.broadcast(format!("scene: {text}"));
        Ok(())
    }
}

/// A login is the number of a map. Empty maps sleep, and a closing one sends its players to map 0.
pub fn game(journal: &SharedJournal) -> Game<Porter> {
    let (for_players, for_scenes) = (journal.clone(), journal.clone());
    let depots = Blueprint::new("depot", move |_| Ok(Depot(Desk::new(&for_scenes))));
    Game::new(move |login| Ok(Step::enter(login.message::<u32>()?, Porter(Desk::new(&for_players)))))
        .blueprint(depots.maps(0..MAPS).sleep_when_empty().exit(0))
}

/// The depot in the test kit.
pub fn sim(seed: u64, settings: &[&str], journal: &SharedJournal) -> Sim {
    Sim::with_config(game(journal), &defaults(settings), seed).unwrap()
}

/// The depot in the test kit, with some Linda clients.
pub fn sim_with<const N: usize>(settings: &[&str]) -> (Sim, [Client; N]) {
    let mut sim = sim(0, settings, &SharedJournal::default());
    let clients = std::array::from_fn(|_| sim.connect_linda());
    (sim, clients)
}

/// A player who has entered `map`.
pub fn join(sim: &mut Sim, map: u32) -> Client {
    let client = sim.connect();
    sim.send(client, map);
    assert_eq!(sim.recv::<String>(client), format!("entered {map}"));
    client
}
