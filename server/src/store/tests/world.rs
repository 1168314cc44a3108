//! A database of a test's own.

use super::services::{Service, Services};
use super::{LONG, User};
use crate::store::postgres::{self, Address, Role};
use crate::{Config, Result};
use parking_lot::Mutex;
use std::sync::{Arc, Weak};
use std::time::Duration;
use tokio_postgres::{NoTls, SimpleQueryMessage};

pub(super) struct World {
    pub(super) services: Arc<Services>,
    pub(super) url: String,
}

impl World {
    /// On a server that it shares with the tests that are running.
    pub(super) fn new() -> Self {
        static SHARED: Mutex<Weak<Services>> = Mutex::new(Weak::new());
        let mut shared = SHARED.lock();
        let server = shared.upgrade().map_or_else(Self::with_own_server, Self::on);
        *shared = Arc::downgrade(&server.services);
        drop(shared);
        let suffix = fastrand::u64(..);
        server.sql(&format!("CREATE DATABASE mapbound{suffix}"));
        Self { url: format!("{}{suffix}", server.url), ..server }
    }

    pub(super) fn with_own_server() -> Self {
        Self::on(Arc::new(Services::start_only(&[Service::Postgres])))
    }

    fn on(services: Arc<Services>) -> Self {
        Self { url: services.store_url().into(), services }
    }

    pub(super) fn open(&self, role: Role, lease: Duration) -> Result<User> {
        postgres::open(&Address::new(&self.url, &Config::default())?, role, lease).map(User::new)
    }

    pub(super) fn shards<const N: usize>(&self, names: [&str; N]) -> [User; N] {
        names.map(|name| self.open(Role::Shard(name), LONG).unwrap())
    }

    pub(super) fn expire(&self, shard: &str) {
        self.sql(&format!("UPDATE leases SET expires = now() - interval '1 s' WHERE name = '{shard}'"));
    }

    /// Gives the first column of its rows.
    #[track_caller]
    pub(super) fn sql(&self, sql: &str) -> String {
        let messages = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
            let url = format!("{}?options=-csearch_path%3Dmapbound", self.url);
            let (client, connection) = tokio_postgres::connect(&url, NoTls).await?;
            tokio::spawn(connection);
            client.simple_query(sql).await
        });
        let first =
            |message| if let SimpleQueryMessage::Row(row) = message { row.get(0).map(String::from) } else { None };
        messages.unwrap().into_iter().filter_map(first).collect::<Vec<_>>().join(" ")
    }
}
