//! A game whose login is a menu of an account's characters. It answers in words.

use crate::demo::{Demo, PASSWORD};
use mapbound::prelude::*;
use mapbound::testing::{Client, Sim};
use mapbound::{Account, Config};
use std::sync::{Arc, Mutex};
use std::time::Duration;

#[derive(Encode, Decode)]
pub enum Command {
    #[message(op = 1)]
    Guest(String),
    #[message(op = 2)]
    Token(String),
    #[message(op = 3)]
    Register(String, String),
    #[message(op = 4)]
    SignIn(String, String),
    #[message(op = 5)]
    Create(String),
    #[message(op = 6)]
    Delete(String),
    #[message(op = 7)]
    SetPassword(String),
    /// It creates the character if need be.
    #[message(op = 8)]
    Play(String),
    #[message(op = 9)]
    PlayExisting(String),
    /// Enters with a character, and leaves out its state.
    #[message(op = 10)]
    PlayUnsaved(String),
    /// In play.
    #[message(op = 11)]
    LevelUp,
    /// In play: its last leave hook will start a job.
    #[message(op = 12)]
    PlanJob,
}

#[derive(serde::Serialize, serde::Deserialize)]
pub struct Level(pub u32);

impl Save for Level {}

/// How many enters and leaves there have been.
type Visits = Arc<Mutex<(usize, usize)>>;

struct Avatar {
    level: Option<Saved<Level>>,
    parting_job: bool,
    visits: Visits,
}

impl Player for Avatar {
    type Message<'a> = Command;

    fn saved(&mut self) -> Option<&mut dyn AnySaved> {
        Some(self.level.as_mut()?)
    }

    fn on_enter(&mut self, cx: &mut PlayerContext<Self>) -> Result {
        self.visits.lock().unwrap().0 += 1;
        cx.reply(self.level.as_ref().map_or("guest".into(), |level| format!("level {}", level.0)));
        Ok(())
    }

    fn on_message(&mut self, cx: &mut PlayerContext<Self>, command: Command) -> Result {
        match (command, &mut self.level) {
            (Command::LevelUp, Some(level)) => level.0 += 1,
            (command, _) => self.parting_job = matches!(command, Command::PlanJob),
        }
        cx.reply("done");
        Ok(())
    }

    fn on_leave(&mut self, cx: &mut PlayerContext<Self>, _: &Leave) -> Result {
        self.visits.lock().unwrap().1 += 1;
        if self.parting_job {
            cx.spawn(|| Ok(()));
        }
        Ok(())
    }

    fn farewell(reason: &Reason, out: &mut Farewell) {
        out.send(reason.to_string());
    }

    fn queued(place: usize, out: &mut Farewell) {
        out.send(format!("place {place}"));
    }
}

struct Hall;

impl Scene for Hall {
    type Player = Avatar;
}

fn enter(level: Option<Saved<Level>>, visits: Visits) -> Result<Step<Avatar>> {
    Ok(Step::enter(0, Avatar { level, parting_job: false, visits }))
}

fn log_in(login: &mut LoginContext, visits: Visits) -> Result<Step<Avatar>> {
    Ok(match login.message()? {
        Command::Guest(name) => Step::guest(&Name::new(&name)?, |_| enter(None, visits)),
        Command::Token(token) => Step::token(&token, |login, account, _| menu(login, account, visits)),
        Command::Register(name, password) => {
            Step::password_or_register(&Name::new(&name)?, &password, |login, account| menu(login, account, visits))
        }
        Command::SignIn(name, password) => {
            Step::password(&Name::new(&name)?, &password, |login, account| menu(login, account, visits))
        }
        _ => Step::refuse("log in first"),
    })
}

/// Sends the characters' names, and waits for a command.
fn menu(login: &mut LoginContext, account: Account, visits: Visits) -> Result<Step<Avatar>> {
    login.send(account.characters().iter().map(|it| it.1.as_str()).collect::<Vec<_>>().join(" "));
    login.extend_deadline(Duration::from_secs(600));
    Ok(Step::next(move |login| choose(login.message()?, &account, visits)))
}

fn choose(command: Command, account: &Account, visits: Visits) -> Result<Step<Avatar>> {
    Ok(match command {
        Command::Create(name) => {
            Step::create_character(account, &Name::new(&name)?, Level(0), |login, account, made| {
                made.err().into_iter().for_each(|why| login.send(why.to_string()));
                menu(login, account, visits)
            })
        }
        Command::Delete(name) => Step::delete_character(account, &Name::new(&name)?, |cx, it| menu(cx, it, visits)),
        Command::SetPassword(password) => Step::set_password(account, &password, |cx, it| menu(cx, it, visits)),
        Command::Play(name) => {
            Step::play_or_create(account, &Name::new(&name)?, Level(0), |_, it| enter(Some(it), visits))
        }
        Command::PlayExisting(name) => Step::play(account, &Name::new(&name)?, |_, it| enter(Some(it), visits)),
        Command::PlayUnsaved(name) => Step::play(account, &Name::new(&name)?, |_, _: Saved<Level>| enter(None, visits)),
        _ => Step::refuse("that is not on the menu"),
    })
}

pub struct Lobby {
    pub sim: Sim,
    visits: Visits,
}

impl Lobby {
    pub fn new(settings: &str, seed: u64) -> Self {
        let visits = Visits::default();
        let shared = visits.clone();
        let game = Game::new(move |login| log_in(login, shared.clone())).with_store().map(0, || Hall);
        Self { sim: Sim::with_config(game, &Config::parse(settings).unwrap(), seed).unwrap(), visits }
    }

    pub fn visits(&self) -> (usize, usize) {
        *self.visits.lock().unwrap()
    }

    /// A client at the menu of an account, which is registered if need be.
    #[track_caller]
    pub fn sign_in(&mut self, name: &str) -> Client {
        let client = self.sim.knock(Command::Register(name.into(), PASSWORD.into()));
        self.hear(client);
        assert_eq!(self.sim.close_reason(client), None);
        client
    }

    /// A client of `account` that has entered as `character`, and what it heard.
    #[track_caller]
    pub fn play(&mut self, account: &str, character: &str) -> (Client, String) {
        let client = self.sign_in(account);
        (client, self.ask(client, Command::Play(character.into())))
    }

    /// What a new client hears first.
    #[track_caller]
    pub fn try_first(&mut self, command: Command) -> String {
        let client = self.sim.knock(command);
        self.hear(client)
    }

    #[track_caller]
    pub fn hear(&mut self, client: Client) -> String {
        self.sim.recv(client)
    }

    #[track_caller]
    pub fn ask(&mut self, client: Client, command: Command) -> String {
        self.sim.send(client, command);
        self.hear(client)
    }
}
