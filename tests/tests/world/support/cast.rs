//! The scripted game's player and scene. Every message, both ways, is one line of text.
//!
//! | Client sends | Result |
//! |---|---|
//! | `go PLACE` | `in PLACE` or `refused WHY`. A place is a number, or `BLUEPRINT:KEY` |
//! | `whisper NAME TEXT` | the text for that player, or `failed WHY` |
//! | `publish TOPIC TEXT`, `join TOPIC`, `quit TOPIC` | the text for each subscriber |
//! | `cue N` | the script's Nth deed runs |
//! | anything else | it is sent back |

use super::script::Script;
use mapbound::CharacterId;
use mapbound::prelude::*;
use std::time::Duration;

type Parting = Box<dyn FnOnce(&mut Actor, &mut PlayerContext<Actor>, &Leave) + Send>;

pub struct Actor {
    pub name: String,
    pub gold: i32,
    /// Runs in its next leave hook.
    pub parting: Option<Parting>,
    script: Script,
}

pub struct Stage {
    pub gold: i32,
    /// What a party must show to be admitted.
    pub password: Option<&'static str>,
    script: Script,
}

/// An event that is noted in the journal, and sent to a player's client.
#[derive(Clone)]
pub struct Note(pub String);

pub fn note(text: impl ToString) -> Note {
    Note(text.to_string())
}

pub fn failed(why: Failure) -> Note {
    Note(format!("failed {why:?}"))
}

pub fn name(text: &str) -> Name {
    Name::new(text).unwrap()
}

pub fn character(name: &str) -> CharacterId {
    CharacterId(name.bytes().fold(0, |hash, byte| hash.rotate_left(8) ^ u64::from(byte)))
}

fn destination(place: &str) -> Result<Destination> {
    Ok(match place.split_once(':') {
        Some((blueprint, key)) => Destination::instance(blueprint, key),
        None => place.parse::<u32>()?.into(),
    })
}

fn place(cx: &Context<Actor>) -> String {
    cx.instance_key().map_or_else(|| cx.map().to_string(), str::to_owned)
}

impl Actor {
    /// A name that begins with `anon` is not claimed.
    pub(super) fn log_in(script: &Script, login: &mut LoginContext) -> Result<Step<Self>> {
        let hello: String = login.message()?;
        let (who, place) = hello.split_once(' ').unwrap_or_default();
        if !who.starts_with("anon") {
            login.claim_name(&name(who));
            login.claim_character(character(who));
        }
        Ok(Step::enter(destination(place)?, Self { name: who.into(), gold: 0, parting: None, script: script.clone() }))
    }

    fn note(&self, cx: &Context<Self>, what: &str) -> Result {
        self.script.note(cx.now(), format!("{}@{} {what}", self.name, place(cx)))
    }

    fn announce(&self, cx: &mut PlayerContext<Self>, what: &str) -> Result {
        cx.reply(what);
        self.note(cx, what)
    }
}

impl Player for Actor {
    type Message<'a> = String;

    fn on_login(&mut self, cx: &mut PlayerContext<Self>) -> Result {
        self.script.pages().names.insert(cx.id(), self.name.clone());
        self.note(cx, "login")
    }

    fn on_enter(&mut self, cx: &mut PlayerContext<Self>) -> Result {
        let place = place(cx);
        cx.reply(format!("in {place}"));
        self.note(cx, "enter")
    }

    fn on_message(&mut self, cx: &mut PlayerContext<Self>, line: String) -> Result {
        let me = cx.id();
        match line.splitn(3, ' ').collect::<Vec<_>>()[..] {
            ["go", place] => cx.travel(destination(place)?),
            ["whisper", to, text] => {
                let receipt = cx.send_anywhere(name(to), text);
                cx.on_failure(receipt, failed);
            }
            ["publish", topic, text] => cx.publish(topic, text),
            ["join", topic] => cx.subscribe(me, topic),
            ["quit", topic] => cx.unsubscribe(me, topic),
            ["cue", index] => {
                let deed = self.script.pages().deeds[index.parse::<usize>()?].take();
                deed.expect("a cue is handled once")(self, cx);
                return Ok(());
            }
            _ => cx.reply(&line),
        }
        self.note(cx, &format!("message {line}"))
    }

    fn on_tick(&mut self, cx: &mut PlayerContext<Self>) -> Result {
        self.note(cx, "tick")
    }

    fn on_leave(&mut self, cx: &mut PlayerContext<Self>, why: &Leave) -> Result {
        if let Some(deed) = self.parting.take() {
            deed(self, cx, why);
        }
        match why {
            Leave::Ended(reason) => self.note(cx, &format!("leave ended {}", reason.label())),
            _ => self.note(cx, "leave travelling"),
        }
    }

    fn on_travel_refused(&mut self, cx: &mut PlayerContext<Self>, why: TravelError) -> Result {
        self.announce(cx, &format!("refused {why:?}"))
    }

    fn on_map_restart(&mut self, cx: &mut PlayerContext<Self>) -> Result {
        self.announce(cx, "restart")
    }

    fn farewell(reason: &Reason, out: &mut Farewell) {
        out.send(format!("bye {}", reason.label()));
    }
}

impl PlayerEvent<Note> for Actor {
    fn on_event(&mut self, cx: &mut PlayerContext<Self>, Note(text): Note) -> Result {
        cx.reply(&text);
        self.note(cx, &format!("note {text}"))
    }
}

impl Stage {
    pub(super) fn new(script: &Script, map: MapId) -> Result<Self> {
        script.note(Duration::ZERO, format!("create {map}"))?;
        Ok(Self { gold: 0, password: None, script: script.clone() })
    }

    fn note(&self, cx: &Context<Actor>, what: &str, about: &[PlayerId]) -> Result {
        let names: String = about.iter().map(|id| format!(" {}", self.script.pages().names[id])).collect();
        self.script.note(cx.now(), format!("scene@{} {what}{names}", place(cx)))
    }
}

impl Scene for Stage {
    type Player = Actor;

    fn on_open(&mut self, cx: &mut SceneContext<Self>) -> Result {
        self.note(cx, "open", &[])
    }

    fn on_admit(&mut self, cx: &mut SceneContext<Self>, _: &mut Players<Actor>, party: Party) -> Result<Admission> {
        self.note(cx, &format!("admit from {}", party.from), party.members)?;
        let known = self.password.is_none() || self.password == party.pass::<String>().as_deref();
        Ok(if known { Admission::Admit } else { Admission::Refuse("password?".into()) })
    }

    fn on_enter(&mut self, cx: &mut SceneContext<Self>, _: &mut Players<Actor>, id: PlayerId) -> Result {
        self.note(cx, "enter", &[id])
    }

    fn on_tick(&mut self, cx: &mut SceneContext<Self>, players: &mut Players<Actor>) -> Result {
        let deed = self.script.pages().scene_deeds.remove(&cx.map());
        if let Some(deed) = deed {
            deed(self, cx, players);
        }
        self.note(cx, "tick", &[])
    }

    fn on_leave(&mut self, cx: &mut SceneContext<Self>, _: &mut Players<Actor>, leaver: Leaver<Actor>) -> Result {
        self.note(cx, if leaver.state.is_some() { "leave" } else { "leave tainted" }, &[leaver.id])
    }

    fn on_close(&mut self, cx: &mut SceneContext<Self>) -> Result {
        self.note(cx, "close", &[])
    }
}

impl SceneEvent<Note> for Stage {
    fn on_event(&mut self, cx: &mut SceneContext<Self>, _: &mut Players<Actor>, Note(text): Note) -> Result {
        self.note(cx, &format!("note {text}"), &[])
    }
}
