//! How a session ends, from either side.

use crate::site::*;
use crate::support::{PATIENCE, await_events};
use mapbound::client::{Client, Error, Options, Scheme};
use mapbound::protocol::Rest;
use mapbound_cli::messages::Reply;
use mapbound_tests::{Order, line};
use std::assert_matches;

on_every_transport!(
    a_kick_ends_the_session_with_its_reason,
    a_dropped_client_leaves_with_no_grace,
    a_plain_client_closes_in_good_order,
    a_full_shard_says_so
);

fn a_kick_ends_the_session_with_its_reason(scheme: Scheme) {
    let (site, _) = Site::lab(&[]);
    let mut ann = site.join(scheme, "ann");
    ann.send(Order::Kick("for testing".into())).unwrap();
    let Reply::Refused(farewell) = ann.recv().unwrap() else { panic!("expected a farewell") };
    let farewell = farewell.into_owned();
    let Err(Error::Ended { label, text }) = ann.recv::<Rest>() else { panic!("expected a reason") };
    assert_eq!((&*label, text), ("kicked", farewell));
    assert_matches!(ann.send(Rest(b"anyone?")), Err(Error::Ended { .. }));
    site.server.await_empty();
}

fn a_dropped_client_leaves_with_no_grace(scheme: Scheme) {
    let (site, lab) = Site::lab(&["resume.grace=10min"]);
    drop(site.join(scheme, "idle"));
    // These leave with output on its way to them.
    for number in 0..8 {
        let mut client = site.join(scheme, &format!("busy{number}"));
        client.send(Order::Pour(200, 2000)).unwrap();
        hear(&mut client);
    }
    await_events(&lab, "Player::on_leave", 9);
    site.server.await_empty();
}

fn a_plain_client_closes_in_good_order(scheme: Scheme) {
    let (site, _) = Site::lab(&[]);
    let options = Options { resume: false, ..site.options(scheme) };
    let [mut ann, mut bob] = ["ann", "bob"].map(|name| join(site.address(scheme), &options, name));
    (0..5).for_each(|number| ann.send(Order::Say(Rest(&line(number, 20_000)))).unwrap());
    ann.close().unwrap();
    (0..5).for_each(|number| assert!(hear(&mut bob) == line(number, 20_000)));
    bob.send(Order::Kick("for testing".into())).unwrap();
    assert_matches!(bob.recv().unwrap(), Reply::Refused(_));
    assert_matches!(bob.recv::<Rest>(), Err(Error::Closed));
}

fn a_full_shard_says_so(scheme: Scheme) {
    let (site, _) = Site::lab(&["limits.connections_max=1"]);
    let _ann = site.join(Scheme::Tcp, "ann");
    let mut bob = Client::connect_with(site.address(scheme), &site.options(scheme)).unwrap();
    bob.set_timeout(PATIENCE);
    assert_eq!(bob.recv::<Reply>().unwrap(), Reply::Refused(mapbound::Reason::ShardFull.to_string().into()));
    assert_matches!(bob.recv::<Rest>(), Err(Error::Ended { label, .. }) if label == "shard_full");
}
