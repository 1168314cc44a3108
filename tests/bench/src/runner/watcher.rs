//! Asks an admin port for what an open dashboard and a Prometheus server do, once a second.

use anyhow::{Result, ensure};
use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

const PATHS: [&str; 4] = ["/metrics", "/api/status", "/api/players", "/api/tuples"];
const EVERY: Duration = Duration::from_secs(1);

/// Watches `port` for as long as `work` runs.
pub fn watching<T>(port: u16, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let (working, done) = mpsc::channel::<()>();
    let watcher = std::thread::spawn(move || {
        while done.recv_timeout(EVERY) == Err(RecvTimeoutError::Timeout) {
            PATHS.iter().try_for_each(|path| get(port, path))?;
        }
        anyhow::Ok(())
    });
    let outcome = work();
    drop(working);
    watcher.join().expect("the watcher does not panic").and(outcome)
}

fn get(port: u16, path: &str) -> Result<()> {
    let (mut stream, mut answer) = (TcpStream::connect((Ipv4Addr::LOCALHOST, port))?, String::new());
    stream
        .write_all(format!("GET {path} HTTP/1.1\r\nHost: localhost:{port}\r\nConnection: close\r\n\r\n").as_bytes())?;
    stream.read_to_string(&mut answer)?;
    ensure!(answer.starts_with("HTTP/1.1 200"), "{path} gave {:?}", answer.lines().next());
    Ok(())
}
