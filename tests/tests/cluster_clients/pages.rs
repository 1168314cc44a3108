//! A browser's page comes from one shard, and follows its player to another.

use crate::pair::Pair;
use mapbound::client::Scheme;
use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpStream};

fn is_admitted(shard: SocketAddr, origin: &str) -> bool {
    let (mut socket, mut status) = (TcpStream::connect(shard).unwrap(), String::new());
    let upgrade = "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13";
    let key = "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==";
    write!(socket, "GET / HTTP/1.1\r\nHost: {shard}\r\nOrigin: {origin}\r\n{upgrade}\r\n{key}\r\n\r\n").unwrap();
    BufReader::new(socket).read_line(&mut status).unwrap();
    status.contains("101")
}

#[test]
#[ignore = "needs PostgreSQL and NATS"]
fn a_shard_admits_the_pages_of_its_cluster_and_no_others() {
    let pair = Pair::new(&[]);
    let (near, far) = (pair.near.socket(Scheme::Ws), pair.far.socket(Scheme::Ws));
    let by_name = format!("http://localhost:{}", near.port());
    assert!(is_admitted(far, &format!("http://{near}")) && is_admitted(far, &by_name) && is_admitted(near, &by_name));
    let strangers = [format!("https://{near}"), format!("http://{}", pair.near.socket(Scheme::Tcp)), "null".into()];
    assert!(!strangers.iter().any(|origin| is_admitted(far, origin)));
}
