//! The chat example, as its users would run it.

use crate::support::*;
use mapbound::client::Client;
use mapbound::protocol::Decode;

#[derive(Debug, PartialEq, Decode)]
#[message(op = 1)]
struct Said(String, String);

#[test]
fn the_chat_example_is_at_most_30_lines() {
    assert!(include_str!("../../../server/examples/chat.rs").lines().count() <= 30);
}

#[test]
fn the_chat_example_chats_and_has_the_whole_command_line() {
    let mut shard = serve(CHAT, "--log-format json");
    let said = |name: &str| Said(name.into(), "héllo".into());
    let [mut ann, bob] = ["ann", "bob"].map(|name| {
        let mut client = Client::connect(shard.address()).unwrap();
        client.send(name).unwrap();
        client.send("héllo").unwrap();
        assert_eq!(client.recv::<Said>().unwrap(), said(name));
        client
    });
    assert_eq!(ann.recv::<Said>().unwrap(), said("bob"));
    drop((ann, bob));
    shard.stop();
    assert_mentions(&shard.log(), &[r#""message":"stopped""#]);
}
