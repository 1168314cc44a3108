//! What can befall a datagram between a test's client and its shard.

use mapbound::Rng;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    Up,
    Down,
}

/// Takes the time and a datagram, and tells when each copy of it arrives.
pub type Path = Box<dyn FnMut(Duration, Way, &[u8]) -> Vec<Duration> + Send>;

pub fn clear() -> Path {
    Box::new(|now, _, _| vec![now])
}

/// Each way, it loses 20%, repeats 10% and delays each by up to 15 ms, which reorders them.
pub fn lossy(seed: u64) -> Path {
    let mut rng = Rng::with_seed(seed);
    Box::new(move |now, _, _| {
        let copies = [0, 0, 1, 1, 1, 1, 1, 1, 1, 2][rng.usize(..10)];
        (0..copies).map(|_| now + Duration::from_millis(rng.u64(..=15))).collect()
    })
}

/// It carries this much to the client, and queues the rest.
pub fn slow(bytes_per_sec: u32) -> Path {
    let mut free_at = Duration::ZERO;
    Box::new(move |now, way, datagram| {
        if way == Way::Up {
            return vec![now];
        }
        free_at = free_at.max(now) + Duration::from_secs(datagram.len() as u64) / bytes_per_sec;
        vec![free_at]
    })
}

/// Loses the datagrams that hold some bytes, until it is opened.
#[derive(Clone, Default)]
pub struct Gate(Arc<[AtomicUsize; 2]>);

impl Gate {
    pub fn stopping(&self, shut: Way, mark: &'static [u8]) -> Path {
        let gate = self.clone();
        Box::new(move |now, way, datagram| {
            let [opened, stopped] = &*gate.0;
            let stops = way == shut
                && opened.load(Ordering::SeqCst) == 0
                && datagram.windows(mark.len()).any(|window| window == mark);
            stopped.fetch_add(stops.into(), Ordering::SeqCst);
            if stops { Vec::new() } else { vec![now] }
        })
    }

    pub fn stopped(&self) -> usize {
        self.0[1].load(Ordering::SeqCst)
    }

    pub fn open(&self) {
        self.0[0].store(1, Ordering::SeqCst);
    }
}
