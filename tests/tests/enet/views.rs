//! F13, diverging views: a view over a bad path ends as one over TCP does, across travel too.

use crate::prelude::*;
use mapbound::protocol::decode;
use mapbound::protocol::view::{Change, Entity, Mirror};
use mapbound_cli::messages::Reply;

const STEPPE: i32 = 100_004;

/// Each player's name and place, in order.
type Sight = Vec<(String, [f32; 2])>;

fn sighting(entity: &Entity) -> (String, [f32; 2]) {
    let [x, y, _] = entity.position();
    (entity.field(1).unwrap().unwrap(), [x, y])
}

/// Applies what has come. A walker keeps to its own row, so a move that reaches the wrong entity shows.
fn look(client: &Client, mirror: &mut Mirror, truth: &Sight) -> Sight {
    for packet in client.arrived() {
        let Reply::View(Rest(view)) = decode(&packet.body).unwrap() else { continue };
        let check = |change, entity: &Entity| {
            let (name, [_, y]) = sighting(entity);
            let row = truth.iter().find(|it| it.0 == name).unwrap().1[1];
            assert!(change != Change::Moved || y == row, "{name} is in row {y}");
        };
        mirror.apply(view, check).unwrap();
    }
    let mut sight: Sight = mirror.entities().iter().map(sighting).collect();
    sight.sort_by(|a, b| a.0.cmp(&b.0));
    sight
}

/// Watches eight TCP players walk, leaving the map and coming back in each round.
fn watch(settings: Settings, seed: u64) {
    let server = plaza(&[]);
    let names = (0..8).map(|index| format!("walker{index}")).chain(["watcher".into()]);
    let mut truth: Sight = names.zip(0_u8..).map(|(name, row)| (name, [500.0, 500.0 + f32::from(row)])).collect();
    let mut walkers: Vec<_> = truth[..8].iter().map(|(name, _)| server.join(STEPPE, name)).collect();
    walkers.iter_mut().zip(&truth).for_each(|(walker, &(_, at))| walker.send(Request::Appear { at }));
    let (watcher, mut mirror) = (server.dial_with(settings, lossy(seed)).enter(STEPPE, "watcher"), Mirror::default());
    for round in 0..3 {
        truth[8].1[0] += 1.0;
        let visit = [Request::Travel { map: 0 }, Request::Travel { map: STEPPE }, Request::Appear { at: truth[8].1 }];
        watcher.send_on(0, Mode::Reliable, visit);
        for number in 20 * round..20 * (round + 1) {
            for (walker, (_, to)) in walkers.iter_mut().zip(&mut truth) {
                to[0] += 0.25;
                walker.send(Request::Move { number, to: *to });
            }
            walkers.iter_mut().for_each(|walker| _ = walker.body());
            look(&watcher, &mut mirror, &truth);
        }
        wait_for("the view to converge", || (look(&watcher, &mut mirror, &truth) == truth).then_some(()));
    }
    assert_eq!(server.stats().moves, 6);
    server.assert_closed(&[]);
}

#[test]
fn f13_a_view_converges_under_loss_and_reordering_across_travel() {
    watch(Settings::default(), 1);
}

#[test]
fn f13_so_does_one_with_only_two_channels_and_little_bandwidth() {
    watch(Settings { channels: 2, incoming_bytes_per_sec: 4000, ..Settings::default() }, 2);
}
