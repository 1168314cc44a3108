//! The description of an encoding. What is `pub` here, apart from [`Shape`], is only for derived code.
#![allow(missing_docs)]

/// What a type puts on the wire, as [`Describe`](super::Describe) tells it.
#[derive(Clone, Debug)]
pub struct Shape(pub(super) Form);

#[derive(Clone, Debug)]
pub(super) enum Form {
    Value {
        wire: Wire,
        nullable: bool,
    },
    List(Box<Shape>),
    Array(Box<Shape>, usize),
    Tuple(Vec<Shape>),
    /// Counts as a level of nesting.
    Boxed(Box<Shape>),
    Declared(Declaration),
}

/// A wire type. Numbers hold the name of their Rust type.
#[derive(Clone, Copy, Debug)]
pub enum Wire {
    Bool,
    Number(&'static str),
    Long(&'static str),
    Length,
    Data,
    ShortData,
    Rest,
    Utf,
    UtfIn(&'static str),
    String,
    ShortString,
}

/// The lines of a doc comment.
pub type Docs = &'static [&'static str];

/// A struct or an enum.
#[derive(Clone, Debug)]
pub struct Declaration {
    /// Each use of a generic type is a type of its own, with the labels of its arguments in its name.
    pub name: String,
    /// Where it is declared.
    pub origin: &'static str,
    pub docs: Docs,
    /// A function, because a type may hold itself.
    pub layouts: fn() -> Vec<Layout>,
}

/// A struct, or one variant of an enum.
pub struct Layout {
    pub variant: Option<&'static str>,
    /// `op` or `tag`, and its number.
    pub prefix: Option<(&'static str, u16)>,
    pub droppable: bool,
    pub docs: Docs,
    pub fields: Vec<Field>,
}

pub struct Field {
    pub name: Option<&'static str>,
    pub docs: Docs,
    pub shape: Shape,
}

/// Stands for a const argument in a name.
pub fn constant_label(value: impl ToString) -> String {
    let spell = |it: char| if it.is_ascii_alphanumeric() { it.to_string() } else { format!("x{:x}x", u32::from(it)) };
    value.to_string().chars().map(spell).collect()
}

impl Wire {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Bool => "bool",
            Self::Number(name) | Self::Long(name) => name,
            Self::Length => "length",
            Self::Data => "data",
            Self::ShortData => "shortData",
            Self::Rest => "rest",
            Self::Utf => "utf",
            Self::UtfIn(_) => "utfIn",
            Self::String => "string",
            Self::ShortString => "shortString",
        }
    }
}

impl Shape {
    #[doc(hidden)]
    pub fn declared(declaration: Declaration) -> Self {
        Self(Form::Declared(declaration))
    }

    /// With the wire type that a field chose.
    #[doc(hidden)]
    pub fn written_as(self, wire: Wire) -> Self {
        Self(Form::Value { wire, nullable: matches!(self.0, Form::Value { nullable: true, .. }) })
    }

    /// Stands for a type argument in a name. Different encodings have different labels.
    #[doc(hidden)]
    pub fn label(&self) -> String {
        match &self.0 {
            Form::Value { wire, nullable } => format!("{}{}", wire.name(), if *nullable { "OrNull" } else { "" }),
            Form::List(element) => format!("list_{}", element.label()),
            Form::Array(element, count) => format!("array{count}_{}", element.label()),
            Form::Tuple(parts) => parts.iter().fold(format!("tuple{}", parts.len()), |all, it| all + "_" + &it.label()),
            Form::Boxed(inner) => format!("box_{}", inner.label()),
            Form::Declared(declaration) => declaration.name.clone(),
        }
    }

    /// Adds the declared types that it holds directly.
    pub(super) fn collect(&self, found: &mut Vec<Declaration>) {
        match &self.0 {
            Form::Value { .. } => {}
            Form::List(inner) | Form::Array(inner, _) | Form::Boxed(inner) => inner.collect(found),
            Form::Tuple(parts) => parts.iter().for_each(|part| part.collect(found)),
            Form::Declared(declaration) => found.push(declaration.clone()),
        }
    }
}
