//! Describes message types, and writes their bindings for the JavaScript client.
//!
//! ```
//! use mapbound_protocol::{Decode, Describe, schema::Bindings};
//!
//! /// Asks to move.
//! #[derive(Decode, Describe)]
//! #[message(op = 4)]
//! struct Travel {
//!     map: i32,
//! }
//!
//! let module = Bindings::new().with::<Travel>().javascript("mapbound")?;
//! assert!(module.contains("export const Travel") && module.contains("Asks to move."));
//! # Ok::<(), mapbound_protocol::schema::BindingsError>(())
//! ```

mod built_in;
mod javascript;
pub(crate) mod shape;

pub use shape::Shape;

use shape::{Declaration, Form, Layout};
use std::collections::BTreeMap;

/// A type whose encoding can be told to another language. Usually [derived](macro@crate::Describe).
///
/// A type with a hand-written encoding gives the shape of another that has the same bytes:
///
/// ```
/// # use mapbound_protocol::{Describe, schema::Shape};
/// struct Colour(u32);
///
/// impl Describe for Colour {
///     fn shape() -> Shape {
///         <[u8; 3]>::shape()
///     }
/// }
/// ```
///
/// A field that has no description is a compile error:
///
/// ```compile_fail,E0277
/// # use mapbound_protocol::Describe;
/// struct Colour(u32);
///
/// #[derive(Describe)]
/// struct Paint(Colour);
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no description to make bindings from",
    note = "derive `Describe` beside `Encode` or `Decode`",
    note = "for a hand-written encoding, implement `Describe` with the `shape()` of a type that has the same bytes"
)]
pub trait Describe {
    /// What it puts on the wire.
    fn shape() -> Shape;

    /// The shape of a list of it. Exists so that `u8` can make every run of bytes `data`.
    #[doc(hidden)]
    fn list_shape() -> Shape {
        Shape(Form::List(Box::new(Self::shape())))
    }
}

/// A game's message types, to be written out with every type that they hold.
#[derive(Debug, Default)]
#[must_use]
pub struct Bindings {
    roots: Vec<(&'static str, Shape)>,
}

/// Why there are no bindings for some types.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BindingsError {
    /// A type was given that has no name of its own, such as a tuple.
    #[error("`{0}` has no name to export; wrap it in a struct that derives `Describe`")]
    Unnamed(&'static str),
    /// Two types have one name, and bindings have no modules to keep them apart.
    #[error("{0} and {1} would have the same name in the bindings; rename one")]
    SameName(&'static str, &'static str),
}

/// A declared type, with its layouts worked out.
struct Type {
    declaration: Declaration,
    layouts: Vec<Layout>,
}

impl Bindings {
    /// With no types yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a struct or an enum.
    pub fn with<T: Describe>(mut self) -> Self {
        self.roots.push((std::any::type_name::<T>(), T::shape()));
        self
    }

    /// An ES module with JSDoc types, which exports a codec for each type. It imports the client from `client`: the
    /// package `mapbound`, or a path such as `./mapbound/index.js`.
    pub fn javascript(&self, client: &str) -> Result<String, BindingsError> {
        Ok(javascript::module(&self.types()?, client))
    }

    /// The TypeScript declarations of that module.
    pub fn typescript(&self, client: &str) -> Result<String, BindingsError> {
        Ok(javascript::declarations(&self.types()?, client))
    }

    /// In the order of their names.
    fn types(&self) -> Result<Vec<Type>, BindingsError> {
        let mut unvisited = Vec::new();
        for (name, Shape(form)) in &self.roots {
            let Form::Declared(declaration) = form else { return Err(BindingsError::Unnamed(name)) };
            unvisited.push(declaration.clone());
        }
        let mut types = BTreeMap::<String, Type>::new();
        while let Some(declaration) = unvisited.pop() {
            let name = javascript::type_name(&declaration);
            match types.get(&name).map(|known| known.declaration.origin) {
                Some(origin) if origin == declaration.origin => {}
                Some(origin) => return Err(BindingsError::SameName(origin, declaration.origin)),
                None => {
                    let layouts = (declaration.layouts)();
                    layouts.iter().flat_map(|it| &it.fields).for_each(|field| field.shape.collect(&mut unvisited));
                    types.insert(name, Type { declaration, layouts });
                }
            }
        }
        Ok(types.into_values().collect())
    }
}
