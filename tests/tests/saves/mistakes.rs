//! A game that forgets a piece is told which.

use crate::support::*;
use mapbound::prelude::*;

/// It lacks `saved`.
pub struct Forgetful;

impl Player for Forgetful {
    type Message<'a> = String;

    fn on_message(&mut self, cx: &mut PlayerContext<Self>, call: String) -> Result {
        match &*call {
            "commit" => _ = cx.commit(()),
            "out" => _ = cx.out(Key::durable("key"), 1),
            _ => _ = cx.take(Key::durable("key"), FOREVER, drop),
        }
        Ok(())
    }
}

impl PlayerEvent<()> for Forgetful {
    fn on_event(&mut self, _: &mut PlayerContext<Self>, (): ()) -> Result {
        Ok(())
    }
}

struct Room;

impl Scene for Room {
    type Player = Forgetful;
}

fn error_of_login(with_store: bool) -> String {
    let game = Game::new(|_| {
        let name = Name::new("p0")?;
        Ok(Step::password_or_register(&name.clone(), "password", move |_, account| {
            Ok(Step::play_or_create(&account, &name, Bag::default(), |_, _| Ok(Step::enter(0, Forgetful))))
        }))
    });
    let mut sim = Sim::new(if with_store { game.with_store() } else { game }.map(0, || Room), 1);
    let client = sim.knock("p0", 0);
    sim.run_for(SECOND);
    assert_eq!(sim.close_reason(client), Some(Reason::LoginFailed));
    sim.last_error().unwrap().into()
}

#[test]
fn a_login_names_the_missing_store_or_saved_method() {
    assert!(error_of_login(false).contains("`Game::with_store`"));
    assert!(error_of_login(true).contains("`Player::saved`"));
}

#[test]
fn a_stored_scene_without_saved_stops_the_start() {
    let room = Blueprint::saved("room", |_, _: Saved<Bag>| Ok(Room)).maps([0]);
    let error = Sim::with_config(Game::new(|_| unreachable!()).blueprint(room), &Config::default(), 1).err().unwrap();
    assert!(format!("{error:#}").contains("`Scene::saved`"), "{error:#}");
}

#[test]
fn a_commit_or_a_durable_key_names_the_missing_store() {
    for call in ["commit", "out", "take"] {
        let panic = std::panic::catch_unwind(|| {
            let mut sim = Sim::new(Game::new(|_| Ok(Step::enter(0, Forgetful))).map(0, || Room), 1);
            let client = sim.knock("p0", 0);
            sim.send(client, call);
            sim.run_for(SECOND);
        });
        assert!(panic.unwrap_err().downcast::<String>().unwrap().contains("`Game::with_store`"), "{call}");
    }
}

#[test]
fn saved_state_that_is_moved_to_another_is_not_doubled() {
    let mut sim = start(NO_AUTOSAVE);
    let [a, b] = sim.crowd();
    sim.allow_panics();
    sim.act(a, [Act::Surrender("p1".into())]);
    sim.quit(b);
    assert_eq!([sim.stored("p0"), sim.stored("p1")], [[0, 1, 2], [10, 11, 12]]);
}

#[test]
fn an_unreadable_scene_stops_the_start_or_refuses_travellers_and_is_untouched() {
    #[derive(Default, serde::Serialize, serde::Deserialize)]
    struct Other {
        items: bool,
    }
    impl Save for Other {}
    struct Vault(Saved<Other>);
    impl Scene for Vault {
        type Player = Forgetful;

        fn saved(&mut self) -> Option<&mut dyn AnySaved> {
            Some(&mut self.0)
        }
    }

    let mut sim = start("");
    let [a] = sim.crowd();
    sim.act(a, [Act::Drop, travel(3), Act::Drop]);
    sim.run_for(SECOND);
    sim.stop().unwrap();
    let (disk, config) = (sim.disk(), Config::default());
    let game = |name, maps: &[u32]| {
        let vaults = Blueprint::saved(name, |_, saved| Ok(Vault(saved))).maps(maps.iter().copied());
        Game::new(|_| Ok(Step::enter(square::place(3), Forgetful))).blueprint(vaults)
    };
    let error = Sim::with_disk(game("town", &[0]), &config, 1, &disk).err().unwrap();
    assert!(format!("{error:#}").contains("map 0 (town): its save cannot be read"), "{error:#}");

    let mut sim = Sim::with_disk(game("cave", &[]), &config, 1, &disk).unwrap();
    let client = sim.knock("p0", 3);
    sim.run_for(SECOND);
    assert_eq!(sim.close_reason(client), Some(Reason::MapClosed));
    assert!(sim.last_error().unwrap().contains("its save cannot be read"));
    sim.stop().unwrap();
    assert_eq!([sim.ground("town/0"), sim.ground("cave:3")], [[2], [1]]);
}
