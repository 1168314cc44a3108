//! What bindings refuse. `tests/interop/js` runs the ones that they write.

use mapbound_protocol::Describe;
use mapbound_protocol::schema::{Bindings, BindingsError};
use std::assert_matches;

#[test]
fn two_types_of_one_name_are_refused() {
    #[derive(Describe)]
    struct Item;
    let bindings = Bindings::new().with::<Item>().with::<Item>();
    assert_eq!(bindings.javascript("mapbound").unwrap().matches("export const Item").count(), 1);
    {
        #[derive(Describe)]
        struct Item;
        assert_matches!(bindings.with::<Item>().javascript("mapbound"), Err(BindingsError::SameName(..)));
    }
}

#[test]
fn a_type_with_no_name_is_refused() {
    assert_eq!(Bindings::new().with::<(u8, u8)>().typescript("mapbound"), Err(BindingsError::Unnamed("(u8, u8)")));
}
