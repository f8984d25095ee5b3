#![allow(clippy::unwrap_used)]

mod calls;
mod captures;
mod env_files;
mod home;
mod keys;
mod settings;
