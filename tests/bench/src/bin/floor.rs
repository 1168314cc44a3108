//! The least work found for the plaza: one thread, no game logic, no queues, no care for partial writes.
//!
//! Maps tick in ten staggered phases. A map's sockets are read just before they are written, while
//! the kernel's state for them is still in cache.

use anyhow::Result;
use mapbound_bench::peer;
use mapbound_bench::wire::{LOGIN, SAID, WELCOME, put_frame, split_frames};
use mio::net::{TcpListener, TcpStream};
use mio::{Events, Interest, Poll, Registry, Token};
use socket2::SockRef;
use std::io::{self, Read, Write};
use std::time::{Duration, Instant};

const PHASES: usize = 10;
const PHASE: Duration = Duration::from_millis(10);
const LISTENER: Token = Token(usize::MAX);

struct Session {
    stream: TcpStream,
    pending: Vec<u8>,
    map: usize,
}

#[derive(Clone, Default)]
struct Map {
    members: Vec<usize>,
    said: Vec<u8>,
}

struct Plaza {
    sessions: Vec<Session>,
    maps: Vec<Map>,
    scratch: Vec<u8>,
}

impl Plaza {
    fn accept(&mut self, listener: &TcpListener, registry: &Registry) -> io::Result<()> {
        while let Ok((mut stream, _)) = listener.accept() {
            stream.set_nodelay(true)?;
            registry.register(&mut stream, Token(self.sessions.len()), Interest::READABLE)?;
            self.sessions.push(Session { stream, pending: Vec::new(), map: 0 });
        }
        Ok(())
    }

    fn read(&mut self, me: usize) {
        let Session { stream, pending, map } = &mut self.sessions[me];
        let Ok(count) = stream.read(&mut self.scratch) else { return };
        let number = (me as u32).to_be_bytes();
        split_frames(pending, &self.scratch[..count], |op, fields| {
            if op != LOGIN {
                put_frame(&mut self.maps[*map].said, SAID, &[&number, fields]);
            } else if let Some(requested) = peer::requested_map(fields, self.maps.len()) {
                *map = requested;
                self.maps[requested].members.push(me);
                let mut welcome = Vec::new();
                put_frame(&mut welcome, WELCOME, &[&number, &fields[..4]]);
                let _ = stream.write(&welcome);
            }
        });
    }

    fn flush(&mut self, phase: usize) {
        for map in self.maps.iter_mut().skip(phase).step_by(PHASES).filter(|map| !map.said.is_empty()) {
            for &member in &map.members {
                let _ = self.sessions[member].stream.write(&map.said);
            }
            map.said.clear();
        }
    }
}

fn main() -> Result<()> {
    let maps = vec![Map::default(); peer::map_count()?];
    let mut plaza = Plaza { sessions: Vec::new(), maps, scratch: vec![0; 65536] };
    let mut listener = TcpListener::bind(peer::ADDRESS)?;
    SockRef::from(&listener).listen(peer::BACKLOG.into())?;
    let mut poll = Poll::new()?;
    poll.registry().register(&mut listener, LISTENER, Interest::READABLE)?;
    println!("{}{}", peer::LISTENING, listener.local_addr()?);

    let mut events = Events::with_capacity(32768);
    let mut readable = vec![Vec::new(); PHASES];
    let mut due = Instant::now();
    for phase in (0..PHASES).cycle() {
        due += PHASE;
        std::thread::sleep(due.saturating_duration_since(Instant::now()));
        poll.poll(&mut events, Some(Duration::ZERO))?;
        for event in &events {
            match event.token() {
                LISTENER => plaza.accept(&listener, poll.registry())?,
                Token(me) => readable[plaza.sessions[me].map % PHASES].push(me),
            }
        }
        readable[phase].drain(..).for_each(|me| plaza.read(me));
        plaza.flush(phase);
    }
    Ok(())
}
