#![allow(clippy::unwrap_used)]

mod answers;
mod damage;
mod fixture;
mod locks;
mod migration;
mod payments;
mod spending;
