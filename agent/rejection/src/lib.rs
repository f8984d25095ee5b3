//! The edge of a refusal: its code for programs, and its words for people and models.
//!
//! Decisions return a typed [`Cause`](stellarsight_core::Cause). Only here does it meet the names
//! of variables, commands and arguments, which differ by [`Audience`].

mod audience;
mod classify;
mod code;
mod failure;
mod next_step;
mod rejection;
mod wording;

pub use self::{
    audience::Audience, code::Code, failure::classify_settle_failure, rejection::Rejection,
};
