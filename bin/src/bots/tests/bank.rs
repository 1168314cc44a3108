//! A small server with purses, which mishandles one gift on demand.

use std::collections::HashMap;
use std::io::{self, Write};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::sync::Mutex;

use mapbound::{Reason, protocol};

use super::mock::{framed, listen, read_body};
use crate::Purse;
use crate::messages::{Reply, Request};

/// The gift that a fault strikes, which comes before any bot leaves.
const STRUCK: usize = 3;

/// What becomes of one gift.
#[derive(Clone, Copy, Debug)]
pub(super) struct Fate {
    pub(super) debited: bool,
    pub(super) credited: bool,
    /// Otherwise the giver's connection is closed.
    pub(super) answered: bool,
}

pub(super) const WHOLE: Fate = Fate { debited: true, credited: true, answered: true };

struct Bank {
    struck: Fate,
    takes_over: bool,
    gifts: usize,
    gold: HashMap<String, i64>,
    sessions: HashMap<String, TcpStream>,
}

impl Bank {
    fn log_in(&mut self, name: &str, socket: TcpStream) {
        self.gold.entry(name.to_owned()).or_insert(Purse::NEW.gold);
        if let Some(mut first) = self.sessions.insert(name.to_owned(), socket).filter(|_| self.takes_over) {
            _ = first.write_all(&framed(Reply::Refused(Reason::TakenOver.to_string().into())));
            _ = first.shutdown(Shutdown::Write);
        }
    }

    /// Tells whether to answer.
    fn give(&mut self, from: &str, to: &str, amount: i64) -> bool {
        self.gifts += 1;
        let Fate { debited, credited, answered } = if self.gifts == STRUCK { self.struck } else { WHOLE };
        *self.gold.get_mut(from).unwrap() -= amount * i64::from(debited);
        *self.gold.get_mut(to).unwrap() += amount * i64::from(credited);
        answered
    }
}

fn converse(mut socket: TcpStream, bank: &Mutex<Bank>) -> io::Result<()> {
    socket.set_nodelay(true)?;
    let (mut me, peer) = (String::new(), socket.peer_addr()?);
    while let Ok(body) = read_body(&mut socket) {
        let mut bank = bank.lock().unwrap();
        if bank.takes_over && bank.sessions.get(&me).is_some_and(|newest| newest.peer_addr().ok() != Some(peer)) {
            continue;
        }
        let reply = match protocol::decode(&body).unwrap() {
            Request::Login { map, name, .. } => {
                me = name.into();
                bank.log_in(&me, socket.try_clone()?);
                Reply::Welcome { number: 0, map }
            }
            Request::Travel { map } => Reply::Welcome { number: 0, map },
            Request::Give { to, amount } if !bank.give(&me, &to, amount) => break,
            _ => Reply::Gold(bank.gold[&me]),
        };
        _ = socket.write_all(&framed(reply));
    }
    socket.shutdown(Shutdown::Both)
}

pub(super) fn serve(struck: Fate, takes_over: bool) -> SocketAddr {
    listen(Bank { struck, takes_over, gifts: 0, gold: HashMap::new(), sessions: HashMap::new() }, converse)
}
