//! A run's record, written out for people and for programs.

mod aliases;
mod exchange;
pub(crate) mod style;
mod summary;
mod transcript;
mod value;

pub(crate) use self::transcript::{heading, is_shown, transfer_line};
pub use self::{
    aliases::Aliases,
    exchange::Caption,
    summary::{Status, Verdict, json, junit},
    transcript::transcript,
    value::{cut, printable},
};
