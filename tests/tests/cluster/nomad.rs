//! A game whose plain clients say and hear text, and which does as they say.
//!
//! Each shard has map 0. Shard `a` has map 1, and `b` has 2 and 3. Map 3 has one seat, and wants a pass. Map 9 and the
//! instances of `vault` are stored, and count their visitors.

use crate::support::*;
use mapbound::Redirect;
use mapbound::prelude::*;
use mapbound::protocol::decode;
use serde::{Deserialize, Serialize};
use std::io::Read;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::time::Duration;

pub const SETTINGS: [&str; 4] = ["maps.1.shard=a", "maps.2.shard=b", "maps.3.shard=b", "maps.3.players_max=1"];

#[derive(Default, Serialize, Deserialize)]
pub struct Count(u32);

impl Save for Count {}

#[derive(Default, Serialize, Deserialize)]
pub struct Nomad {
    /// How often it has logged in with its password.
    logins: Option<Saved<Count>>,
    note: String,
    #[serde(skip)]
    local: String,
}

struct Tell(String);

pub fn game() -> Game<Nomad> {
    let vault = Blueprint::saved("vault", |_, visits| Ok(Vault(visits))).empty_timeout(Duration::from_millis(50));
    Game::new(login).with_shards().blueprint(Blueprint::new("camp", |_| Ok(Camp)).maps(0..4)).blueprint(vault.maps([9]))
}

fn place(text: &str) -> Destination {
    text.parse::<u32>().map_or_else(|_| Destination::instance("vault", text), Into::into)
}

fn login(cx: &mut LoginContext) -> Result<Step<Nomad>> {
    let line: String = cx.message()?;
    Ok(match line.split(' ').collect::<Vec<_>>()[..] {
        ["ticket", ticket] => Step::ticket(ticket),
        ["guest", name, to] => {
            let to = place(to);
            Step::guest(&Name::new(name)?, |_| Ok(Step::enter(to, Nomad::default())))
        }
        ["member", name, to] => {
            let (name, to) = (Name::new(name)?, place(to));
            Step::password_or_register(&name.clone(), "sesame", move |_, account| {
                Ok(Step::play_or_create(&account, &name, Count(0), |_, mut logins| {
                    logins.0 += 1;
                    Ok(Step::enter(to, Nomad { logins: Some(logins), ..Nomad::default() }))
                }))
            })
        }
        _ => bail!("unknown login {line:?}"),
    })
}

impl Player for Nomad {
    type Message<'a> = String;

    fn saved(&mut self) -> Option<&mut dyn AnySaved> {
        Some(self.logins.as_mut()?)
    }

    fn on_enter(&mut self, cx: &mut PlayerContext<Self>) -> Result {
        let line = format!("in {}", cx.instance_key().map_or(cx.map().to_string(), str::to_owned));
        cx.reply(line);
        Ok(())
    }

    fn on_leave(&mut self, cx: &mut PlayerContext<Self>, _: &Leave) -> Result {
        cx.leave("campfire");
        Ok(())
    }

    fn on_message(&mut self, cx: &mut PlayerContext<Self>, line: String) -> Result {
        let text = |tuple: Result<Tuple, TupleError>| {
            Tell(tuple.map_or_else(|it| format!("{it:?}"), |it| it.decode().unwrap()))
        };
        let failed = |why| Tell(format!("{why:?}"));
        match line.split(' ').collect::<Vec<_>>()[..] {
            ["go", to] => cx.travel(place(to)),
            ["go", to, pass] => cx.travel(place(to).with_pass(pass.to_owned())),
            ["note", note] => (self.note, self.local) = (note.into(), note.into()),
            ["show"] => cx.reply(format!("{:?} {:?} {:?}", self.note, self.local, self.logins.as_ref().map(|it| it.0))),
            ["echo", text] => cx.reply(text),
            ["wait", gate] => Gate::wait_at(gate.parse()?)?,
            ["work", gate] => {
                let gate = gate.parse()?;
                cx.spawn(move || Gate::wait_at(gate));
            }
            ["count"] => self.logins.iter_mut().for_each(|logins| logins.0 += 100),
            ["visits"] => {
                let visits = cx.scene::<Vault>().map(|vault| vault.0.0);
                cx.reply(format!("{visits:?}"));
            }
            ["join", topic] => cx.join(topic),
            ["publish", topic, text] => cx.publish(topic, text),
            ["send", to, text] => {
                let receipt = cx.send_anywhere(Name::new(to)?, text);
                cx.on_failure(receipt, failed);
            }
            ["tell", to] => {
                let receipt = cx.tell(Name::new(to)?, Tell("told".into()));
                cx.on_failure(receipt, failed);
            }
            ["where", who] => _ = cx.find_online(Name::new(who)?, |shard| Tell(format!("{shard:?}"))),
            ["out", key, value] => {
                cx.out(Key::durable(key), value);
                cx.commit(Tell("stored".into()));
            }
            ["take", key] => _ = cx.take(Key::durable(key), FOREVER, text),
            ["poll", key] => _ = cx.take(Key::durable(key), Duration::ZERO, text),
            ["read", key] => _ = cx.read(Key::durable(key), Duration::ZERO, text),
            ["next", key] => _ = cx.read_next(Key::durable(key), FOREVER, text),
            _ => bail!("unknown order {line:?}"),
        }
        Ok(())
    }

    fn on_travel_refused(&mut self, cx: &mut PlayerContext<Self>, why: TravelError) -> Result {
        cx.reply(format!("{why:?}"));
        Ok(())
    }

    fn farewell(reason: &Reason, out: &mut Farewell) {
        out.send(reason.label());
    }

    fn redirect(to: &Redirect, out: &mut Farewell) {
        out.send(format!("moved {} {} {}", to.shard, to.addresses[0], to.ticket));
    }
}

impl PlayerEvent<Tell> for Nomad {
    fn on_event(&mut self, cx: &mut PlayerContext<Self>, Tell(text): Tell) -> Result {
        cx.reply(text);
        Ok(())
    }
}

struct Camp;

impl Scene for Camp {
    type Player = Nomad;

    fn on_admit(&mut self, cx: &mut SceneContext<Self>, _: &mut Players<Nomad>, party: Party) -> Result<Admission> {
        let is_welcome = cx.map() != MapId(3) || party.pass::<String>().is_some_and(|pass| pass == "swordfish");
        Ok(if is_welcome { Admission::Admit } else { Admission::Refuse("pass?".into()) })
    }
}

struct Vault(Saved<Count>);

impl Scene for Vault {
    type Player = Nomad;

    fn saved(&mut self) -> Option<&mut dyn AnySaved> {
        Some(&mut self.0)
    }

    fn on_enter(&mut self, _: &mut SceneContext<Self>, _: &mut Players<Nomad>, _: PlayerId) -> Result {
        self.0.0 += 1;
        Ok(())
    }
}

/// Holds up the hooks and the jobs that are told to wait at it.
pub struct Gate(TcpListener);

impl Gate {
    pub fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        Self(listener)
    }

    pub fn address(&self) -> SocketAddr {
        self.0.local_addr().unwrap()
    }

    /// One that has come. It goes on when this is dropped.
    pub fn poll(&self) -> Option<TcpStream> {
        self.0.accept().ok().map(|(waiter, _)| waiter)
    }

    fn wait_at(address: SocketAddr) -> Result {
        Ok(TcpStream::connect(address)?.read_to_end(&mut Vec::new()).map(drop)?)
    }
}

/// A plain client of this game, with a line that it has put back.
pub struct Visitor(Peer, Option<String>);

impl Visitor {
    pub fn new(shard: SocketAddr, login: &str) -> Self {
        let mut visitor = Self(Peer::connect(shard), None);
        visitor.say(login);
        visitor
    }

    /// One that has entered the map at the end of `login`.
    #[track_caller]
    pub fn enter(shard: &impl Listening, login: &str) -> Self {
        let mut visitor = Self::new(shard.address(), login);
        visitor.expect(&format!("in {}", login.rsplit(' ').next().unwrap()));
        visitor
    }

    /// Sends the orders between the commas in one write.
    pub fn say(&mut self, orders: &str) -> &mut Self {
        self.0.write(&orders.split(", ").flat_map(frame).collect::<Vec<_>>());
        self
    }

    #[track_caller]
    pub fn hear(&mut self) -> String {
        self.1.take().unwrap_or_else(|| decode(&self.0.body().expect("a message")).unwrap())
    }

    /// Takes the next line if it is this one.
    pub fn hears(&mut self, line: &str) -> bool {
        self.1 = Some(self.hear()).filter(|heard| heard != line);
        self.1.is_none()
    }

    #[track_caller]
    pub fn expect(&mut self, lines: &str) -> &mut Self {
        lines.split(", ").for_each(|line| assert_eq!(self.hear(), line));
        self
    }

    /// Waits to be sent to `shard`, and gives the address and the login for there.
    #[track_caller]
    pub fn await_ticket(&mut self, shard: &str) -> (SocketAddr, String) {
        let line = self.hear();
        let rest = line.strip_prefix(&format!("moved {shard} tcp://")).unwrap_or_else(|| panic!("got {line:?}"));
        let (address, ticket) = rest.split_once(' ').unwrap();
        assert_eq!(self.0.body(), None);
        (address.parse().unwrap(), format!("ticket {ticket}"))
    }

    #[track_caller]
    pub fn follow(&mut self, shard: &str) -> &mut Self {
        let (address, login) = self.await_ticket(shard);
        *self = Self::new(address, &login);
        self
    }
}
