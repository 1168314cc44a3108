//! Players dig for gold and trade it, and no crash, panic or quick second login copies or loses a traded coin.
//!
//! `cargo run --example trade -- serve` keeps the accounts and their gold in `mapbound.db`.

use mapbound::prelude::*;
use serde::{Deserialize, Serialize};
use std::process::ExitCode;

#[derive(Encode, Decode)]
enum Request {
    #[message(op = 2)]
    Dig,
    #[message(op = 3)]
    Give { to: String, amount: u64 },
}

#[derive(Debug, PartialEq, Encode, Decode)]
enum Reply {
    #[message(op = 100)]
    Refused(String),
    #[message(op = 101)]
    Gold(u64),
}

#[derive(Serialize, Deserialize)]
struct Purse {
    gold: u64,
}

impl Save for Purse {}

struct Trader {
    purse: Saved<Purse>,
}

/// A client's first message is a name and a password, which register on first use.
fn login(cx: &mut LoginContext) -> Result<Step<Trader>> {
    let (name, password): (String, String) = cx.message()?;
    let name = Name::new(&name)?;
    Ok(Step::password_or_register(&name.clone(), &password, move |_, account| {
        Ok(Step::play_or_create(&account, &name, Purse { gold: 100 }, |_, purse| Ok(Step::enter(0, Trader { purse }))))
    }))
}

impl Player for Trader {
    type Message<'a> = Request;

    fn saved(&mut self) -> Option<&mut dyn AnySaved> {
        Some(&mut self.purse)
    }

    fn on_login(&mut self, cx: &mut PlayerContext<Self>) -> Result {
        cx.reply(Reply::Gold(self.purse.gold));
        Ok(())
    }

    fn on_message(&mut self, cx: &mut PlayerContext<Self>, request: Request) -> Result {
        match request {
            // One coin is not worth a commit. It is saved within 30 s, or on leaving.
            Request::Dig => {
                self.purse.gold += 1;
                cx.reply(Reply::Gold(self.purse.gold));
            }
            Request::Give { to, amount } => self.give(cx, &to, amount).unwrap_or_else(|why| {
                cx.reply(Reply::Refused(why.into()));
            }),
        }
        Ok(())
    }

    fn farewell(reason: &Reason, out: &mut Farewell) {
        out.send(Reply::Refused(reason.to_string()));
    }
}

impl Trader {
    /// One hook changes both purses, so they reach the disk together.
    fn give(&mut self, cx: &mut PlayerContext<Self>, to: &str, amount: u64) -> Result<(), &'static str> {
        let left = self.purse.gold.checked_sub(amount).filter(|_| amount > 0).ok_or("give from 1 to all your gold")?;
        let other = Name::new(to).ok().and_then(|to| cx.find(&to)).and_then(|id| cx.others().get_mut(id));
        other.ok_or("no other such player is here")?.purse.gold += amount;
        self.purse.gold = left;
        let on_disk = cx.commit(Given);
        cx.hold_input_until(on_disk);
        Ok(())
    }
}

struct Given;

impl PlayerEvent<Given> for Trader {
    fn on_event(&mut self, cx: &mut PlayerContext<Self>, _: Given) -> Result {
        cx.reply(Reply::Gold(self.purse.gold));
        Ok(())
    }
}

struct Market;

impl Scene for Market {
    type Player = Trader;
}

fn game() -> Game<Trader> {
    Game::new(login).with_store().map(0, || Market)
}

fn main() -> ExitCode {
    game().main()
}

#[cfg(test)]
mod tests {
    use super::*;
    use mapbound::Config;
    use mapbound::testing::{Client, Sim};
    use std::assert_matches;

    #[track_caller]
    fn log_in(sim: &mut Sim, name: &str, gold: u64) -> Client {
        let client = sim.connect();
        sim.send(client, (name, "password"));
        assert_eq!(sim.recv::<Reply>(client), Reply::Gold(gold));
        client
    }

    #[test]
    fn a_confirmed_gift_survives_a_crash() {
        let mut sim = Sim::new(game(), 1);
        let [ann, _] = ["ann", "bob"].map(|name| log_in(&mut sim, name, 100));
        sim.send(ann, Request::Dig);
        sim.send(ann, Request::Give { to: "bob".into(), amount: 30 });
        assert_eq!([sim.recv::<Reply>(ann), sim.recv(ann)], [Reply::Gold(101), Reply::Gold(71)]);
        let mut sim = Sim::with_disk(game(), &Config::default(), 2, &sim.crash()).unwrap();
        log_in(&mut sim, "ann", 71);
        log_in(&mut sim, "bob", 130);
    }

    #[test]
    fn a_bad_gift_is_refused_and_changes_nothing() {
        let mut sim = Sim::new(game(), 1);
        let [ann, _] = ["ann", "bob"].map(|name| log_in(&mut sim, name, 100));
        for (to, amount) in [("ann", 1), ("eve", 1), ("", 1), ("bob", 0), ("bob", 101), ("bob", u64::MAX)] {
            sim.send(ann, Request::Give { to: to.into(), amount });
            assert_matches!(sim.recv(ann), Reply::Refused(_), "{amount} to {to}");
        }
        sim.stop().unwrap();
        assert_eq!(sim.stats().store.saves, 0);
    }
}
