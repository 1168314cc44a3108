//! Records what a game's hooks did, and springs the traps that a test has set in them.
//!
//! An event is a hook and whom it is about, as in `Player::on_enter ann`. A test picks events by how they start.

use mapbound::Result;
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::Duration;

/// What a hook does in place of simply going on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trap {
    /// It returns an error that holds the event.
    Fail,
    /// It panics.
    Panic,
    /// It blocks until the trap is cleared.
    Stall,
    /// It takes this long.
    Sleep(Duration),
}

/// The journal and the traps of one game. Clones share them.
#[derive(Clone, Default)]
pub struct Lab(Arc<(Mutex<Notes>, Condvar)>);

#[derive(Default)]
struct Notes {
    events: Vec<String>,
    traps: Vec<(String, Trap)>,
}

impl Notes {
    fn trap(&self, event: &str) -> Option<Trap> {
        self.traps.iter().find(|(start, _)| event.starts_with(start)).map(|&(_, trap)| trap)
    }
}

impl Lab {
    /// Sets a trap for the events that begin with `start`.
    pub fn set(&self, start: &str, trap: Trap) {
        self.notes().traps.push((start.to_owned(), trap));
    }

    /// Removes every trap, and lets stalled hooks go on.
    pub fn clear_traps(&self) {
        self.notes().traps.clear();
        self.0.1.notify_all();
    }

    /// The events so far that begin with `start`, in order.
    pub fn events(&self, start: &str) -> Vec<String> {
        self.notes().events.iter().filter(|event| event.starts_with(start)).cloned().collect()
    }

    /// How many events so far begin with `start`.
    pub fn count(&self, start: &str) -> usize {
        self.notes().events.iter().filter(|event| event.starts_with(start)).count()
    }

    /// Records an event, then springs its trap.
    pub fn note(&self, event: impl ToString) -> Result {
        let event = event.to_string();
        let trap = {
            let mut notes = self.notes();
            notes.events.push(event.clone());
            notes.trap(&event)
        };
        match trap {
            None => {}
            Some(Trap::Fail) => anyhow::bail!("{event} failed"),
            Some(Trap::Panic) => panic!("{event} panicked on purpose"),
            Some(Trap::Stall) => drop(self.0.1.wait_while(self.notes(), |notes| notes.trap(&event).is_some())),
            Some(Trap::Sleep(time)) => std::thread::sleep(time),
        }
        Ok(())
    }

    fn notes(&self) -> MutexGuard<'_, Notes> {
        self.0.0.lock().expect("no trap springs under the lock")
    }
}
