//! What both databases promise.

use super::*;
use crate::Banned;

macro_rules! on_both {
    ($($test:ident,)*) => {
        mod sqlite {
            $(#[test]
            fn $test() {
                super::$test(&mut super::in_memory());
            })*
        }

        mod postgres {
            $(#[test]
            #[ignore = "needs PostgreSQL"]
            fn $test() {
                let world = super::World::new();
                super::$test(&mut world.shards(["a"])[0]);
            })*
        }
    };
}

on_both! {
    an_account_is_made_once_and_its_characters_are_bounded,
    a_claim_ends_the_right_to_save_and_a_stale_batch_leaves_nothing,
    a_batch_that_comes_again_lands_once,
    tuples_come_oldest_first_until_taken_replaced_or_expired,
    bans_are_replaced_lifted_and_expire,
    any_text_is_kept,
    a_large_batch_lands_whole,
}

fn in_memory() -> User {
    let database = Box::new(crate::store::sqlite::Sqlite::open(":memory:".as_ref()).unwrap());
    User::new(Storage { database, lease: None })
}

fn ban(on: &str, until_secs: Option<u64>, note: &str) -> Query {
    let (on, until) = (on.parse().unwrap(), until_secs.map(Duration::from_secs));
    Query::Bans(Some(BanChange::Add(Ban { on, until, note: note.into() })))
}

fn an_account_is_made_once_and_its_characters_are_bounded(user: &mut User) {
    let delete = |account, id| Query::DeleteCharacter(AccountId(account), CharacterId(id));
    let (queries, replies): (Vec<_>, Vec<_>) = [
        (Query::Account { key: "ann".into(), create: None }, ""),
        (register("ann"), "1=ANN"),
        (register("ann"), "1=ANN"),
        (register("bob"), "2=BOB"),
        (Query::SetPassword(AccountId(2), "hash".into()), "2=BOB hash"),
        (create(1, "Straße", 2), "1=ANN 1=Straße"),
        (create(2, "STRASSE", 2), "2=BOB hash"),
        (create(1, "Amy", 2), "1=ANN 1=Straße 2=Amy"),
        (create(1, "Zoe", 2), "1=ANN 1=Straße 2=Amy"),
        (Query::FindCharacter(name("AMY")), "2"),
        (delete(2, 2), "2=BOB hash"),
        (delete(1, 2), "1=ANN 1=Straße"),
        (Query::FindCharacter(name("Amy")), ""),
        (create(2, "Amy", 2), "2=BOB hash 3=Amy"),
    ]
    .into_iter()
    .unzip();
    assert_eq!(user.batch(Writes::default(), &queries), replies);
}

fn a_claim_ends_the_right_to_save_and_a_stale_batch_leaves_nothing(user: &mut User) {
    let scene = RecordId::Scene("hall/1".into());
    assert_eq!(user.batch(Writes::default(), &[Query::Claim(scene.clone()), Query::Claim(character(1))]), ["", ""]);
    user.batch(save(scene.clone(), 0, "new"), &[register("ann"), create(1, "Ann", 1)]);
    for record in [character(1), scene] {
        let claim = Query::Claim(record.clone());
        assert_eq!(user.ask(claim.clone()), "#1 v4294967295 new");
        assert_eq!(
            user.batch(save(record.clone(), 1, "saved"), std::slice::from_ref(&claim)),
            ["#2 v4294967295 saved"]
        );
        let late = Writes { outs: outs("mail", &["gold"]).outs, ..save(record.clone(), 1, "late") };
        let refusal = user.try_batch(late, &[register("bob")]);
        assert!(matches!(refusal, Err(StoreError::Stale(what)) if what == record.to_string()));
        let queries = [claim, look("mail", &[], 1, false), Query::Account { key: "bob".into(), create: None }];
        assert_eq!(user.batch(Writes::default(), &queries), ["#3 v4294967295 saved", "", ""]);
    }
}

fn a_batch_that_comes_again_lands_once(user: &mut User) {
    user.write(outs("mail", &["one"]));
    user.retry(outs("mail", &["one"])).unwrap();
    assert_eq!(user.batch(outs("mail", &["two"]), &[look("mail", &[], 9, false)]), ["one two"]);
}

fn tuples_come_oldest_first_until_taken_replaced_or_expired(user: &mut User) {
    user.write(outs("k", &["a", "b", "c", "d"]));
    let first = borrow(user, "k", 1);
    assert_eq!(user.ask(look("k", &first, 1, true)), "b c");
    assert_eq!(user.batch(taken("k", &first), &[look("k", &[], 9, false), look("K", &[], 9, true)]), ["b c d", ""]);
    let (plain, lifetime) = (Put::default(), Some(Duration::from_secs(5)));
    let puts = [
        ("e", plain),
        ("f", Put { replace: true, lifetime }),
        ("g", plain),
        ("h", Put { lifetime: Some(Duration::MAX), ..plain }),
    ];
    user.write(Writes { outs: puts.map(|(text, put)| out("k", text, put)).into(), ..Writes::default() });
    assert_eq!(user.ask(look("k", &[], 9, false)), "f g h");
    user.now += Duration::from_secs(5);
    assert_eq!(user.ask(look("k", &[], 9, false)), "g h");
    // A write deletes what has expired, so it stays away if the clock goes back.
    user.write(outs("other", &["x"]));
    user.now -= Duration::from_secs(5);
    assert_eq!(user.ask(look("k", &[], 9, false)), "g h");
}

fn bans_are_replaced_lifted_and_expire(user: &mut User) {
    user.batch(
        Writes::default(),
        &[register("ann"), create(1, "Ann", 1), ban("ann", None, "old"), ban("Zed", None, "")],
    );
    user.ask(ban("10.0.0.0/8", Some(1005), "net"));
    assert_eq!(
        user.ask(ban("ANN", None, "new")),
        "Zed/None//None 10.0.0.0/8/Some(1005s)/net/None ANN/None/new/Some(1)"
    );
    user.now += Duration::from_secs(5);
    assert_eq!(user.ask(Query::Bans(None)), "Zed/None//None ANN/None/new/Some(1)");
    assert_eq!(user.ask(Query::Bans(Some(BanChange::Lift(Banned::Name(name("ann")))))), "Zed/None//None");
}

fn any_text_is_kept(user: &mut User) {
    let (odd, mut rng) = ("\0'\\%😀", fastrand::Rng::with_seed(1));
    // No index takes a key that is this long and does not compress.
    let scene = RecordId::Scene(odd.chars().chain((0..20_000).map(|_| rng.alphanumeric())).collect::<String>().into());
    let longest = "\u{FDFA}".repeat(Name::CHARS_MAX);
    let writes = Writes { outs: outs(odd, &[odd, ""]).outs, ..save(scene.clone(), 0, odd) };
    let queries =
        [register(odd), create(1, &longest, 1), Query::Claim(scene), look(odd, &[], 2, false), ban("Zed", None, odd)];
    let expected = ["1=?", &format!("1=? 1={longest}"), "#1 v4294967295 ?", "? ", "Zed/None/?/None"];
    assert_eq!(user.batch(writes, &queries), expected.map(|it| it.replace('?', odd)));
}

fn a_large_batch_lands_whole(user: &mut User) {
    let (ids, text) = (1..=3000, |id| format!("{id:8000}"));
    let logins = ids.clone().flat_map(|id| [register(&id.to_string()), create(id, &id.to_string(), 1)]);
    user.batch(Writes::default(), &Vec::from_iter(logins));
    let saves = ids.clone().map(|id| (character(id), (0, state(&text(id))))).collect();
    let outs = ids.clone().map(|id| out("k", &text(id)[7000..], Put::default())).collect();
    let queries = ids.clone().map(|id| Query::Claim(character(id))).chain([look("k", &[], 9999, false)]);
    let mut replies = user.batch(Writes { saves, outs, ..Writes::default() }, &Vec::from_iter(queries));
    assert!(replies.pop().unwrap().split_whitespace().eq(ids.clone().map(|id| id.to_string())));
    assert!(replies.into_iter().eq(ids.map(|id| format!("#1 v4294967295 {}", text(id)))));
}
