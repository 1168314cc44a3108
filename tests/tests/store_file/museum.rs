//! A game that shows what it has stored, in the demo's messages. Its characters save any type.
//!
//! WELCOME is followed by the character's state and the scene's. SAY adds to the scene's state and writes a durable
//! tuple. PURSE takes the oldest of those.

use super::Folder;
use super::support::{Server, quick};
use mapbound::Account;
use mapbound::prelude::*;
use mapbound_cli::messages::{Reply, Request};
use serde::{Deserialize, Serialize};
use std::fmt::Debug;
use std::marker::PhantomData;
use std::time::Duration;

/// That of `u-7`, until the year 2286.
pub const TOKEN: &str =
    "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJ1LTciLCJleHAiOjk5OTk5OTk5OTl9.GFzx4Fo8cYcT9vv9fESO6d6jwtoiyEejv0rExMpGmDA";

struct Visitor<T>(Saved<T>);

struct Hall<T>(Saved<Book>, PhantomData<fn(T)>);

#[derive(Debug, Default, Serialize, Deserialize)]
struct Book(Vec<String>);

impl Save for Book {}

/// Only with `new` does it create characters. A token plays Bob.
pub fn open<T: Save + Debug>(folder: &Folder, new: Option<fn() -> T>) -> Server {
    let play = move |account: &Account, name: &Name| {
        let enter = |_: &mut LoginContext, saved| Ok(Step::enter(0, Visitor::<T>(saved)));
        Ok(match new {
            Some(new) => Step::play_or_create(account, name, new(), enter),
            None => Step::play(account, name, enter),
        })
    };
    let game = Game::new(move |login| match login.message()? {
        Request::Login { name, password: Some(password), .. } => {
            let name = Name::new(&name)?;
            Ok(Step::password_or_register(&name.clone(), &password, move |_, account| play(&account, &name)))
        }
        Request::Token { token, .. } => {
            Ok(Step::token(&token, move |_, account, _| play(&account, &Name::new("Bob")?)))
        }
        _ => bail!("no guests"),
    });
    let halls = Blueprint::saved("hall", |_, book| Ok(Hall::<T>(book, PhantomData))).maps(0..1);
    let url = format!("store.url={}", folder.url());
    Server::start(
        game.blueprint(halls),
        &quick(&[&url, "tokens.secret=the secret of the fixture, and of nothing else"]),
    )
}

impl<T: Save + Debug> Scene for Hall<T> {
    type Player = Visitor<T>;

    fn saved(&mut self) -> Option<&mut dyn AnySaved> {
        Some(&mut self.0)
    }
}

impl<T: Save + Debug> Player for Visitor<T> {
    type Message<'a> = Request<'a>;

    fn saved(&mut self) -> Option<&mut dyn AnySaved> {
        Some(&mut self.0)
    }

    fn on_enter(&mut self, cx: &mut PlayerContext<Self>) -> Result {
        cx.reply(Reply::Welcome { number: 0, map: 0 });
        let book = format!("{:?}", cx.scene::<Hall<T>>().unwrap().0.0);
        [format!("{:?}", *self.0), book].iter().for_each(|text| cx.reply(said(text.as_bytes())));
        Ok(())
    }

    fn on_message(&mut self, cx: &mut PlayerContext<Self>, request: Request) -> Result {
        if let Request::Say(text) = request {
            cx.scene_mut::<Hall<T>>().unwrap().0.0.push(String::from_utf8(text.0.into())?);
            cx.out(Key::durable("post"), text);
            cx.reply(said(text.0));
        } else {
            cx.take(Key::durable("post"), Duration::ZERO, Taken);
        }
        Ok(())
    }

    fn farewell(reason: &Reason, out: &mut Farewell) {
        out.send(Reply::Refused(reason.to_string().into()));
    }
}

struct Taken(Result<Tuple, TupleError>);

impl<T: Save + Debug> PlayerEvent<Taken> for Visitor<T> {
    fn on_event(&mut self, cx: &mut PlayerContext<Self>, Taken(found): Taken) -> Result {
        cx.reply(said(found.as_ref().map_or(b"nothing", Tuple::bytes)));
        Ok(())
    }
}

fn said(text: &[u8]) -> Reply<'_> {
    Reply::Said { from: 0, text: Rest(text) }
}
