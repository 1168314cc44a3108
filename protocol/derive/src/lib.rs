//! Derives the encoding of mapbound's typed messages.
//!
//! Use the macros through `mapbound::protocol`, `mapbound_client::protocol` or `mapbound_protocol`.
//!
//! A declaration is first checked and turned into a model of what goes on the wire. The code generators read only
//! that model.

mod attributes;
mod decode;
mod describe;
mod encode;
mod model;
mod protocol_path;
#[cfg(test)]
mod tests;

use proc_macro::TokenStream;
use syn::{DeriveInput, Path, parse_macro_input};

use model::Message;

/// Derives `Encode`: the opcode or tag, if any, then each field in the order declared.
///
/// | `#[message(..)]` | On | Meaning |
/// |---|---|---|
/// | `op = 102` | a struct, or every variant | begins with this `short`; a struct without one is a plain record |
/// | `tag = 1` | the same, in place of `op` | begins with this `byte` |
/// | `droppable` | a struct or variant | may be dropped when the recipient falls behind |
/// | `unsequenced` | a struct or variant | the same, and on ENet it may arrive out of order |
/// | `lane = 2` | a struct or variant | travels in this lane instead of lane 0 |
/// | `string`, `short_string` | a text field | this wire type instead of `utf` |
/// | `charset = GBK` | a text field | `utf` in the charset that this constant of `Charset` names |
/// | `short_data` | a bytes field | this wire type instead of `data` |
/// | `length` | a `u32` field | this wire type instead of `int` |
/// | `crate = path` | a struct or enum | the path of the protocol crate, if `Cargo.toml` does not tell |
#[proc_macro_derive(Encode, attributes(message))]
pub fn derive_encode(input: TokenStream) -> TokenStream {
    derive(input, encode::expand)
}

/// Derives `Decode`, from the same attributes as [`Encode`](macro@Encode).
///
/// Each lifetime of the type may borrow from the message body.
#[proc_macro_derive(Decode, attributes(message))]
pub fn derive_decode(input: TokenStream) -> TokenStream {
    derive(input, decode::expand)
}

/// Derives `Describe`, from the same attributes as [`Encode`](macro@Encode), so that bindings can be generated.
///
/// Doc comments are kept.
#[proc_macro_derive(Describe, attributes(message))]
pub fn derive_describe(input: TokenStream) -> TokenStream {
    derive(input, describe::expand)
}

fn derive(input: TokenStream, expand: fn(&Message, &Path) -> proc_macro2::TokenStream) -> TokenStream {
    let input = parse_macro_input!(input as DeriveInput);
    match Message::new(&input) {
        Ok(message) => expand(&message, &message.protocol.clone().unwrap_or_else(protocol_path::find)).into(),
        Err(error) => error.into_compile_error().into(),
    }
}
