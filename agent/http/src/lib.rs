//! The HTTP seam of stellarsight: one request to one response, with bounded reads,
//! retries and a guard on where a request may go.
//!
//! Production sends over sockets. Scenarios plug in a [`Transport`] that calls routers in process.

mod client;
mod clock;
mod coding;
mod guard;
mod sockets;
mod transport;
pub mod urls;

pub use self::{
    client::{HEADER_BYTES_MAX, Http, Limits, read_body},
    clock::Clock,
    guard::{Guard, is_public},
    transport::{Body, HttpError, Reach, Transport},
};
