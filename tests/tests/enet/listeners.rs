//! Where the shard listens for ENet, and what an open port costs.

use crate::prelude::*;
use mapbound::Config;
use std::net::UdpSocket;

#[test]
fn enet_flags_open_each_address_that_they_name_and_no_other_listener() {
    let shard = Process::spawn(&mut command(DEMO, "serve --enet 127.0.0.1:0 --enet [::1]:0 --enet 127.0.0.1:0"));
    let ports = shard.ports();
    assert_eq!(ports.iter().map(|port| port.is_ipv6()).collect::<Vec<_>>(), [false, true, false]);
    assert_eq!(shard.addresses(), []);
    let join = |port| Client::connect(port, Settings::default(), clear()).enter(0, &format!("{port}"));
    let mut players: Vec<_> = ports.into_iter().map(join).collect();
    players[1].say(&line(0, 20_000));
    players.iter_mut().for_each(|player| player.expect_lines(1, 20_000));
}

#[cfg(target_os = "linux")]
#[test]
fn a_port_that_is_bound_to_all_addresses_answers_from_the_one_that_was_dialled() {
    for (bound, dialled) in [("0.0.0.0", "127.0.0.2"), ("[::]", "::1")] {
        let (server, _) = lab(&[&format!("enet.listen={bound}:0")]);
        let address = std::net::SocketAddr::new(dialled.parse().unwrap(), server.ports()[0].port());
        let mut ann = Client::connect(address, Settings::default(), clear()).enter(0, "ann");
        // These go in runs, which have a second control message.
        ann.send(Order::Pour(3, 10_000));
        ann.expect_lines(3, 10_000);
        assert_eq!(server.stats().enet.datagrams_unsent, 0);
    }
}

#[test]
fn a_port_that_is_taken_stops_the_start_and_is_named() {
    let taken = UdpSocket::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap();
    let mut shard = Process::spawn(&mut command(DEMO, &format!("serve --enet {address}")));
    assert_eq!(shard.wait(), 1);
    assert_mentions(&shard.log(), &[&format!("cannot listen for ENet on {address}")]);
}

#[test]
fn a_bad_setting_is_refused_with_its_key_and_what_was_expected() {
    for (setting, key, hint) in [
        ("mtu = 575", "enet.mtu", "from 576 to 4096"),
        ("mtu = 4097", "enet.mtu", "from 576 to 4096"),
        ("mtu = 70000", "enet.mtu", "from 576 to 4096"),
        ("timeout = 15", "enet.timeout", "with its unit"),
        ("timeout = '0s'", "enet.timeout", "from 1 ms"),
        ("listen = '127.0.0.1'", "enet.listen", "not an address"),
        ("channels = 2", "enet.channels", "mtu"),
    ] {
        let error = Config::parse(&format!("[enet]\n{setting}")).unwrap_err();
        assert_mentions(&error.to_string(), &[key, hint]);
    }
}

#[test]
fn no_datagram_is_longer_than_the_mtu_of_either_end() {
    for (ours, theirs) in [(600, 1392), (1392, 700), (4096, 4096)] {
        let (server, _) = lab(&[&format!("enet.mtu={ours}")]);
        let (sizes, seen) = std::sync::mpsc::channel();
        let path = move |now, _, datagram: &[u8]| sizes.send(datagram.len()).map_or(vec![], |()| vec![now]);
        let mut ann = server.dial_with(Settings { mtu: theirs, ..Settings::default() }, Box::new(path)).enter(0, "ann");
        ann.say(&line(0, 30_000));
        ann.expect_lines(1, 30_000);
        assert_eq!(seen.try_iter().max(), Some(ours.min(theirs).into()));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn an_idle_shard_stops_waking_before_its_first_client_and_after_its_last() {
    let shard = serve(LAB, "--enet 127.0.0.1:0");
    let await_rest = || {
        wait_for("half a second with no wake-up and no spin", || {
            let before = (shard.switches(), shard.cpu());
            std::thread::sleep(Duration::from_millis(500));
            (before == (shard.switches(), shard.cpu())).then_some(())
        });
    };
    await_rest();
    let mut ann = shard.dial().enter(0, "ann");
    ann.round_trip();
    ann.disconnect();
    assert_eq!(ann.hear(), Heard::End);
    await_rest();
    shard.dial().enter(0, "ann");
}
