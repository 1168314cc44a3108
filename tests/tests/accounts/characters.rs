//! An account with several characters.

use crate::demo::*;
use crate::lobby::{Command::*, Level, Lobby};
use mapbound::CreateError;
use mapbound::prelude::*;
use mapbound::testing::Sim;

const NO_SUCH_CHARACTER: &str = "the account has no such character";

#[test]
fn each_character_has_its_own_state_and_an_account_plays_one_at_a_time() {
    let mut lobby = Lobby::new("", 0);
    let (mage, _) = lobby.play("ann", "Mage");
    lobby.ask(mage, LevelUp);
    let second = lobby.sign_in("ann");
    assert_eq!(lobby.ask(second, Create("Bard".into())), "Mage Bard");
    assert_eq!(lobby.ask(mage, LevelUp), "done", "the menu alone disturbs nobody");
    assert_eq!(lobby.ask(second, PlayExisting("bard".into())), "level 0");
    assert_eq!(lobby.hear(mage), Reason::TakenOver.to_string());
    assert_eq!(lobby.play("ann", "MAGE").1, "level 2");
    assert_eq!((lobby.sim.stats().players, lobby.visits()), (1, (3, 2)));
}

#[test]
fn a_character_needs_a_free_name_and_room_in_its_account() {
    let mut lobby = Lobby::new("store.characters_per_account_max = 2", 0);
    let ((bob, _), ann) = (lobby.play("bob", "Rogue"), lobby.sign_in("ann"));
    lobby.ask(ann, Create("Mage".into()));
    for name in ["ROGUE", "mage"] {
        assert_eq!([lobby.ask(ann, Create(name.into())), lobby.hear(ann)], ["that name is taken", "Mage"]);
    }
    assert_eq!(lobby.play("ann", "Rogue").1, CreateError::NameTaken.to_string());
    assert_eq!(lobby.ask(ann, Create("Bard".into())), "Mage Bard");
    assert_eq!(lobby.play("ann", "Monk").1, CreateError::TooMany.to_string());
    assert_eq!(lobby.ask(ann, Delete("Mage".into())), "Bard");
    assert_eq!(lobby.ask(ann, Create("Monk".into())), "Bard Monk");
    assert_eq!(lobby.ask(bob, LevelUp), "done");
}

#[test]
fn racing_creations_pass_neither_the_limit_nor_each_other() {
    for seed in 0..30 {
        let mut lobby = Lobby::new("store.characters_per_account_max = 2", seed);
        let wanted = [("ann", "a"), ("ann", "b"), ("ann", "c"), ("bob", "x"), ("cat", "X")];
        let clients = wanted.map(|(account, _)| lobby.sign_in(account));
        clients.iter().zip(wanted).for_each(|(&client, (_, name))| lobby.sim.send(client, Create(name.into())));
        let heard = clients.map(|client| lobby.hear(client));
        let count = |error: CreateError| heard.iter().filter(|it| **it == error.to_string()).count();
        assert_eq!([CreateError::TooMany, CreateError::NameTaken].map(count), [1, 1], "{heard:?}");
    }
}

#[test]
fn another_accounts_character_can_be_neither_played_nor_deleted() {
    let mut lobby = Lobby::new("", 0);
    let (bob, _) = lobby.play("bob", "Rogue");
    for command in [PlayExisting, Delete] {
        let ann = lobby.sign_in("ann");
        assert_eq!(lobby.ask(ann, command("Rogue".into())), NO_SUCH_CHARACTER);
    }
    assert_eq!(lobby.ask(bob, LevelUp), "done");
}

#[test]
fn deleting_a_character_in_play_ends_its_session_and_frees_its_name_for_a_new_one() {
    for seed in 0..30 {
        let mut lobby = Lobby::new("", seed);
        lobby.sim.slow_store(seed as u32 * 20 * MS);
        let (mage, _) = lobby.play("ann", "Mage");
        lobby.ask(mage, LevelUp);
        let [deleter, late] = [(); 2].map(|()| lobby.sign_in("ann"));
        assert_eq!(lobby.ask(deleter, Delete("mage".into())), "");
        assert_eq!(lobby.hear(mage), Reason::TakenOver.to_string());
        assert!(lobby.sim.disk().character::<Level>("Mage").is_none());
        let (heir, heard) = lobby.play("bob", "Mage");
        assert_eq!(heard, "level 0");
        lobby.sim.leave(heir);
        assert_eq!(lobby.ask(late, PlayExisting("Mage".into())), NO_SUCH_CHARACTER, "its menu was out of date");
        lobby.sim.stop().unwrap();
    }
}

#[test]
fn a_character_is_not_created_under_the_name_of_a_guest() {
    let mut lobby = Lobby::new("", 0);
    assert_eq!(lobby.try_first(Guest("Mage".into())), "guest");
    assert_eq!(lobby.play("ann", "mage").1, Reason::AlreadyOnline.to_string());
    assert!(lobby.sim.disk().character::<Level>("Mage").is_none());
}

#[test]
fn a_new_password_replaces_the_old_one() {
    let mut lobby = Lobby::new("", 0);
    let ann = lobby.sign_in("ann");
    lobby.ask(ann, Create("Mage".into()));
    assert_eq!(lobby.ask(ann, SetPassword("new".into())), "Mage");
    assert!(lobby.ask(ann, SetPassword(String::new())).contains("1 to 1024 bytes"));
    assert_eq!(lobby.try_first(SignIn("ann".into(), PASSWORD.into())), Reason::WrongPassword.to_string());
    assert_eq!(lobby.try_first(SignIn("ann".into(), "new".into())), "Mage");
}

#[test]
fn an_unknown_name_is_answered_as_a_wrong_password_is_and_registers_nothing() {
    let mut lobby = Lobby::new("passwords.failures_per_account_max = 2", 0);
    lobby.sign_in("ann");
    let [known, unknown] =
        ["ann", "bob"].map(|name| [(); 3].map(|()| lobby.try_first(SignIn(name.into(), "x".into()))));
    assert_eq!(known, [Reason::WrongPassword, Reason::WrongPassword, Reason::TooManyAttempts].map(|it| it.to_string()));
    assert_eq!(known, unknown);
    lobby.sign_in("bob");
}

#[test]
fn a_login_that_drops_the_state_it_loaded_fails_rather_than_lose_progress() {
    let mut lobby = Lobby::new("", 0);
    let ann = lobby.sign_in("ann");
    lobby.ask(ann, Create("Mage".into()));
    assert_eq!(lobby.ask(ann, PlayUnsaved("Mage".into())), Reason::LoginFailed.to_string());
    assert!(lobby.sim.last_error().unwrap().contains("would never be saved"));
    assert_eq!(lobby.play("ann", "Mage").1, "level 0");
}

#[test]
fn a_guest_needs_no_store() {
    let guest = |_: &mut LoginContext| Ok(Step::guest(&Name::new("ann")?, |_| Ok(Step::refuse("the name is yours"))));
    let mut sim = Sim::new(Game::<mapbound_cli::Hero>::new(guest), 0);
    assert_eq!(sim.try_join("hello"), Err(Reason::Refused("the name is yours".into())));
}

#[test]
fn a_password_in_a_game_with_no_store_fails_and_names_the_remedy() {
    let game = Game::<mapbound_cli::Hero>::new(|_| Ok(Step::password(&Name::new("ann")?, "x", |_, _| bail!("no"))));
    let mut sim = Sim::new(game, 0);
    assert_eq!(sim.try_join("hello"), Err(Reason::LoginFailed));
    assert!(sim.last_error().unwrap().contains("Game::with_store"));
}
