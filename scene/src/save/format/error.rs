//! Why a value cannot be written or read, and where in it.

use std::fmt::{self, Display};

pub(super) type Result<T = ()> = std::result::Result<T, Error>;

/// Boxed, so that results stay small in the frames of a deep value.
#[derive(Debug)]
pub(super) struct Error(Box<Details>);

#[derive(Debug)]
struct Details {
    message: String,
    /// The innermost step first.
    path: Vec<String>,
    missing: Option<&'static str>,
}

impl Error {
    #[cold]
    pub(super) fn new(message: impl Display) -> Self {
        Self(Box::new(Details { message: message.to_string(), path: Vec::new(), missing: None }))
    }

    pub(super) fn damaged(cause: impl Display) -> Self {
        Self::new(format_args!("the save is damaged: {cause}"))
    }

    pub(super) fn too_deep() -> Self {
        Self::new(format_args!("it is nested more than {} levels deep", super::DEPTH_MAX))
    }

    pub(super) fn within(mut self, step: impl Display) -> Self {
        self.0.path.push(step.to_string());
        self
    }

    /// The field that is missing from the struct being read, and not from a part of it.
    pub(super) fn missing(&self) -> Option<&'static str> {
        self.0.missing.filter(|_| self.0.path.is_empty())
    }

    /// Says that a field could not be filled in.
    pub(super) fn unfilled(mut self, field: &str) -> Self {
        if self.0.path.is_empty() {
            self.0.message = format!("the save lacks it, and {}; give it `#[serde(default)]`", self.0.message);
        }
        self.within(field)
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.0.path.is_empty() {
            write!(f, "`{}`: ", self.0.path.iter().rev().map(String::as_str).collect::<Vec<_>>().join("."))?;
        }
        f.write_str(&self.0.message)
    }
}

impl std::error::Error for Error {}

impl serde::ser::Error for Error {
    fn custom<T: Display>(message: T) -> Self {
        Self::new(message)
    }
}

impl serde::de::Error for Error {
    fn custom<T: Display>(message: T) -> Self {
        Self::new(message)
    }

    /// The message is seen only where the field cannot be filled in.
    fn missing_field(field: &'static str) -> Self {
        let mut error = Self::new(format_args!("the save lacks the field `{field}`; give it `#[serde(default)]`"));
        error.0.missing = Some(field);
        error
    }
}

impl From<minicbor::decode::Error> for Error {
    fn from(error: minicbor::decode::Error) -> Self {
        Self::damaged(error)
    }
}

impl From<minicbor::encode::Error<!>> for Error {
    fn from(error: minicbor::encode::Error<!>) -> Self {
        Self::new(error)
    }
}
