//! Two shards of the demo that listen on every transport: plazas 0 and 1 are on the first, and 2 and 3 on the second.

use crate::certificate::Certificate;
use crate::site::Site;
use crate::support::*;
use mapbound_tests::Services;

pub struct Pair {
    pub near: Site,
    /// It presents the certificate of `near`.
    pub far: Site,
    _services: Services,
}

impl Pair {
    pub fn new(settings: &[&str]) -> Self {
        Self::with(Certificate::new(), settings, settings)
    }

    pub fn with(certificate: Certificate, near: &[&str], far: &[&str]) -> Self {
        let (services, files) = (Services::start(), certificate.settings());
        let start = |certificate, name: &str, first: u32, settings: &[&str]| {
            let own = [
                format!("cluster.shard={name}"),
                format!("cluster.nats={}", services.nats_url()),
                format!("store.url={}", services.store_url()),
                format!("game.plaza.first={first}"),
            ];
            let usual = ["game.plaza.count=2", "passwords.memory_kib=64"];
            let all: Vec<_> = own.iter().chain(&files).map(String::as_str).chain(usual).collect();
            Site::start(certificate, &[&all, settings].concat(), |settings| Server::demo(&quick(settings)))
        };
        let (near, far) = (start(certificate, "near", 0, near), start(Certificate::new(), "far", 2, far));
        for site in [&near, &far] {
            site.server.await_stats("two shards", |stats| {
                stats
                    .cluster
                    .as_ref()
                    .is_some_and(|it| it.connected && it.shards.iter().filter(|it| it.up).count() == 2)
            });
        }
        Self { near, far, _services: services }
    }
}
