//! Keeps the lines of the process's log that a test has asked for.

use std::io::{self, Write};
use std::sync::{Mutex, Once};

static WATCHED: Mutex<Vec<(&str, Vec<String>)>> = Mutex::new(Vec::new());

/// Comes before any shard starts, since `tracing` remembers the places that nobody listened to.
pub fn capture() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| tracing_subscriber::fmt().with_ansi(false).with_writer(|| Sieve).init());
}

struct Sieve;

impl Write for Sieve {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (line, mut watched) = (String::from_utf8_lossy(bytes), WATCHED.lock().unwrap());
        watched.iter_mut().filter(|(mark, _)| line.contains(mark)).for_each(|(_, kept)| kept.push(line.to_string()));
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The lines from now on that hold a mark, which no other test may cause.
pub struct Log(usize);

impl Log {
    pub fn watch(mark: &'static str) -> Self {
        let mut watched = WATCHED.lock().unwrap();
        watched.push((mark, Vec::new()));
        Self(watched.len() - 1)
    }

    /// Whether one of them holds all of `parts`.
    pub fn has(&self, parts: &[&str]) -> bool {
        WATCHED.lock().unwrap()[self.0].1.iter().any(|line| parts.iter().all(|part| line.contains(part)))
    }
}
