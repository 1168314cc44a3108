//! The lab's login, player and scene.

use crate::Lab;
use mapbound::Error;
use mapbound::prelude::*;
use mapbound_cli::messages::{Reply, Request};

/// What a client of the lab sends once it has logged in.
#[derive(Debug, Encode, Decode)]
pub enum Order<'a> {
    /// Broadcasts these bytes.
    #[message(op = 2)]
    Say(Rest<'a>),
    /// Broadcasts these bytes in a droppable message.
    #[message(op = 3)]
    Emote(Rest<'a>),
    /// Sends these bytes back.
    #[message(op = 50)]
    Echo(Rest<'a>),
    /// Sends back this many numbered [`line`](fn@line)s, of this size, in one tick.
    #[message(op = 51)]
    Pour(u32, u32),
    /// Has the scene handle the message, so that the player never sees it.
    #[message(op = 52)]
    ForTheScene,
    /// Kicks the sender for this reason.
    #[message(op = 53)]
    Kick(String),
    /// Returns this error.
    #[message(op = 54)]
    Fail(String),
    /// Broadcasts a message that cannot be encoded, between two that can. With `true`, `on_error` sends one too.
    #[message(op = 55)]
    Garble(bool),
}

/// At least 4 bytes that start with `number`, and differ throughout from those of the next.
pub fn line(number: u32, bytes: usize) -> Vec<u8> {
    let mut line = [&number.to_be_bytes()[..], &[number as u8 ^ 0x5A; 3]].concat().repeat(bytes.div_ceil(7));
    line.truncate(bytes);
    line
}

/// The lab's player.
pub struct Subject {
    lab: Lab,
    name: String,
    /// Only a tick that brought a message is worth a line in the journal.
    spoke: bool,
    garbles_errors: bool,
}

struct Bench {
    lab: Lab,
    heard: bool,
}

impl Lab {
    /// The game, with maps 0 and 1 and the demo's login for guests.
    pub fn game(&self) -> Game<Subject> {
        let lab = self.clone();
        self.game_with(move |login| {
            let Request::Login { map, name, .. } = login.message()? else { return Ok(Step::refuse("log in first")) };
            lab.note(format_args!("login {name}"))?;
            login.claim_name(&Name::new(&name)?);
            Ok(Step::enter(map.cast_unsigned(), lab.subject(&name)))
        })
    }

    /// The game with another login.
    pub fn game_with(
        &self,
        login: impl Fn(&mut LoginContext) -> Result<Step<Subject>> + Send + Sync + 'static,
    ) -> Game<Subject> {
        let lab = self.clone();
        let benches = Blueprint::new("bench", move |_| Ok(Bench { lab: lab.clone(), heard: false }));
        Game::new(login).blueprint(benches.maps(0..2).sleep_when_empty())
    }

    /// A player for a login to enter with.
    pub fn subject(&self, name: &str) -> Subject {
        Subject { lab: self.clone(), name: name.to_owned(), spoke: false, garbles_errors: false }
    }
}

fn said(text: &[u8]) -> Reply<'_> {
    Reply::Said { from: 0, text: Rest(text) }
}

/// Longer than any `utf` may be.
fn unencodable() -> Reply<'static> {
    Reply::Refused("x".repeat(1 << 20).into())
}

fn label(why: &Leave) -> &'static str {
    if let Leave::Ended(reason) = why { reason.label() } else { "moved" }
}

impl Player for Subject {
    type Message<'a> = Order<'a>;

    fn on_enter(&mut self, cx: &mut PlayerContext<Self>) -> Result {
        let map = cx.map().0.cast_signed();
        cx.reply(Reply::Welcome { number: 0, map });
        self.lab.note(format_args!("Player::on_enter {}", self.name))
    }

    fn on_message(&mut self, cx: &mut PlayerContext<Self>, order: Order) -> Result {
        self.spoke = true;
        let me = cx.id();
        match order {
            Order::Say(Rest(text)) => cx.broadcast(said(text)),
            Order::Emote(text) => cx.broadcast(Reply::Emoted { from: 0, text }),
            Order::Echo(Rest(text)) => cx.reply(said(text)),
            Order::Pour(lines, bytes) => (0..lines).for_each(|number| cx.reply(said(&line(number, bytes as usize)))),
            Order::ForTheScene => cx.reply(said(b"the scene passed this on")),
            Order::Kick(reason) => cx.kick(me, reason),
            Order::Fail(text) => anyhow::bail!(text),
            Order::Garble(again) => {
                self.garbles_errors = again;
                [said(b"before"), unencodable(), said(b"after")].iter().for_each(|message| cx.broadcast(message));
            }
        }
        self.lab.note(format_args!("Player::on_message {}", self.name))
    }

    fn on_tick(&mut self, _: &mut PlayerContext<Self>) -> Result {
        if std::mem::take(&mut self.spoke) {
            self.lab.note(format_args!("Player::on_tick {}", self.name))?;
        }
        Ok(())
    }

    fn on_leave(&mut self, _: &mut PlayerContext<Self>, why: &Leave) -> Result {
        self.lab.note(format_args!("Player::on_leave {} {}", self.name, label(why)))
    }

    fn on_map_restart(&mut self, _: &mut PlayerContext<Self>) -> Result {
        self.lab.note(format_args!("Player::on_map_restart {}", self.name))
    }

    fn on_error(&mut self, cx: &mut PlayerContext<Self>, error: Error) {
        cx.log_error(&error);
        if std::mem::take(&mut self.garbles_errors) {
            cx.reply(unencodable());
        }
        _ = self.lab.note(format_args!("Player::on_error {}: {error}", self.name));
    }

    fn farewell(reason: &Reason, out: &mut Farewell) {
        out.send(Reply::Refused(reason.to_string().into()));
    }
}

impl Scene for Bench {
    type Player = Subject;

    fn on_open(&mut self, cx: &mut SceneContext<Self>) -> Result {
        self.lab.note(format_args!("Scene::on_open {}", cx.map()))
    }

    fn on_enter(&mut self, _: &mut SceneContext<Self>, players: &mut Players<Subject>, id: PlayerId) -> Result {
        self.lab.note(format_args!("Scene::on_enter {}", players[id].name))
    }

    fn on_message(
        &mut self,
        _: &mut SceneContext<Self>,
        players: &mut Players<Subject>,
        from: PlayerId,
        order: Order,
    ) -> Result<Flow> {
        self.heard = true;
        self.lab.note(format_args!("Scene::on_message {}", players[from].name))?;
        Ok(if let Order::ForTheScene = order { Flow::Done } else { Flow::Pass })
    }

    fn on_tick(&mut self, cx: &mut SceneContext<Self>, _: &mut Players<Subject>) -> Result {
        if std::mem::take(&mut self.heard) {
            self.lab.note(format_args!("Scene::on_tick {}", cx.map()))?;
        }
        Ok(())
    }

    fn on_leave(&mut self, cx: &mut SceneContext<Self>, _: &mut Players<Subject>, leaver: Leaver<Subject>) -> Result {
        if label(leaver.why) == "shutdown" {
            cx.send(leaver.id, said(b"goodbye"));
        }
        let name = leaver.state.map_or("(tainted)", |subject| &subject.name);
        self.lab.note(format_args!("Scene::on_leave {name} {}", label(leaver.why)))
    }

    fn on_close(&mut self, cx: &mut SceneContext<Self>) -> Result {
        self.lab.note(format_args!("Scene::on_close {}", cx.map()))
    }

    fn on_error(&mut self, _: &mut SceneContext<Self>, about: Option<PlayerId>, error: Error) {
        let whom = if about.is_some() { "a player" } else { "nobody" };
        _ = self.lab.note(format_args!("Scene::on_error about {whom}: {error}"));
    }
}
