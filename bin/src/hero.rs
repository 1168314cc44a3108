//! The demo's player, and what it can do on any map.

use crate::arena::{self, Arena};
use crate::matchmaking::Seeker;
use crate::messages::{Reply, Request};
use crate::{Purse, dungeon};
use mapbound::Redirect;
use mapbound::prelude::*;
use serde::{Deserialize, Serialize};

pub(crate) const FIRST_HOME: MapId = MapId(0);

/// The demo's player.
#[derive(Debug, Serialize, Deserialize)]
pub struct Hero {
    /// What other clients know this player by.
    pub(crate) number: i32,
    pub(crate) name: Name,
    /// The last map that was not an instance.
    home: MapId,
    /// Each shard has a queue of its own.
    #[serde(skip)]
    pub(crate) seeker: Seeker,
    /// A guest has none.
    pub(crate) purse: Option<Box<Saved<Purse>>>,
}

impl Hero {
    pub(crate) fn new(number: i32, name: Name, purse: Option<Saved<Purse>>) -> Self {
        Self { number, name, home: FIRST_HOME, seeker: Seeker::Idle, purse: purse.map(Box::new) }
    }

    /// Where a map's number takes this player.
    pub(crate) fn destination(&self, map: i32) -> Destination {
        destination(map, self.home)
    }

    fn whisper(&self, cx: &mut PlayerContext<Self>, to: &str, text: Rest) {
        match Name::new(to) {
            Ok(to) => {
                let receipt = cx.send_anywhere(to, Reply::Whispered { from: self.name.as_str().into(), text });
                cx.on_failure(receipt, Unheard);
            }
            Err(error) => cx.reply(refusal(error)),
        }
    }
}

/// Each plaza has a dungeon of its own.
pub(crate) fn destination(map: i32, home: MapId) -> Destination {
    match map {
        dungeon::NUMBER => Destination::instance(dungeon::BLUEPRINT, home),
        _ => map.cast_unsigned().into(),
    }
}

pub(crate) fn refusal(reason: impl ToString) -> Reply<'static> {
    Reply::Refused(reason.to_string().into())
}

impl Player for Hero {
    type Message<'a> = Request<'a>;

    fn saved(&mut self) -> Option<&mut dyn AnySaved> {
        Some(self.purse.as_deref_mut()?)
    }

    fn on_enter(&mut self, cx: &mut PlayerContext<Self>) -> Result {
        let mut map = if cx.scene::<Arena>().is_some() { arena::NUMBER } else { dungeon::NUMBER };
        if cx.instance_key().is_none() {
            self.home = cx.map();
            map = self.home.0.cast_signed();
        }
        cx.reply(Reply::Welcome { number: self.number, map });
        self.seeker.on_enter(cx);
        Ok(())
    }

    fn on_message(&mut self, cx: &mut PlayerContext<Self>, request: Request) -> Result {
        let (me, from) = (cx.id(), self.number);
        match request {
            Request::Say(text) => cx.broadcast(Reply::Said { from, text }),
            Request::Emote(text) => cx.broadcast(Reply::Emoted { from, text }),
            Request::Announce(text) => cx.broadcast_others(Reply::Said { from, text }),
            Request::Travel { map } => cx.travel(self.destination(map)),
            Request::Whisper { to, text } => self.whisper(cx, &to, text),
            Request::Give { to, amount } => self.give(cx, &to, amount),
            Request::Purse => self.collect_mail(cx),
            Request::Match => self.seeker.join(cx),
            Request::Unmatch => self.seeker.withdraw(cx),
            Request::Rate { bytes_per_sec } => cx.set_rate(me, (bytes_per_sec > 0).then_some(bytes_per_sec as usize)),
            // They were meant for a map with ground, which this player may have just left.
            Request::Move { .. } | Request::Appear { .. } | Request::Look { .. } | Request::Who { .. } => {}
            Request::Login { .. } | Request::Token { .. } | Request::Ticket(_) => {
                cx.kick(me, "you are logged in already")
            }
        }
        Ok(())
    }

    fn on_leave(&mut self, cx: &mut PlayerContext<Self>, why: &Leave) -> Result {
        self.seeker.on_leave(cx, why);
        Ok(())
    }

    fn on_travel_refused(&mut self, cx: &mut PlayerContext<Self>, why: TravelError) -> Result {
        // That is a match which came during another journey. It is followed once the other has ended.
        if why != TravelError::PartyBroken {
            self.seeker.on_travel_refused(cx, &why);
            cx.reply(refusal(why));
        }
        Ok(())
    }

    /// A second WELCOME tells the client to forget what it knew of the map.
    fn on_map_restart(&mut self, cx: &mut PlayerContext<Self>) -> Result {
        self.on_enter(cx)
    }

    fn farewell(reason: &Reason, out: &mut Farewell) {
        out.send(refusal(reason));
    }

    fn queued(place: usize, out: &mut Farewell) {
        out.send(Reply::Queued { place: place as u32 });
    }

    fn redirect(to: &Redirect, out: &mut Farewell) {
        out.send(Reply::Moved { addresses: to.addresses.to_vec(), ticket: to.ticket.into() });
    }

    fn announcement(text: &str, out: &mut Farewell) {
        out.send(Reply::Notice(text.into()));
    }
}

/// A whisper reached nobody.
struct Unheard(Failure);

impl PlayerEvent<Unheard> for Hero {
    fn on_event(&mut self, cx: &mut PlayerContext<Self>, Unheard(why): Unheard) -> Result {
        cx.reply(refusal(why));
        Ok(())
    }
}
