//! The same shard and commands on PostgreSQL, and how they reach it.

use super::commands::import;
use super::lasting::{assert_holds_everything, bans};
use super::*;
use mapbound_tests::Service;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};

impl Folder {
    fn on(services: &[Service]) -> Self {
        Self(tempfile::tempdir().unwrap(), Some(Services::start_only(services)))
    }

    fn services(&self) -> &Services {
        self.1.as_ref().unwrap()
    }
}

fn copy(from: &Folder) -> String {
    format!("store copy {}", from.path("store.db").display())
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_world_of_each_format_is_copied_whole_and_stays_as_it_was() {
    let formats: [(&[u8], &[_]); 2] =
        [(include_bytes!("../../fixtures/store-1.db"), &[]), (include_bytes!("../../fixtures/store-2.db"), &bans())];
    for (file, bans) in formats {
        let (from, to) = (Folder::holding(file), Folder::on(&[Service::Postgres]));
        assert_mentions(&to.run(&copy(&from)), &["accounts 2, characters 2, scenes 1, tuples 3"]);
        assert!(from.read("store.db") == file);
        assert_eq!(to.export("Ann"), from.export("Ann"));
        to.assert_fails(&copy(&from), &["it is not empty"]);
        assert_holds_everything(&to, bans);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_copy_that_is_refused_or_fails_leaves_nothing() {
    let (from, to) = (Folder::used(), Folder::on(&[Service::Postgres]));
    from.assert_fails(&copy(&from), &["name the PostgreSQL"]);
    to.assert_fails(&copy(&to), &["there is no store at"]);
    let mut shard = from.serve();
    to.assert_fails(&copy(&from), &["another shard has it open"]);
    shard.stop();
    // The last table to be copied gets what no shard would write.
    from.execute("INSERT INTO bans VALUES ('name:x', 'x' || char(0), NULL, NULL, '')");
    to.assert_fails(&copy(&from), &["bans"]);
    to.assert_fails("store export Ann", &["it is empty"]);
    from.execute("DELETE FROM bans");
    let mut shard = to.serve();
    to.assert_fails(&copy(&from), &["a shard has it open"]);
    shard.stop();
    to.run(&copy(&from));
    assert_gold(&to.serve(), "Ann", 1000);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_lone_shard_keeps_out_other_shards_and_imports_and_its_trades_outlast_a_crash() {
    let folder = Folder::on(&[Service::Postgres]);
    let serve = || serve(DEMO, &format!("--store {} --set store.lease=3s", folder.url()));
    let shard = serve();
    let (mut ann, _bob) = (enter(&shard, "Ann"), enter(&shard, "Bob"));
    give(&mut ann, "Bob", 7);
    assert_eq!(ann.hear(), Heard::Gold(993));
    for line in [SERVE, &import(&folder, folder.run("store export Ann"))] {
        folder.assert_fails(line, &["a shard that is in no cluster has it open"]);
    }
    folder.assert_fails("store backup copy.db", &["pg_dump"]);
    shard.signal("KILL");
    folder.services().crash(Service::Postgres);
    folder.services().start_again(Service::Postgres);
    assert_gold(&serve(), "Bob", 1007);
}

#[test]
#[ignore = "needs PostgreSQL and NATS"]
fn in_a_cluster_only_a_character_that_is_offline_is_imported() {
    let folder = Folder::on(&[Service::Postgres, Service::Nats]);
    let (store, nats, lease) = (folder.url(), folder.services().nats_url(), "--set store.lease=3s");
    let shard = serve(DEMO, &format!("--store {store} --nats {nats} --shard eu {lease}"));
    let ann = enter(&shard, "Ann");
    let json = folder.run("store export Ann");
    let edit = |from, to| format!("{} {lease}", import(&folder, json.replace(from, to)));
    let succeeds = |line: &str| {
        let attempt = || Process::spawn(&mut command(DEMO, &format!("{line} --store {store}"))).wait() == 0;
        support::wait_for("the import", || attempt().then_some(()));
    };
    folder.assert_fails(&edit("1000", "77"), &["online on the shard \"eu\""]);
    assert_mentions(&folder.run(&edit("\"Ann\"", "\"Amy\"")), &["created \"Amy\""]);
    drop(ann);
    succeeds(&edit("1000", "77"));
    let mut ann = enter(&shard, "Ann");
    ann.send(Request::Purse);
    assert_eq!(ann.hear(), Heard::Gold(77));
    // No shard is left to revoke its lease.
    shard.signal("KILL");
    succeeds(&edit("1000", "88"));
    assert_eq!(folder.export("Ann")["state"]["gold"], 88);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_wrong_url_is_named_and_no_password_is_shown() {
    let folder = Folder::on(&[Service::Postgres]);
    let url = folder.url();
    let password = url.split([':', '@']).nth(2).unwrap();
    let mut shard = serve(DEMO, &format!("--store {url} --log-level trace"));
    enter(&shard, "Ann");
    shard.stop();
    let mut output = shard.log() + &folder.run("check");
    let mut assert_refused = |url: String, words: &str| {
        let log = finished(&format!("{SERVE} --set store.lease=1s --store {url}"), 1).log();
        assert_mentions(&log, &["cannot open the store postgres://127.0.0.1:", words]);
        output += &log;
    };
    assert_refused(url.replace('@', "x@"), "password authentication failed");
    assert_refused(format!("{url}x"), "does not exist");
    assert_refused(format!("{url}?sslmode=require"), "does not support TLS");
    folder.services().stop(Service::Postgres);
    assert_refused(url.clone(), "refused");
    assert!(!output.contains(password) && !output.contains("$argon2"), "{output}");
}

fn authority() -> CertifiedIssuer<'static, KeyPair> {
    let mut parameters = CertificateParams::default();
    parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    CertifiedIssuer::self_signed(parameters, KeyPair::generate().unwrap()).unwrap()
}

/// Restarts the server so that it takes only TLS, with a certificate for `localhost`.
fn require_tls(services: &Services, authority: &CertifiedIssuer<KeyPair>) {
    let (data, key) = (services.folder().join("postgres"), KeyPair::generate().unwrap());
    let certificate = CertificateParams::new(["localhost".into()]).unwrap().signed_by(&key, authority).unwrap();
    for (name, text) in [
        ("server.crt", &*certificate.pem()),
        ("server.key", &key.serialize_pem()),
        ("postgresql.auto.conf", "ssl = on\n"),
        ("pg_hba.conf", "hostssl all all 127.0.0.1/32 scram-sha-256\n"),
    ] {
        fs::write(data.join(name), text).unwrap();
        fs::set_permissions(data.join(name), Permissions::from_mode(0o600)).unwrap();
        std::os::unix::fs::chown(data.join(name), Some(data.metadata().unwrap().uid()), None).unwrap();
    }
    services.stop(Service::Postgres);
    services.start_again(Service::Postgres);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn tls_is_verified_by_authority_and_name_in_every_mode() {
    let (folder, ours) = (Folder::on(&[Service::Postgres]), authority());
    require_tls(folder.services(), &ours);
    let (good, wrong) = (folder.write("ca.pem", ours.pem()), folder.write("other.pem", authority().pem()));
    let (by_address, by_name) = (folder.url(), folder.url().replace("127.0.0.1", "localhost"));
    for (url, words) in [
        (by_name.clone(), "no encryption"),
        (format!("{by_name}?sslmode=prefer"), "invalid peer certificate"),
        (format!("{by_name}?sslmode=require"), "invalid peer certificate"),
        (format!("{by_name}?sslmode=require&sslrootcert={wrong}"), "invalid peer certificate"),
        (format!("{by_address}?sslmode=verify-ca&sslrootcert={good}"), "not valid for name"),
        (format!("{by_name}?sslrootcert=absent.pem"), "cannot trust absent.pem"),
    ] {
        assert_mentions(&finished(&format!("{SERVE} --store {url}"), 1).log(), &[words]);
    }
    let config =
        folder.write("shard.toml", format!("store.url = '{by_name}?sslrootcert=ca.pem&channel_binding=require'"));
    assert_gold(&serve(DEMO, &format!("--config {config}")), "Ann", 1000);
}
