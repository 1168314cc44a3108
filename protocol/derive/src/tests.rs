//! Checks that each mistake in a declaration is a compile error that names it.

use crate::model::Message;

#[track_caller]
fn assert_refused(declaration: &str, reason: &str) {
    let input = syn::parse_str(declaration).unwrap();
    assert_eq!(Message::new(&input).err().map(|error| error.to_string()).as_deref(), Some(reason));
}

#[test]
fn a_duplicate_opcode_names_its_first_owner() {
    assert_refused("enum M { #[message(op = 16)] A, #[message(op = 0x10)] B }", "opcode 16 is already taken by `A`");
    assert_refused("enum M { #[message(tag = 1)] A, #[message(tag = 1)] B }", "tag 1 is already taken by `A`");
}

#[test]
fn every_variant_needs_an_opcode_of_the_same_width() {
    let missing = "`B` needs `#[message(op = ..)]`, or `#[message(tag = ..)]` for one byte";
    assert_refused("enum M { #[message(op = 1)] A, B }", missing);
    assert_refused("enum M { B = 1 }", missing);
    let mixed = "`B` and `A` must both use `op` or both use `tag`";
    assert_refused("enum M { #[message(op = 1)] A, #[message(tag = 2)] B }", mixed);
}

#[test]
fn rest_must_be_last() {
    let reason = "`Rest` takes every remaining byte, so it must be the last field";
    assert_refused("struct M<'a> { text: Rest<'a>, id: u8 }", reason);
    assert_refused("enum M<'a> { #[message(op = 1)] A(protocol::Rest<'a>, Rest<'a>) }", reason);
}

#[test]
fn numbers_are_literals_in_range() {
    for op in ["op = 65536", "op = -1", "op = LOGIN", "op"] {
        let reason = "`op` takes a literal number from 0 to 65535, as in `op = 1`";
        assert_refused(&format!("#[message({op})] struct M;"), reason);
    }
    assert_refused("#[message(tag = 256)] struct M;", "`tag` takes a literal number from 0 to 255, as in `tag = 1`");
}

#[test]
fn no_option_is_silently_ignored() {
    assert_refused(
        "#[message(opcode = 1)] struct M;",
        "expected `op`, `tag`, `lane`, `droppable`, `unsequenced` or `crate`",
    );
    assert_refused("#[message(op = 1, tag = 1)] struct M;", "give one `op` or one `tag`");
    assert_refused("#[message(droppable, unsequenced)] struct M;", "give one `droppable` or one `unsequenced`");
    assert_refused("#[message(unsequenced)] enum M { A }", "`unsequenced` belongs on each variant, not on the enum");
    assert_refused("#[message(lane = 1)] #[message(lane = 2)] struct M;", "`lane` is given twice");
    assert_refused("#[message(lane = 1)] enum M { A }", "`lane` belongs on each variant, not on the enum");
    assert_refused("enum M { #[message(crate = p)] A }", "`crate` belongs on the enum, not on a variant");
}

#[test]
fn a_field_takes_one_known_wire_type() {
    assert_refused("struct M(#[message(string, short_string)] String);", "a field has only one wire type");
    let unknown = "expected `string`, `short_string`, `short_data`, `charset` or `length`";
    assert_refused("struct M(#[message(op = 1)] u8);", unknown);
    let quoted = "name a constant of `Charset`, without quotes, as in `charset = GBK`";
    assert_refused(r#"struct M(#[message(charset = "GBK")] String);"#, quoted);
}

#[test]
fn unions_and_empty_enums_are_not_messages() {
    assert_refused("union M { a: u8 }", "a message is a struct or an enum, not a union");
    assert_refused("enum M {}", "a message enum needs at least one variant");
}
