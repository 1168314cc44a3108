//! A client that is short of bandwidth, in a town of 1,000 who all move.

use crate::support::*;
use mapbound::protocol::frame;
use socket2::{Domain, Socket, Type};
use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

/// 256 kbit/s.
const RATE: usize = 32_000;
const TOWN: u32 = 1000;

/// Fills map 0 with people around zero, who move in every tick until the flag is cleared. If they have banners,
/// those change in every tick too.
fn found_town(script: &Script<3>, people: u32, banner_bytes: usize) -> Arc<AtomicBool> {
    let (busy, mut homes) = (Arc::new(AtomicBool::new(true)), Vec::new());
    let flag = busy.clone();
    script.repeat(0, move |entities, cx| {
        for index in homes.len() as u32..people {
            // The furthest get the lowest numbers, so that the order of numbers does nobody a favour.
            let (far, (sin, cos)) =
                (90.0 * (1.0 - index as f32 / people as f32).sqrt(), (index as f32 * 2.4).sin_cos());
            let home = [far * sin, far * cos, 0.0];
            homes.push((entities.spawn(home, Body::named(1000 + index)), home));
        }
        for &(id, [x, y, _]) in &homes {
            entities.move_to(id, [x, y, (cx.tick() % 32) as f32 / 16.0]);
            if banner_bytes > 0 {
                entities.get_mut(id).unwrap().banner = Banner { colour: cx.tick() as u8, bytes: banner_bytes };
            }
        }
        busy.load(Ordering::Relaxed)
    });
    flag
}

/// Of those that came into view in one go, nobody came before one who was much nearer.
fn assert_nearest_came_first(records: &[Record]) {
    let spawns: Vec<_> = records.iter().filter(|it| matches!(it.news, News::Spawn(_))).map(|it| it.distance).collect();
    assert!(spawns.len() > TOWN as usize && spawns.is_sorted_by(|a, b| *a <= b + 1.0), "{spawns:?}");
}

/// Checks that all were updated from `since` on, and those near much more often than those far.
fn assert_near_update_most(records: &[Record], since: u32) {
    let mut updates = BTreeMap::new();
    for record in records.iter().filter(|record| record.tick >= since && record.news == News::Move) {
        updates.entry(record.id).or_insert((record.distance, 0.0)).1 += 1.0;
    }
    assert!(updates.len() >= TOWN as usize, "only {} were updated", updates.len());
    let [near, middle, far] = [0.0..20.0, 35.0..55.0, 75.0..RADIUS].map(|ring| {
        let counts: Vec<f32> = updates.values().filter(|it| ring.contains(&it.0)).map(|it| it.1).collect();
        counts.iter().sum::<f32>() / counts.len() as f32
    });
    println!("updates each: {near} near, {middle} in the middle, {far} far");
    assert!(near >= middle && middle > far && near > 1.5 * far);
}

/// Has the client pace about and chat, and tells the most ticks that it waited for an echo or its own position.
fn longest_wait(world: &mut World<3>, client: Client, ticks: u32) -> u32 {
    let (said, mut longest) = (world.eye(client).said.len() as u32, 0);
    for input in 1..=ticks {
        world.sim.send(client, Request::Walk { to: [(input % 2) as f32 / 4.0, 0.0, 0.0], input });
        world.sim.send(client, Request::Say(input));
        world.run(1);
        let eye = world.eye(client);
        longest = longest.max(input - eye.mirror.last_input().min(eye.said.len() as u32 - said));
    }
    longest
}

/// A client with a rate, who has not yet seen the town.
fn visit(
    lane: Lane,
    from: Hero,
    rate: usize,
    (people, banner_bytes): (u32, usize),
) -> (World<3>, Client, Arc<AtomicBool>) {
    let mut world = World::<3>::new("", lane, 0);
    let (busy, client) = (found_town(&world.script, people, banner_bytes), world.knock(from));
    world.sim.send(client, Request::Rate(rate as u32));
    world.run(4);
    (world, client, busy)
}

const OUTSKIRTS: Hero = Hero { name: 1, map: 0, at: [500.0, 0.0, 0.0] };

#[test]
fn f14_a_client_on_a_rate_gets_near_things_first_and_its_chat_on_time() {
    for lane in [Lane(0), Lane(1)] {
        let (mut world, ann, busy) = visit(lane, OUTSKIRTS, RATE, (TOWN, 0));
        let (wait, bytes) = (longest_wait(&mut world, ann, 50), world.sim.stats().bytes_out);
        assert!(wait <= 2, "it waited {wait} ticks");
        assert!((RATE * 4..RATE * 52 / 10).contains(&(bytes as usize)), "it was sent {bytes} bytes in 5 s");
        let records = &world.eye(ann).audit.records;
        assert_nearest_came_first(records);
        assert_near_update_most(records, 30);
        busy.store(false, Ordering::Relaxed);
        world.run(10);
        world.assert_true();
    }
}

#[test]
fn f14_a_client_that_travels_to_the_town_is_not_sent_it_all_at_once() {
    let (mut world, ann, _) = visit(Lane(0), Hero { name: 1, map: 1, at: [0.0; 3] }, RATE / 4, (TOWN, 0));
    world.sim.send(ann, Request::Travel(0));
    let wait = longest_wait(&mut world, ann, 20);
    assert!(wait <= 4 && world.eye(ann).sees(1000 + TOWN - 1), "it waited {wait} ticks");
}

#[test]
fn f14_a_client_that_logs_in_to_the_town_is_not_sent_it_all_at_once() {
    let mut world = World::<3>::new("throttle.session_bytes_per_sec = 8000", Lane(0), 0);
    found_town(&world.script, TOWN, 0);
    let ann = world.knock(Hero { name: 1, map: 0, at: [0.0; 3] });
    let wait = longest_wait(&mut world, ann, 20);
    assert!(wait <= 4 && world.eye(ann).sees(1000 + TOWN - 1), "it waited {wait} ticks");
}

#[test]
fn f14_large_fields_keep_to_the_rate_too() {
    let (mut world, ann, busy) = visit(Lane(0), OUTSKIRTS, RATE, (60, 500));
    let wait = longest_wait(&mut world, ann, 60);
    assert!(wait <= 2, "it waited {wait} ticks");
    busy.store(false, Ordering::Relaxed);
    world.run(25);
    world.assert_true();
}

#[test]
fn f14_on_a_trickle_a_clients_own_moves_do_not_starve_the_others() {
    let (mut world, ann, _) = visit(Lane(0), OUTSKIRTS, 600, (5, 0));
    longest_wait(&mut world, ann, 100);
    let mirror = &world.eye(ann).mirror;
    let ages: Vec<_> = mirror.entities().iter().map(|entity| mirror.tick() - entity.tick()).collect();
    assert!(ages.len() == 6 && ages.iter().all(|&age| age < 40), "{ages:?}");
}

/// A real socket that is read at `RATE`.
struct SlowLink {
    stream: TcpStream,
    script: Script<3>,
    unread: Vec<u8>,
    eye: Eye,
    started: Instant,
    read: usize,
}

impl SlowLink {
    fn send(&mut self, message: impl Encode) {
        let mut bytes = Vec::new();
        frame::write(&mut bytes, message).unwrap();
        self.stream.write_all(&bytes).unwrap();
    }

    /// Tells how many bytes it took.
    fn read_until(&mut self, done: impl Fn(&Self) -> bool) -> usize {
        let (before, mut buffer) = (self.read, [0; 512]);
        while !done(self) {
            assert!(self.read < 30 * RATE, "it never came");
            std::thread::sleep(
                Duration::from_secs_f64(self.read as f64 / RATE as f64).saturating_sub(self.started.elapsed()),
            );
            let count = self.stream.read(&mut buffer).unwrap();
            assert!(count > 0, "the client was closed");
            self.read += count;
            self.unread.extend_from_slice(&buffer[..count]);
            let journals = self.script.journals();
            while let Some((message, rest)) = frame::split(&self.unread, usize::MAX).unwrap() {
                self.eye.receive(message, &journals);
                self.eye.advance(&journals);
                self.unread = rest.to_vec();
            }
        }
        self.read - before
    }

    /// Tells how many bytes came before the echo.
    fn chat(&mut self) -> usize {
        let said = self.eye.said.len();
        self.send(Request::Say(0));
        self.read_until(|link| link.eye.said.len() > said)
    }
}

#[test]
fn f14_a_link_that_is_merely_slow_gets_the_same_with_no_rate_set() {
    let script = Script::<3>::default();
    let busy = found_town(&script, TOWN, 0);
    let config = Config::parse("net.listen = ['127.0.0.1:0']").unwrap();
    let shard = script.game(TICK / 2, Lane(0)).start(&config).unwrap();
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
    socket.set_recv_buffer_size(4096).unwrap();
    socket.set_tcp_mss(1400).unwrap();
    socket.set_read_timeout(Some(Duration::from_secs(20))).unwrap();
    socket.connect(&shard.addresses()[0].into()).unwrap();
    let (stream, unread, eye, started) = (socket.into(), Vec::new(), Eye::default(), Instant::now());
    let mut link = SlowLink { stream, script: script.clone(), unread, eye, started, read: 0 };

    link.send(Hero { name: 1, map: 0, at: [0.0; 3] });
    link.read_until(|link| link.eye.mirror.entities().len() > TOWN as usize);
    assert_nearest_came_first(&link.eye.audit.records);
    let since = *script.journals()[0].ticks.last_key_value().unwrap().0;
    // The town makes about four times what the link carries, so without the throttle each wait would be longer.
    let mut waits = Vec::new();
    while link.read < 5 * RATE || waits.len() < 3 {
        waits.push(link.chat());
    }
    println!("bytes before each echo: {waits:?}");
    assert!(waits.iter().all(|&bytes| bytes < 3 * RATE / 2), "{waits:?}");
    assert_near_update_most(&link.eye.audit.records, since);

    busy.store(false, Ordering::Relaxed);
    link.read_until(|link| link.eye.audit.records.iter().filter(|it| it.news == News::Rest).count() >= TOWN as usize);
    link.eye.assert_true(&script.journals());
}
