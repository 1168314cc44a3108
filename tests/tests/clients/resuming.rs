//! The client resumes by itself, behind a relay that breaks its connections.

use crate::relay::{Break, Relay};
use crate::site::*;
use crate::support::{PATIENCE, await_events, wait_for};
use mapbound::client::{Client, Error, Options, Scheme};
use mapbound::protocol::{Delivery, Encode, Lane, Rest};
use mapbound_cli::messages::Reply;
use mapbound_tests::{Order, Trap, line};
use std::assert_matches;
use std::time::Duration;

on_every_transport!(
    f21_no_leave_fires_and_no_message_is_lost_or_repeated,
    a_resume_after_the_grace_is_refused,
    closing_delivers_what_was_sent_across_a_drop
);

const SILENCE: Duration = Duration::from_secs(2);

fn options(site: &Site, scheme: Scheme) -> Options {
    Options { silence_max: SILENCE, ..site.options(scheme) }
}

fn join_by_relay(site: &Site, scheme: Scheme) -> (Client, Relay) {
    let relay = Relay::new(scheme, site.socket(scheme));
    (join(relay.address.clone(), &options(site, scheme), "ann"), relay)
}

/// Keeps calling a client that expects no message, until `holds`.
#[track_caller]
fn poll_until(client: &mut Client, what: &str, holds: impl Fn(&Client) -> bool) {
    wait_for(what, || {
        assert_eq!(client.try_recv::<Rest>().unwrap(), None);
        holds(client).then_some(())
    });
}

/// Two rows of numbered lines: Ann's echoes, and what Bob says to her whether she is connected or not.
struct Flow {
    ann: Client,
    bob: Client,
    sent: u32,
    heard: [u32; 2],
}

impl Flow {
    fn line(row: usize, number: u32) -> Vec<u8> {
        [&[row as u8], &line(number, 4 + number as usize * 37 % 2000)[..]].concat()
    }

    fn send(&mut self) {
        let lane = Delivery::RELIABLE.in_lane(Lane(self.sent as u8 % 3));
        self.ann.send(Order::Echo(Rest(&Self::line(0, self.sent))).with_delivery(lane)).unwrap();
        self.ann.send(Order::Emote(Rest(b"not counted")).with_delivery(Delivery::DROPPABLE)).unwrap();
        self.bob.send(Order::Say(Rest(&Self::line(1, self.sent)))).unwrap();
        self.sent += 1;
    }

    fn receive(&mut self) {
        while self.bob.try_recv::<Rest>().unwrap().is_some() {}
        while let Some(reply) = self.ann.try_recv().unwrap() {
            if let Reply::Said { text: Rest(text), .. } = reply {
                let next = &mut self.heard[usize::from(text[0])];
                assert!(text == Self::line(text[0].into(), *next), "expected line {next}, heard {:?}", &text[..5]);
                *next += 1;
            }
        }
    }

    /// Talks, never far ahead of what has been heard, until `holds`.
    fn run_until(&mut self, what: &str, holds: impl Fn(&Client) -> bool) {
        wait_for(what, || {
            self.heard.iter().all(|heard| self.sent < heard + 40).then(|| self.send());
            self.receive();
            holds(&self.ann).then_some(())
        });
    }
}

fn f21_no_leave_fires_and_no_message_is_lost_or_repeated(scheme: Scheme) {
    let ((site, lab), mut rng) = (Site::lab(&[]), fastrand::Rng::with_seed(scheme as u64));
    let (ann, relay) = join_by_relay(&site, scheme);
    let mut flow = Flow { ann, bob: site.join(Scheme::Tcp, "bob"), sent: 0, heard: [0; 2] };
    // A silence takes long to notice, and UDP has nothing else.
    let (noticed, rounds) = ([Break::HalfOpen, Break::Cut], if scheme.is_stream() { 10 } else { 2 });
    for round in 0..rounds {
        let resumes = flow.ann.resumes();
        relay.plan(if round == 0 { Break::Silence } else { noticed[round % 2] }, rng.usize(..30_000));
        // These fall in a handshake, between Resume and Welcome, or in the replay.
        (round % 2 == 1).then(|| relay.plan(noticed[rng.usize(..2)], rng.usize(..[150, 4000][round / 2 % 2])));
        flow.run_until("a resume", |ann| !relay.has_plans() && ann.resumes() > resumes && !ann.is_resuming());
    }
    flow.send();
    wait_for("every line", || {
        flow.receive();
        (flow.heard == [flow.sent; 2]).then_some(())
    });
    assert_eq!((lab.count("Player::on_leave"), lab.count("login ann")), (0, 1));
    assert!(site.server.stats().resumes >= rounds as u64);
    flow.ann.close().unwrap();
    await_events(&lab, "Player::on_leave ann disconnected", 1);
}

fn a_resume_after_the_grace_is_refused(scheme: Scheme) {
    let (site, lab) = Site::lab(&["resume.grace=100ms", "resume.silence=1s"]);
    let mut ann = site.join(scheme, "ann");
    await_events(&lab, "Player::on_leave ann disconnected", 1);
    assert_matches!(ann.recv::<Rest>(), Err(Error::Ended { label, .. }) if label == "not_resumed");
}

fn closing_delivers_what_was_sent_across_a_drop(scheme: Scheme) {
    let (site, lab) = Site::lab(&[]);
    let ((mut ann, relay), mut bob) = (join_by_relay(&site, scheme), site.join(Scheme::Tcp, "bob"));
    relay.plan(Break::HalfOpen, 3000);
    (0..20).for_each(|number| ann.send(Order::Say(Rest(&line(number, 500)))).unwrap());
    ann.close().unwrap();
    (0..20).for_each(|number| assert_eq!(hear(&mut bob), line(number, 500)));
    await_events(&lab, "Player::on_leave ann disconnected", 1);
    assert!(site.server.stats().resumes > 0);
}

#[test]
fn a_login_may_take_longer_than_the_silence_allowed() {
    let ((site, lab), scheme) = (Site::lab(&[]), Scheme::Tcp);
    lab.set("login ann", Trap::Sleep(SILENCE * 5 / 4));
    join(site.address(scheme), &options(&site, scheme), "ann").close().unwrap();
}

#[test]
fn the_client_gives_up_when_the_grace_has_passed() {
    let (site, _) = Site::lab(&["resume.grace=300ms"]);
    let (mut ann, relay) = join_by_relay(&site, Scheme::Ws);
    relay.block(true);
    let error = ann.recv::<Rest>().unwrap_err();
    assert_matches!(error, Error::Unreachable { grace, .. } if grace == Duration::from_millis(300));
    assert!(!ann.is_resuming() && matches!(ann.send(Rest(b"anyone?")), Err(Error::Unreachable { .. })));
}

#[test]
fn a_full_replay_buffer_refuses_messages_and_loses_none() {
    let (site, _) = Site::lab(&[]);
    let relay = Relay::new(Scheme::Tcp, site.socket(Scheme::Tcp));
    let options = Options { replay_bytes_max: 10_000, ..options(&site, Scheme::Tcp) };
    let mut ann = join(relay.address.clone(), &options, "ann");
    ann.flush().unwrap();
    relay.block(true);
    poll_until(&mut ann, "the drop", Client::is_resuming);
    let echo = |ann: &mut Client, number| ann.send(Order::Echo(Rest(&line(number, 1000))));
    ann.set_timeout(Duration::from_millis(20));
    (0..10).for_each(|number| echo(&mut ann, number).unwrap());
    assert_matches!(echo(&mut ann, 10), Err(Error::Full));
    ann.set_timeout(PATIENCE);
    relay.block(false);
    (10..100).for_each(|number| echo(&mut ann, number).unwrap());
    (0..100).for_each(|number| assert_eq!(hear(&mut ann), line(number, 1000)));
}

#[test]
fn with_resuming_off_in_the_shard_nothing_is_kept_and_a_drop_is_the_end() {
    let (site, _) = Site::lab(&["resume.enabled=false"]);
    let relay = Relay::new(Scheme::Tcp, site.socket(Scheme::Tcp));
    let options = Options { replay_bytes_max: 10_000, ..options(&site, Scheme::Tcp) };
    let mut ann = join(relay.address.clone(), &options, "ann");
    (0..30).for_each(|number| ann.send(Order::Echo(Rest(&line(number, 1000)))).unwrap());
    (0..30).for_each(|number| assert_eq!(hear(&mut ann), line(number, 1000)));
    relay.block(true);
    assert_matches!(ann.recv::<Rest>(), Err(Error::Closed));
}

#[test]
fn pings_give_the_round_trip_and_a_clock_that_runs() {
    let (site, _) = Site::lab(&[]);
    let mut ann = site.join(Scheme::Tcp, "ann");
    poll_until(&mut ann, "a pong", |ann| ann.round_trip().is_some());
    let first = ann.server_time().unwrap();
    poll_until(&mut ann, "time to pass", |ann| ann.server_time().unwrap() > first);
    let plain = join(site.address(Scheme::Tcp), &Options::plain(), "bob");
    assert_eq!((plain.round_trip(), plain.server_time()), (None, None));
}
