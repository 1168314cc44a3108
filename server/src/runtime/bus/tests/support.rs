//! A private NATS server, and buses that are polled only when they have asked for it.

use super::super::Bus;
use crate::Config;
use crate::hub::cluster::Heard;
use crate::store::shared::LeaseId;
use crossbeam_channel::Receiver;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;
use tempfile::TempDir;

pub(super) const WORLD: u64 = u64::MAX;

pub(super) struct Nats(TempDir);

impl Nats {
    pub(super) fn start(settings: &str) -> Self {
        let nats = Self(TempDir::new().unwrap());
        nats.write("nats.conf", &format!("{settings}\n"));
        nats.control("start");
        nats
    }

    /// Its certificate is for 127.0.0.1, and `ca.pem` vouches for it.
    pub(super) fn with_tls() -> Self {
        let (nats, authority, key) = (Self(TempDir::new().unwrap()), authority(), KeyPair::generate().unwrap());
        let signed = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap().signed_by(&key, &authority).unwrap();
        let (certificate, key) = (nats.write("cert.pem", &signed.pem()), nats.write("key.pem", &key.serialize_pem()));
        nats.write("ca.pem", &authority.pem());
        nats.write("nats.conf", &format!("tls {{ cert_file: {certificate:?}, key_file: {key:?} }}\n"));
        nats.control("start");
        nats
    }

    pub(super) fn control(&self, verb: &str) {
        let mut script = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../config/services"));
        let output = script.arg(verb).arg(self.0.path()).arg("nats").output().unwrap();
        assert!(output.status.success() || std::thread::panicking(), "{output:?}");
    }

    pub(super) fn signal(&self, name: &str) {
        assert!(Command::new("kill").args(["-s", name, &self.read("nats.pid")]).status().unwrap().success());
    }

    pub(super) fn path(&self, file: &str) -> PathBuf {
        self.0.path().join(file)
    }

    pub(super) fn write(&self, file: &str, text: &str) -> PathBuf {
        std::fs::write(self.path(file), text).unwrap();
        self.path(file)
    }

    fn read(&self, file: &str) -> String {
        std::fs::read_to_string(self.path(file)).unwrap().trim().into()
    }

    /// `start` is all that comes before the host.
    pub(super) fn url(&self, start: &str) -> String {
        format!("{start}127.0.0.1:{}", self.read("nats.port"))
    }

    pub(super) fn config(&self, start: &str, more: &str) -> Config {
        config(&format!("nats = {:?}\n{more}", self.url(start)))
    }

    pub(super) fn join(&self, lease: LeaseId) -> Peer {
        Peer::connect(&self.config("nats://", ""), WORLD, lease)
    }
}

impl Drop for Nats {
    fn drop(&mut self) {
        self.control("crash");
    }
}

pub(super) fn authority() -> CertifiedIssuer<'static, KeyPair> {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(rcgen::DnType::CommonName, "a private authority");
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

pub(super) fn config(cluster: &str) -> Config {
    Config::parse(&format!("[cluster]\n{cluster}")).unwrap()
}

pub(super) struct Peer {
    pub(super) bus: Bus,
    woken: Receiver<()>,
}

impl Peer {
    pub(super) fn start(config: &Config, world: u64, lease: LeaseId) -> Self {
        let (wake, woken) = crossbeam_channel::unbounded();
        Self { bus: Bus::start(config, world, lease, move || _ = wake.send(())).unwrap(), woken }
    }

    pub(super) fn connect(config: &Config, world: u64, lease: LeaseId) -> Self {
        let mut peer = Self::start(config, world, lease);
        peer.expect_connected(true);
        peer
    }

    pub(super) fn next(&mut self) -> Heard {
        loop {
            if let Some(heard) = self.bus.poll() {
                return heard;
            }
            self.woken.recv_timeout(Duration::from_secs(30)).expect("the bus has news");
        }
    }

    #[track_caller]
    pub(super) fn expect_connected(&mut self, expected: bool) {
        assert!(matches!(self.next(), Heard::Connected(connected) if connected == expected));
    }

    #[track_caller]
    pub(super) fn message(&mut self) -> Vec<u8> {
        let Heard::Message(message) = self.next() else { panic!("expected a message") };
        message
    }

    #[track_caller]
    pub(super) fn dropped(&mut self) -> u64 {
        let Heard::Dropped(count) = self.next() else { panic!("expected a drop") };
        count
    }
}
