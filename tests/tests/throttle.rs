//! Rates, lanes and kinds, through a whole shard on virtual time.

use mapbound::Config;
use mapbound::prelude::*;
use mapbound::protocol::{Delivery, Lane};
use mapbound::testing::{Client, Sim};
use std::time::Duration;

const TICK: Duration = Duration::from_millis(100);
const URGENT: Lane = Lane(0);
const BULK: Lane = Lane(1);
const STATE: Lane = Lane(2);

#[derive(Encode, Decode)]
enum Order {
    #[message(op = 1)]
    Rate(u32),
    /// Sends this many reliable bulk messages, now.
    #[message(op = 2)]
    Burst(u32),
    /// Offers this many droppable bulk messages in every tick.
    #[message(op = 3)]
    Stream(u32),
    /// Sends an urgent message and a latest value in every tick.
    #[message(op = 4)]
    Clock,
    #[message(op = 5)]
    Go(u32),
    #[message(op = 6)]
    Quit,
}

/// A bulk message takes 1,000 bytes on the wire.
#[derive(Debug, Encode, Decode)]
struct News<'a> {
    lane: u8,
    number: u32,
    sent_ms: u64,
    padding: Rest<'a>,
}

#[derive(Default)]
struct Reader {
    stream: u32,
    clock: bool,
    numbers: [u32; 3],
}

impl Reader {
    fn send(&mut self, cx: &mut PlayerContext<Self>, lane: Lane, delivery: Delivery) {
        self.numbers[lane.index()] += 1;
        let padding = Rest(if lane == BULK { &[0; 983] } else { &[] });
        let news =
            News { lane: lane.0, number: self.numbers[lane.index()], sent_ms: cx.now().as_millis() as u64, padding };
        cx.reply(news.with_delivery(delivery.in_lane(lane)));
    }
}

impl Player for Reader {
    type Message<'a> = Order;

    fn on_message(&mut self, cx: &mut PlayerContext<Self>, order: Order) -> Result {
        let me = cx.id();
        match order {
            Order::Rate(rate) => cx.set_rate(me, (rate > 0).then_some(rate as usize)),
            Order::Burst(count) => (0..count).for_each(|_| self.send(cx, BULK, Delivery::RELIABLE)),
            Order::Stream(count) => self.stream = count,
            Order::Clock => self.clock = !self.clock,
            Order::Go(map) => cx.travel(map),
            Order::Quit => cx.kick(me, "bye"),
        }
        Ok(())
    }

    fn on_tick(&mut self, cx: &mut PlayerContext<Self>) -> Result {
        (0..self.stream).for_each(|_| self.send(cx, BULK, Delivery::DROPPABLE));
        if self.clock {
            self.send(cx, URGENT, Delivery::RELIABLE);
            self.send(cx, STATE, Delivery::latest(0));
        }
        Ok(())
    }
}

struct Room;

impl Scene for Room {
    type Player = Reader;
}

fn start(config: &str) -> Sim {
    let rooms = Blueprint::new("room", |_| Ok(Room)).maps(0..10);
    let game = Game::new(|login| Ok(Step::enter(login.message::<u32>()?, Reader::default())));
    let game = game.blueprint(rooms).lane(URGENT, 2, 10).lane(BULK, 0, 30).lane(STATE, 1, 10);
    Sim::with_config(game, &Config::parse(config).unwrap(), 1).unwrap()
}

fn join(sim: &mut Sim, map: u32, orders: &[Order]) -> Client {
    let client = sim.connect();
    sim.send(client, map);
    orders.iter().for_each(|order| sim.send(client, order));
    client
}

#[derive(Default)]
struct Heard {
    bytes: usize,
    numbers: [Vec<u32>; 3],
    oldest_ms: [u64; 3],
}

fn listen(sim: &mut Sim, clients: &[Client], secs: u32) -> Vec<Heard> {
    let mut all: Vec<Heard> = clients.iter().map(|_| Heard::default()).collect();
    for _ in 0..secs * 100 {
        sim.run_for(Duration::from_millis(10));
        let now_ms = sim.now().as_millis() as u64;
        for (&client, heard) in clients.iter().zip(&mut all) {
            while let Some(News { lane, number, sent_ms, padding }) = sim.try_recv(client) {
                heard.bytes += 17 + padding.0.len();
                heard.numbers[usize::from(lane)].push(number);
                heard.oldest_ms[usize::from(lane)] = heard.oldest_ms[usize::from(lane)].max(now_ms - sent_ms);
            }
        }
    }
    all
}

fn listen_to(sim: &mut Sim, client: Client, secs: u32) -> Heard {
    listen(sim, &[client], secs).remove(0)
}

#[track_caller]
fn assert_within(percent: usize, bytes: usize, expected: usize) {
    assert!(bytes.abs_diff(expected) * 100 <= percent * expected, "{bytes} is not within {percent}% of {expected}");
}

#[test]
fn a_saturated_session_keeps_to_its_rate_with_urgent_messages_on_time() {
    for rate in [32_000, 100_000, 1_000_000] {
        let mut sim = start(&format!("throttle.session_bytes_per_sec = {rate}"));
        let client = join(&mut sim, 0, &[Order::Clock, Order::Stream(rate / 3000)]);
        sim.run_until(10 * TICK, |sim| sim.has_message(client));
        let heard = listen_to(&mut sim, client, 10);
        assert_within(2, heard.bytes, 10 * rate as usize);
        assert!(
            heard.numbers[0].iter().copied().eq(1..=heard.numbers[0].len() as u32) && heard.numbers[0].len() >= 100
        );
        assert!(heard.oldest_ms[0] <= 20, "an urgent message waited {} ms at {rate}", heard.oldest_ms[0]);
        assert!(heard.numbers[1].is_sorted() && heard.oldest_ms[1] <= 1020, "{:?}", heard.oldest_ms);
        assert!(sim.stats().throttle.dropped_bytes > 0 && !sim.is_closed(client));
    }
}

#[test]
fn a_queue_drains_as_time_passes_with_no_tick_and_nothing_else_sent() {
    let mut sim = start("throttle.session_bytes_per_sec = 20000\nmaps.room.tick = '1min'");
    let client = join(&mut sim, 0, &[Order::Burst(300)]);
    assert!(sim.run_until(1200 * TICK, |sim| sim.has_message(client)));
    let first = listen_to(&mut sim, client, 10);
    assert_within(2, first.bytes, 200_000);
    assert!(first.numbers[1].iter().chain(&listen_to(&mut sim, client, 6).numbers[1]).copied().eq(1..=300));
    assert_eq!(sim.stats().backlog_bytes, 0);
}

#[test]
fn a_game_sets_a_rate_within_the_ceiling_and_it_follows_the_player() {
    let mut sim = start("throttle.session_bytes_per_sec = 50000\nthrottle.session_bytes_per_sec_max = 200000");
    let client = join(&mut sim, 0, &[Order::Stream(50)]);
    for (map, asked, given) in [(1, 100_000, 100_000), (2, 900_000, 200_000), (3, 0, 50_000)] {
        [Order::Rate(asked), Order::Go(map)].iter().for_each(|order| sim.send(client, order));
        listen_to(&mut sim, client, 1);
        assert_within(2, listen_to(&mut sim, client, 10).bytes, 10 * given);
    }
}

#[test]
fn the_shards_rate_is_shared_fairly_and_what_modest_sessions_leave_is_used() {
    let mut sim = start("throttle.shard_bytes_per_sec = 1000000");
    let offers = (0..20).map(|n| if n < 10 { 1 } else { 10 * n });
    let clients: Vec<_> = (0..).zip(offers).map(|(n, offer)| join(&mut sim, n % 10, &[Order::Stream(offer)])).collect();
    listen(&mut sim, &clients, 5);
    let heard = listen(&mut sim, &clients, 10);
    heard[..10].iter().for_each(|modest| assert_within(1, modest.bytes, 100_000));
    heard[10..].iter().for_each(|greedy| assert_within(5, greedy.bytes, 900_000));
    assert_within(2, heard.iter().map(|it| it.bytes).sum(), 10_000_000);
}

#[test]
fn a_session_under_its_rate_is_never_queued_and_gets_one_write_a_tick() {
    let mut sim = start("throttle.session_bytes_per_sec = 32000\nthrottle.shard_bytes_per_sec = 1000000");
    let client = join(&mut sim, 0, &[Order::Clock, Order::Stream(2)]);
    let heard = listen_to(&mut sim, client, 10);
    let stats = sim.stats();
    assert_eq!((stats.throttle.queued_bytes, stats.writes as usize), (0, heard.numbers[0].len()));
    assert!(stats.bytes_offered == stats.bytes_out && heard.bytes > 190_000);
}

#[test]
fn a_link_that_is_merely_slow_gets_the_newest_state_and_the_urgent_lane_first() {
    let mut sim = start("");
    let client = join(&mut sim, 0, &[Order::Clock, Order::Stream(10)]);
    sim.set_reading(client, false);
    sim.run_for(600 * TICK);
    let stats = sim.stats();
    assert!(stats.backlog_bytes < 200_000 && stats.throttle.replaced_bytes > 0, "{stats:?}");
    while sim.try_recv::<News>(client).is_some() {}
    sim.set_reading(client, true);
    let lanes: Vec<_> = (0..200).map(|_| sim.recv::<News>(client).lane).collect();
    assert!(lanes.iter().filter(|&&lane| lane == URGENT.0).count() > 190, "{lanes:?}");
    assert_eq!(lanes.iter().filter(|&&lane| lane == STATE.0).count(), 1);
    listen_to(&mut sim, client, 10);
    let queued = sim.stats().throttle.queued_bytes;
    assert!(listen_to(&mut sim, client, 1).oldest_ms.iter().all(|&ms| ms <= 20));
    assert_eq!(sim.stats().throttle.queued_bytes, queued);
}

#[test]
fn reliable_messages_over_the_backlog_limit_end_the_session_with_a_reason() {
    let mut sim = start("throttle.session_bytes_per_sec = 1000\nlimits.backlog_bytes_max = 50000");
    let client = join(&mut sim, 0, &[Order::Burst(60)]);
    sim.run_for(10 * TICK);
    assert_eq!((sim.close_reason(client), sim.stats().backlog_bytes), (Some(Reason::SlowReader), 0));
}

#[test]
fn last_words_do_not_wait_for_the_rate_or_silence_the_others() {
    let mut sim = start("throttle.shard_bytes_per_sec = 20000");
    let other = join(&mut sim, 1, &[Order::Clock]);
    let client = join(&mut sim, 0, &[Order::Burst(500), Order::Quit]);
    let heard = listen(&mut sim, &[client, other], 2);
    assert!(heard[0].numbers[1].iter().copied().eq(1..=500) && sim.is_closed(client));
    assert!(heard[1].numbers[0].len() >= 17 && heard[1].oldest_ms[0] <= 220, "{:?}", heard[1].oldest_ms);
}
