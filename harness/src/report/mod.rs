//! A run's record, written out for people and for programs.

mod aliases;
mod exchange;
mod summary;
mod transcript;
mod value;

pub use self::{
    aliases::Aliases,
    exchange::Caption,
    summary::{Status, Verdict, json, junit},
    transcript::transcript,
    value::{cut, printable},
};
