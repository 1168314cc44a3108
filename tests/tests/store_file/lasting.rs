//! What one version has stored, a later one reads.

use super::everything::{Everything, everything};
use super::museum::{self, TOKEN};
use super::*;
use mapbound::{Ban, OldSave, Reason, Result, Save};
use serde::{Deserialize, Serialize};

fn enter_by_token(shard: &impl Listening) -> Peer {
    let mut peer = shard.connect();
    peer.send(Request::Token { map: 0, token: TOKEN.into() });
    peer.expect_welcome(0);
    peer
}

#[track_caller]
fn assert_shows(peer: &mut Peer, text: &str) {
    let Heard::Said(_, shown) = peer.hear() else { panic!("expected to be shown {text}") };
    assert_eq!(String::from_utf8_lossy(&shown), text);
}

pub fn bans() -> [Ban; 2] {
    let until = Some(std::time::Duration::from_secs(9_999_999_999));
    [("Mallory", None, "spam"), ("203.0.113.0/24", until, "")].map(|(on, until, note)| Ban {
        on: on.parse().unwrap(),
        until,
        note: note.into(),
    })
}

pub fn assert_holds_everything(folder: &Folder, bans: &[Ban]) {
    let shard = museum::open::<Everything>(folder, None);
    assert_eq!(shard.0.operator().bans().unwrap(), bans);
    let mut stranger = shard.connect();
    stranger.send(Request::Login { map: 0, name: "Ann".into(), password: Some("a wrong guess".into()) });
    assert_mentions(&stranger.farewell(), &["password"]);
    for (mut peer, post) in
        [(enter(&shard, "ann"), ["first", "second"]), (enter_by_token(&shard), ["third", "nothing"])]
    {
        assert_shows(&mut peer, &format!("{:?}", everything()));
        assert_shows(&mut peer, r#"["first", "second", "third"]"#);
        for text in post {
            peer.send(Request::Purse);
            assert_shows(&mut peer, text);
        }
    }
}

#[test]
fn a_store_of_format_1_is_read_whole() {
    assert_holds_everything(&Folder::with_fixture(), &[]);
}

#[test]
fn a_store_of_format_2_is_read_whole() {
    assert_holds_everything(&Folder::holding(include_bytes!("../../fixtures/store-2.db")), &bans());
}

/// It leaves its file in `target/tmp`. When the format changes, that is the next fixture; the old ones stay.
#[test]
fn a_store_written_now_is_read_whole() {
    let folder = Folder::new();
    let shard = museum::open(&folder, Some(everything));
    drop(enter_by_token(&shard));
    let mut ann = enter(&shard, "Ann");
    (0..2).for_each(|_| _ = ann.hear());
    for text in ["first", "second", "third"] {
        ann.say(text.as_bytes());
        assert_shows(&mut ann, text);
    }
    drop(ann);
    bans().into_iter().for_each(|ban| shard.0.operator().ban(ban).unwrap());
    shard.0.stop().unwrap();
    support::wait_for("the file to be closed", || (!folder.path("store.db-wal").exists()).then_some(()));
    std::fs::copy(folder.path("store.db"), concat!(env!("CARGO_TARGET_TMPDIR"), "/store.db")).unwrap();
    assert_holds_everything(&folder, &bans());
}

#[derive(Debug, Serialize, Deserialize)]
struct Copper<const VERSION: u32> {
    copper: i64,
}

impl<const VERSION: u32> Save for Copper<VERSION> {
    const VERSION: u32 = VERSION;

    fn migrate(old: OldSave) -> Result<Self> {
        anyhow::ensure!((old.version(), VERSION) == (1, 2), "there is no way from {}", old.version());
        Ok(Self { copper: 100 * old.decode::<mapbound_cli::Purse>()?.gold })
    }
}

#[test]
fn a_renamed_field_is_refused_until_the_game_migrates_it() {
    let folder = Folder::used();
    // The first has not raised its version, and the second's migration fails.
    for open in [|it| museum::open::<Copper<1>>(it, None), |it| museum::open::<Copper<3>>(it, None)] {
        let shard = open(&folder);
        knock(&shard, "Ann").expect_farewell(Reason::UnreadableSave);
    }
    for _ in 0..2 {
        let shard = museum::open::<Copper<2>>(&folder, None);
        assert_shows(&mut enter(&shard, "Ann"), "Copper { copper: 100000 }");
        shard.0.stop().unwrap();
        assert_eq!(folder.export("Ann")["version"], 2);
    }
}
