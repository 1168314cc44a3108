//! What the page's type check rests on. `tests/interop/browser` plays the page itself.

#[test]
fn the_pages_message_types_are_those_of_the_game() {
    let fresh = mapbound_cli::messages::bindings().typescript("./mapbound/index.js").unwrap();
    assert!(
        include_str!("../web/messages.d.ts").replace("\r\n", "\n") == fresh,
        "the messages have changed; run `mapbound bindings --import ./mapbound/index.js --out bin/web/messages.js`"
    );
}
