//! The limit on connections from one address, which real sockets cannot reach since loopback is exempt.

use crate::support::*;

#[test]
fn an_address_at_its_limit_is_refused_until_one_of_its_connections_has_closed() {
    for (first, same_household, other) in [
        ("198.51.100.7", "::ffff:198.51.100.7", "198.51.100.8"),
        ("2001:db8:0:1::1", "2001:db8:0:1:ffff::2", "2001:db8:0:2::1"),
    ] {
        let mut world = World::with("limits.connections_per_address_max = 2");
        let clients = [first, same_household, first, other].map(|from| world.connect_from(from.parse().unwrap()));
        assert_eq!(clients.map(|client| world.close_reason(client)), [None, None, Some(Reason::AddressFull), None]);
        assert_eq!(world.recv::<String>(clients[2]), "bye address_full");
        world.disconnect(clients[0]);
        world.run_for(Duration::from_secs(1));
        let again = [first, first].map(|from| world.connect_from(from.parse().unwrap()));
        assert_eq!(again.map(|client| world.close_reason(client)), [None, Some(Reason::AddressFull)]);
        assert_eq!(world.stats().closed["address_full"], 2);
    }
}
