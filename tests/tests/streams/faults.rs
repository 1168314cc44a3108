//! F1 to F5 over TLS, WebSocket and both.

use crate::prelude::*;

/// Has a narrow client sent `lines` of 1,000 bytes and kicked, all in one tick, and waits until it has been.
fn kicked_after(site: &Site, scheme: &str, lines: u32) -> Client {
    let (mut client, name) = (site.dial_narrow(scheme), format!("{scheme}{lines}"));
    client = client.enter(&name);
    client.write(&[Order::Pour(lines, 1000), Order::Kick("for the test".into())].map(frame).concat());
    await_events(&site.lab, &format!("Player::on_leave {name} kicked"), 1);
    client
}

#[test]
fn f1_frames_may_be_split_at_every_byte_or_joined() {
    let site = Site::lab(&["maps.default.tick=1ms"]);
    for (scheme, size) in LAYERED.into_iter().flat_map(|it| [(it, 1), (it, 1000)]) {
        let lines = (0..3).flat_map(|number| frame(Order::Echo(Rest(&line(number, 5)))));
        let bytes: Vec<_> = frame(login(0, &format!("{scheme}{size}"))).into_iter().chain(lines).collect();
        let (mut client, mut sent) = (site.dial(scheme), site.server.stats().bytes_in);
        for piece in bytes.chunks(size) {
            site.server.await_stats("the last piece to be read", |stats| stats.bytes_in == sent);
            client.write(piece);
            sent += piece.len() as u64;
        }
        client.expect_welcome(0);
        client.expect_lines(3, 5);
    }
    site.server.await_empty();
    site.server.assert_closed(&[]);
}

#[test]
fn f1_a_frame_over_the_limit_closes_only_its_sender() {
    let site = Site::lab(&[]);
    let mut bystander = site.join("wss", "bystander");
    for (scheme, length) in LAYERED.into_iter().flat_map(|it| [(it, 65_537_u32), (it, 0x7FFF_FFFF)]) {
        for mut offender in [site.join(scheme, &format!("{scheme}{length}")), site.dial(scheme)] {
            offender.write(&length.to_be_bytes());
            offender.expect_farewell(Reason::BadFrame);
        }
    }
    bystander.say(&line(0, 65_534));
    bystander.expect_lines(1, 65_534);
    site.server.assert_closed(&[("bad_frame", 12)]);
    assert_eq!(site.server.stats().inbox_bytes, 0);
}

#[test]
fn f1_a_websocket_frame_that_never_ends_costs_only_its_bytes_until_the_idle_deadline() {
    let site = Site::lab(&["net.idle_timeout=500ms"]);
    let mut offender = site.join("ws", "offender");
    offender
        .write_raw(&[&[FIN | BINARY, 0xFF][..], &i64::MAX.to_be_bytes(), &[0; 4], &60_000_u32.to_be_bytes()].concat());
    offender.write_raw(&[1; 1000]);
    site.server.await_stats("the idle deadline", |stats| {
        assert!(stats.inbox_bytes < 4000, "{} bytes are held", stats.inbox_bytes);
        stats.closed.contains_key("idle")
    });
    offender.expect_farewell(Reason::Idle);
}

#[test]
fn f2_only_those_who_stop_reading_are_dropped() {
    const LINE_BYTES: usize = 16 << 10;
    let settings =
        ["limits.backlog_bytes_max=65536", "limits.input_bytes_per_sec=100000000", "net.close_timeout=500ms"];
    let site = Site::lab(&settings);
    let _deaf = LAYERED.map(|scheme| site.dial_narrow(scheme).enter(&format!("deaf{scheme}")));
    let mut readers = LAYERED.map(|scheme| site.join(scheme, scheme));
    let (mut number, mut peak_bytes) = (0, 0);
    let stats = wait_for("the slow readers to be gone", || {
        let text = line(number, LINE_BYTES);
        number += 1;
        readers[0].say(&text);
        readers.iter_mut().for_each(|reader| reader.expect_said(&text));
        let stats = site.server.stats();
        peak_bytes = peak_bytes.max(stats.backlog_bytes);
        Some(stats).filter(|stats| stats.connections == 3)
    });
    // A buffer that doubles as it grows may be twice the size of what it holds.
    assert!((1..=3 * 2 * (65_536 + 2 * LINE_BYTES)).contains(&peak_bytes), "the backlogs reached {peak_bytes} bytes");
    assert_eq!((stats.players, stats.backlog_bytes), (3, 0));
    site.server.assert_closed(&[("slow_reader", 3)]);
}

#[test]
fn f2_one_huge_tick_drops_a_reader_who_then_finds_whole_frames_and_the_reason() {
    let site = Site::lab(&["limits.backlog_bytes_max=65536"]);
    for scheme in LAYERED {
        let mut sleeper = site.dial_narrow(scheme).enter(scheme);
        sleeper.send(Order::Pour(2000, 1001));
        await_events(&site.lab, &format!("Player::on_leave {scheme} slow_reader"), 1);
        assert!(site.server.stats().backlog_bytes < 1 << 20);
        sleeper.expect_lines(10, 1001);
        sleeper.expect_talk_then_farewell(Reason::SlowReader);
    }
    site.server.await_empty();
}

#[test]
fn f3_a_flood_is_slowed_and_loses_nothing() {
    let floods = LAYERED.into_iter().flat_map(|it| [(it, 4, 24_000, 16_000.0), (it, 65_534, 8, 4.0)]);
    let flood = |(scheme, bytes, lines, per_sec): (&str, usize, u32, f64)| {
        let site = Site::lab(&["limits.input_messages_per_sec=16000", "maps.default.tick=50ms"]);
        let (mut listener, mut flooder) = (site.join(scheme, "listener"), site.join(scheme, "flooder"));
        let all: Vec<_> = (0..lines).flat_map(|number| frame(Order::Say(Rest(&line(number, bytes))))).collect();
        let start = Instant::now();
        let sender = std::thread::spawn(move || (flooder.write(&all), flooder.expect_lines(lines, bytes), flooder));
        for number in 0..lines {
            listener.expect_said(&line(number, bytes));
            // One second's worth may come at once, and the frame that overdraws it is let through.
            assert!(f64::from(number) <= per_sec * (1.0 + start.elapsed().as_secs_f64()) + 1.0);
            assert!(number % (lines / 8) != 0 || site.server.stats().inbox_bytes <= 256 << 10);
        }
        sender.join().unwrap();
        site.server.assert_closed(&[]);
    };
    std::thread::scope(|scope| floods.for_each(|each| _ = scope.spawn(move || flood(each))));
}

#[test]
#[cfg(target_os = "linux")]
fn f4_with_no_descriptors_left_the_shard_neither_spins_nor_forgets_those_waiting() {
    use crate::site::{address_of, open};
    let certificate = Certificate::new();
    let [chain, key] = certificate.settings();
    let script = r#"ulimit -n 64 && exec "$0" serve --wss 127.0.0.1:0 --set "$1" --set "$2""#;
    let shard = Process::spawn(command("/bin/sh", "-c").args([script, LAB, &chain, &key]));
    let join = |client: Client, name: &str| {
        let mut client = client.secure(&certificate.path, &rustls::version::TLS13).unwrap();
        client.upgrade("Host: localhost\r\n", &[]);
        client.enter(name)
    };
    let address = address_of(&shard, "wss");
    let mut first = join(open(address, None), "first");
    let mut crowd: Vec<_> = (0..200).map(|_| open(address, None)).collect();
    shard.await_log("cannot accept");

    let (full_since, cpu_before) = (Instant::now(), shard.cpu());
    (0..10).for_each(|_| first.round_trip());
    let (cpu, wall) = (shard.cpu() - cpu_before, full_since.elapsed());
    assert!(cpu < wall / 4, "it spun for {cpu:?} of {wall:?}");

    crowd.drain(..190);
    crowd.into_iter().enumerate().for_each(|(number, client)| drop(join(client, &format!("guest{number}"))));
}

#[test]
fn f5_the_reason_and_all_before_it_reach_a_client_that_is_still_sending() {
    let site = Site::lab(&[]);
    // Nothing, what the kernel holds by itself, what the stream holds, and what needs the backlog.
    for (scheme, lines) in LAYERED.into_iter().flat_map(|it| [0, 20, 200, 1000].map(|lines| (it, lines))) {
        let mut client = kicked_after(&site, scheme, lines);
        for number in 0..lines {
            client.say(b"not listening");
            client.expect_said(&line(number, 1000));
        }
        assert_eq!(client.farewell(), "for the test");
    }
    site.server.await_empty();
    site.server.assert_closed(&[("kicked", 12)]);
}

#[test]
fn f5_a_client_that_never_reads_or_closes_is_freed_by_the_deadline() {
    let site = Site::lab(&["net.close_timeout=200ms"]);
    let _deaf = LAYERED.map(|scheme| [0, 2000].map(|lines| kicked_after(&site, scheme, lines)));
    site.server.await_empty();
}
