//! The blocking client follows a Redirect from one scripted shard to another.

use std::assert_matches;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

use mapbound_client::protocol::control::{Control, Token, VERSION};
use mapbound_client::protocol::{decode, frame};
use mapbound_client::{Client, Error};

const TICKET: Token = Token([7; 24]);
const GRACE_MILLIS: u32 = 60_000;
/// That of a message of one byte.
const FRAME_BYTES: u64 = 5;

struct Shard(TcpListener);

struct Peer(TcpStream);

impl Shard {
    fn new() -> Self {
        Self(TcpListener::bind("127.0.0.1:0").unwrap())
    }

    fn address(&self, host: &str) -> String {
        format!("tcp://{host}:{}", self.0.local_addr().unwrap().port())
    }

    /// Accepts a connection, and gives its first frame.
    fn accept(&self) -> (Peer, Control) {
        let mut peer = Peer(self.0.accept().unwrap().0);
        peer.0.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
        peer.0.set_nodelay(true).unwrap();
        let first = peer.next().unwrap_err();
        (peer, first)
    }

    fn admit(&self) -> Peer {
        let (mut peer, first) = self.accept();
        assert_eq!(first, Control::Arrive { version: VERSION, ticket: TICKET });
        peer.welcome(GRACE_MILLIS);
        peer
    }
}

impl Peer {
    fn next(&mut self) -> Result<u8, Control> {
        let mut header = [0; frame::HEADER_BYTES];
        self.0.read_exact(&mut header).unwrap();
        let mut body = vec![0; header[3].into()];
        self.0.read_exact(&mut body).unwrap();
        if frame::is_control(&header) { Err(decode(&body).unwrap()) } else { Ok(body[0]) }
    }

    fn messages<const N: usize>(&mut self) -> [u8; N] {
        [(); N].map(|()| std::iter::repeat_with(|| self.next()).find_map(Result::ok).unwrap())
    }

    fn say(&mut self, control: &Control) {
        self.0.write_all(&control.frame()).unwrap();
    }

    fn send(&mut self, message: u8) {
        self.0.write_all(&[0, 0, 0, 1, message]).unwrap();
    }

    fn welcome(&mut self, grace_millis: u32) {
        self.say(&Control::Welcome { token: Token::default(), grace_millis, received: 0 });
    }
}

/// A client that has sent 1, 2 and 3 to a shard that takes the first, answers 10, and redirects it.
fn redirected(grace_millis: u32, addresses: Vec<String>, play: impl FnOnce(Client), then: impl FnOnce() + Send) {
    let origin = Shard::new();
    thread::scope(|scope| {
        scope.spawn(|| {
            let mut peer = origin.accept().0;
            peer.welcome(grace_millis);
            assert_eq!(peer.messages(), [1, 2, 3]);
            peer.send(10);
            peer.say(&Control::Redirect { ticket: TICKET, received: FRAME_BYTES, addresses });
            then();
        });
        let mut client = Client::connect(origin.address("127.0.0.1")).unwrap();
        client.set_timeout(Duration::from_secs(30));
        (1..=3u8).for_each(|message| client.send(message).unwrap());
        play(client);
    });
}

#[test]
fn what_the_old_shard_did_not_receive_goes_to_the_new_one() {
    for (grace_millis, host) in [(GRACE_MILLIS, "127.0.0.1"), (GRACE_MILLIS, "localhost"), (0, "127.0.0.1")] {
        let next = Shard::new();
        let play = |mut client: Client| {
            assert_eq!((client.recv::<u8>().unwrap(), client.moves()), (10, 0));
            client.send(4u8).unwrap();
            assert_eq!((client.recv::<u8>().unwrap(), client.moves()), (20, 1));
            assert_eq!(client.address().socket(), next.0.local_addr().unwrap());
        };
        redirected(grace_millis, vec![next.address(host).replace("tcp", "ws"), next.address(host)], play, || {
            let mut peer = next.admit();
            assert_eq!(peer.messages(), [2, 3, 4]);
            peer.send(20);
        });
    }
}

#[test]
fn a_later_drop_is_resumed_at_the_new_shard_with_counts_from_zero() {
    let next = Shard::new();
    let play = |mut client: Client| {
        assert_eq!([(); 3].map(|()| client.recv::<u8>().unwrap()), [10, 20, 21]);
        assert_eq!((client.moves(), client.resumes()), (1, 1));
    };
    redirected(GRACE_MILLIS, vec![next.address("127.0.0.1")], play, || {
        let mut peer = next.admit();
        assert_eq!(peer.messages(), [2, 3]);
        peer.send(20);
        peer.0.shutdown(std::net::Shutdown::Write).unwrap();
        let (mut peer, first) = next.accept();
        assert_eq!(first, Control::Resume { version: VERSION, token: Token::default(), received: vec![FRAME_BYTES] });
        peer.say(&Control::Welcome { token: TICKET, grace_millis: GRACE_MILLIS, received: FRAME_BYTES });
        assert_eq!(peer.messages(), [3]);
        peer.send(21);
    });
}

#[test]
fn polling_pauses_between_the_messages_of_two_shards() {
    let next = Shard::new();
    let play = |mut client: Client| {
        client.flush().unwrap();
        let polled = [(); 3].map(|()| (client.try_recv::<u8>().unwrap(), client.moves()));
        assert_eq!(polled, [(Some(10), 0), (None, 1), (Some(20), 1)]);
    };
    redirected(GRACE_MILLIS, vec![next.address("127.0.0.1")], play, || {
        let mut peer = next.admit();
        assert_eq!(peer.messages(), [2, 3]);
        peer.send(20);
        peer.say(&Control::Ack(vec![2 * FRAME_BYTES]));
        _ = peer.0.read_to_end(&mut Vec::new());
    });
}

#[test]
fn a_client_that_is_closing_delivers_to_the_new_shard_and_leaves_it() {
    let next = Shard::new();
    let close = |client: Client| client.close().unwrap();
    redirected(GRACE_MILLIS, vec![next.address("127.0.0.1")], close, || {
        // The first attempt fails.
        drop(next.accept());
        let mut peer = next.admit();
        assert_eq!(peer.messages(), [2, 3]);
        peer.say(&Control::Ack(vec![2 * FRAME_BYTES]));
        while peer.next() != Err(Control::Bye) {}
    });
}

#[test]
fn a_shard_that_cannot_be_reached_is_named_with_the_cause() {
    let next = Shard::new();
    let address = next.address("127.0.0.1");
    // It hangs up on everyone.
    thread::spawn(move || next.0.incoming().for_each(drop));
    for (address, cause) in [(address.replace("tcp", "enet"), "no tcp:// address"), (address, "closed")] {
        let close = |client: Client| {
            let error = client.close().unwrap_err();
            assert_matches!(&error, Error::NotMoved { to, .. } if *to == address);
            assert!(error.to_string().contains(cause), "{error}");
        };
        redirected(GRACE_MILLIS, vec![address.clone()], close, || {});
    }
}

#[test]
fn a_refused_ticket_ends_the_session_after_the_farewell() {
    let next = Shard::new();
    let play = |mut client: Client| {
        assert_eq!([(); 2].map(|()| client.recv::<u8>().unwrap()), [10, 99]);
        assert_matches!(client.recv::<u8>(), Err(Error::Ended { label, .. }) if label == "bad_ticket");
        assert_eq!(client.moves(), 0);
    };
    redirected(GRACE_MILLIS, vec![next.address("127.0.0.1")], play, || {
        let mut peer = next.accept().0;
        peer.send(99);
        peer.say(&Control::Close { label: "bad_ticket".into(), text: String::new() });
    });
}
