//! Stands between the bots and a server, and tampers with the views that pass.

use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::thread;

use mapbound::protocol::{self, Rest, frame};

use crate::messages::Reply;

/// Is given the connection's number and a view message, and gives the messages to send in its place.
pub(super) trait Tamper: FnMut(usize, Vec<u8>) -> Vec<Vec<u8>> + Clone + Send + 'static {}

impl<T: FnMut(usize, Vec<u8>) -> Vec<Vec<u8>> + Clone + Send + 'static> Tamper for T {}

/// Relays so many connections to `server`, each with its own copy of `tamper`.
pub(super) fn relay(server: SocketAddr, connections: usize, tamper: impl Tamper) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    thread::spawn(move || {
        for (number, client) in listener.incoming().take(connections).enumerate() {
            let sockets = [client.unwrap(), TcpStream::connect(server).unwrap()];
            sockets.iter().for_each(|socket| socket.set_nodelay(true).unwrap());
            let [mut client, mut server] = sockets.each_ref().map(|socket| socket.try_clone().unwrap());
            thread::spawn(move || {
                _ = io::copy(&mut client, &mut server);
                server.shutdown(Shutdown::Both)
            });
            let mut tamper = tamper.clone();
            thread::spawn(move || pass_down(sockets, |view| tamper(number, view)));
        }
    });
    address
}

fn pass_down(
    [mut client, mut server]: [TcpStream; 2],
    mut tamper: impl FnMut(Vec<u8>) -> Vec<Vec<u8>>,
) -> io::Result<()> {
    loop {
        let mut header = [0; frame::HEADER_BYTES];
        server.read_exact(&mut header)?;
        let (mut body, mut out) = (vec![0; u32::from_be_bytes(header) as usize], Vec::new());
        server.read_exact(&mut body)?;
        match protocol::decode(&body).unwrap() {
            Reply::View(Rest(view)) => {
                tamper(view.to_vec()).iter().for_each(|view| frame::write(&mut out, Reply::View(Rest(view))).unwrap());
            }
            other => frame::write(&mut out, other).unwrap(),
        }
        client.write_all(&out)?;
    }
}
