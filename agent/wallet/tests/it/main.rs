#![allow(clippy::unwrap_used)]

mod calls;
mod captures;
mod home;
mod keys;
mod settings;
