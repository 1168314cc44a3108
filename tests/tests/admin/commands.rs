//! How the `admin` command finds its shard, what it prints, and how it fails.

use crate::support::*;
use crate::{Site, TOKEN, admin_address, finished};
use mapbound::Reason;

#[test]
fn players_are_listed_told_and_kicked() {
    let site = Site::new("");
    let shard = site.serve();
    let (mut ann, mut bob) = (shard.join(2, "Ann & Co"), shard.join(0, "Bob"));
    let list = site.admin(&shard, "players &");
    let rows: Vec<Vec<_>> = list.lines().map(|line| line.split_whitespace().collect()).collect();
    assert_eq!((rows.len(), &rows[1][1..]), (2, &["2", "127.0.0.1", "connected", "Ann", "&", "Co"][..]));
    assert_mentions(&site.admin(&shard, "players --limit 1"), &["there are more"]);
    assert_mentions(&site.admin(&shard, "players bob --json"), &[r#""name":"Bob""#]);
    assert_mentions(&site.admin(&shard, "shards"), &["this shard is alone"]);
    assert_eq!(site.admin(&shard, "announce back in five"), "announced to 2 player(s)\n");
    assert_eq!([ann.hear(), bob.hear()], [(); 2].map(|()| Heard::Notice("back in five".into())));
    site.admin(&shard, &format!("kick {} --reason rude", rows[1][0]));
    ann.expect_farewell(Reason::Kicked("rude".into()));
    site.assert_refused(&shard, "kick Zed", &["nobody called \"Zed\" is online"]);
    bob.round_trip();
}

#[test]
fn any_games_binary_finds_the_port_and_token_in_a_file_or_the_environment() {
    let (site, other) = (Site::new(""), Site::new(""));
    let shard = site.serve();
    let address = admin_address(&shard);
    let reload = |flags: &str| command(CHAT, &format!("admin {flags} reload"));
    std::fs::write(other.file(), format!("[admin]\nlisten = '{address}'\ntoken = '{TOKEN}'")).unwrap();
    assert_eq!(finished(&mut reload(&format!("--config {}", other.file())), 0).stdout(), "nothing has changed\n");
    finished(reload("").env("MAPBOUND_ADMIN", address.to_string()).env("MAPBOUND_ADMIN__TOKEN", TOKEN), 0);
    std::fs::write(other.file(), format!("{TOKEN}\r\n")).unwrap();
    finished(&mut reload(&format!("--admin http://{address}/ --token-file {}", other.file())), 0);

    let at = format!("--admin {address}");
    assert_mentions(&finished(&mut reload(&at), 1).log(), &["--token-file", "MAPBOUND_ADMIN__TOKEN"]);
    assert_mentions(&finished(reload(&at).env("MAPBOUND_ADMIN__TOKEN", "guess"), 1).log(), &["wrong"]);
    assert_mentions(&finished(&mut reload(""), 1).log(), &["--admin ADDR"]);
    finished(&mut reload(&format!("{at} --set admin.token={TOKEN}")), 2);
    finished(&mut command(CHAT, &format!("admin players {at}")), 0);
    let mistaken = finished(&mut reload(&format!("--admin {}", shard.address())), 3);
    assert_mentions(&mistaken.log(), &["no answer from an admin port"]);
}

#[test]
fn the_service_manager_hears_of_readiness_and_of_the_stop() {
    let site = Site::new("");
    let path = site.0.path().join("notify");
    let socket = std::os::unix::net::UnixDatagram::bind(&path).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    let hear = || {
        let mut buffer = [0; 64];
        let length = socket.recv(&mut buffer).unwrap();
        String::from_utf8_lossy(&buffer[..length]).trim().to_owned()
    };
    let mut shard = Process::spawn(site.command("serve").env("NOTIFY_SOCKET", &path));
    assert_eq!((hear().as_str(), shard.addresses().len()), ("READY=1", 1));
    shard.stop();
    assert_eq!(hear(), "STOPPING=1");
}
