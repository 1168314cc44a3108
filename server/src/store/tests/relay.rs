//! A network between a shard and its database that fails at a commit.

use super::World;
use parking_lot::Mutex;
use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

#[derive(Clone, Copy)]
pub(super) enum Fault {
    /// The commit arrives, and the connection breaks in place of its answer.
    LosesAnswer,
    /// The client's end breaks before the commit, and the server never hears of that.
    Abandons,
}

#[derive(Default)]
pub(super) struct Relay {
    /// Strikes at the next commit, once.
    pub(super) fault: Mutex<Option<Fault>>,
    /// While it is set, all that is sent is lost.
    pub(super) is_silent: AtomicBool,
}

impl Relay {
    /// Also gives the world as it is reached through it.
    pub(super) fn to(world: &World) -> (Arc<Self>, World) {
        let server = world.url.rsplit(['@', '/']).nth(1).unwrap().to_owned();
        let (relay, listener) = (Arc::new(Self::default()), TcpListener::bind("127.0.0.1:0").unwrap());
        let url = world.url.replace(&server, &listener.local_addr().unwrap().to_string());
        let accepting = relay.clone();
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (relay, server) = (accepting.clone(), TcpStream::connect(&server).unwrap());
                std::thread::spawn(move || relay.carry(&client, &server));
            }
        });
        (relay, World { url, services: world.services.clone() })
    }

    fn carry(&self, client: &TcpStream, server: &TcpStream) {
        let is_doomed = AtomicBool::new(false);
        std::thread::scope(|threads| {
            threads.spawn(|| {
                self.pump(server, client, |_| !is_doomed.load(SeqCst));
                _ = client.shutdown(Shutdown::Both);
            });
            let mut struck = None;
            self.pump(client, server, |bytes| {
                struck = self.fault.lock().take_if(|_| bytes.ends_with(b"COMMIT\0"));
                is_doomed.fetch_or(struck.is_some(), SeqCst);
                !matches!(struck, Some(Fault::Abandons))
            });
            _ = if let Some(Fault::Abandons) = struck { client } else { server }.shutdown(Shutdown::Both);
        });
    }

    fn pump(&self, mut from: &TcpStream, mut to: &TcpStream, mut goes_on: impl FnMut(&[u8]) -> bool) {
        let mut buffer = [0; 16_384];
        _ = to.set_nodelay(true);
        while let Ok(count @ 1..) = from.read(&mut buffer) {
            if !self.is_silent.load(SeqCst) && (!goes_on(&buffer[..count]) || to.write_all(&buffer[..count]).is_err()) {
                break;
            }
        }
    }
}
