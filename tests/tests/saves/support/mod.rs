//! A market in which numbered items change hands, and a way to drive it.

pub mod bag;
mod messages;
pub mod square;
mod trader;

pub use bag::Bag;
pub use mapbound::testing::{Client, Disk, DiskFault, Sim};
pub use mapbound::{Config, Reason};
pub use messages::*;
pub use std::time::Duration;

pub const SECOND: Duration = Duration::from_secs(1);
pub const NONE: [u32; 0] = [];

/// Lets a tick or two pass, and their commits.
pub const MOMENT: Duration = Duration::from_millis(300);

/// So that only what a test does causes a save.
pub const NO_AUTOSAVE: &str = "store.save_interval = '100000s'\n";

pub fn start(config: &str) -> Sim {
    start_on(&Disk::default(), config)
}

pub fn start_on(disk: &Disk, config: &str) -> Sim {
    Sim::with_disk(square::market(), &Config::parse(config).unwrap(), 1, disk).unwrap()
}

pub fn told(reason: Reason) -> Reply {
    Reply::Told(reason.to_string())
}

/// Drives a [`Sim`] of the market.
pub trait Market {
    /// Starts a login.
    fn knock(&mut self, name: &str, place: u32) -> Client;
    /// Logs in, and gives the bag too.
    fn join_with_bag(&mut self, name: &str, place: u32) -> (Client, Vec<u32>, Vec<u32>);
    /// Sends `acts`, and lets a moment pass.
    fn act(&mut self, client: Client, acts: impl IntoIterator<Item = Act>);
    /// Disconnects, and lets a moment pass.
    fn quit(&mut self, client: Client);
    /// The items of a character on disk.
    fn stored(&self, name: &str) -> Vec<u32>;
    /// The items of a scene on disk.
    fn ground(&self, key: &str) -> Vec<u32>;
    /// The items in durable tuples.
    fn posted(&self, key: &str) -> Vec<u32>;
    /// All that has reached a client.
    fn heard(&mut self, client: Client) -> Vec<Reply>;

    #[track_caller]
    fn join(&mut self, name: &str, place: u32) -> Client {
        self.join_with_bag(name, place).0
    }

    /// Logs in `p0`, `p1` and so on, on map 0.
    fn crowd<const N: usize>(&mut self) -> [Client; N] {
        std::array::from_fn(|number| self.join(&format!("p{number}"), 0))
    }
}

impl Market for Sim {
    fn knock(&mut self, name: &str, place: u32) -> Client {
        let client = self.connect();
        self.send(client, (name, place));
        client
    }

    #[track_caller]
    fn join_with_bag(&mut self, name: &str, place: u32) -> (Client, Vec<u32>, Vec<u32>) {
        let client = self.knock(name, place);
        match self.recv(client) {
            Reply::Bag { items, notes } => (client, items, notes),
            other => panic!("{name} could not log in: {other:?}"),
        }
    }

    #[track_caller]
    fn act(&mut self, client: Client, acts: impl IntoIterator<Item = Act>) {
        acts.into_iter().for_each(|act| self.send(client, act));
        self.run_for(MOMENT);
    }

    fn quit(&mut self, client: Client) {
        self.disconnect(client);
        self.run_for(MOMENT);
    }

    fn stored(&self, name: &str) -> Vec<u32> {
        self.disk().character::<Bag>(name).unwrap().items.clone()
    }

    fn ground(&self, key: &str) -> Vec<u32> {
        self.disk().scene::<Bag>(key).map_or(Vec::new(), |bag| bag.items.clone())
    }

    fn posted(&self, key: &str) -> Vec<u32> {
        self.disk().tuples(key).iter().map(|(_, tuple)| tuple.decode().unwrap()).collect()
    }

    fn heard(&mut self, client: Client) -> Vec<Reply> {
        std::iter::from_fn(|| self.try_recv(client)).collect()
    }
}
