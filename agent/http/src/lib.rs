//! The HTTP seam of stellarsight: one request to one response, with bounded reads,
//! retries and a guard on where a request may go.
//!
//! Production sends over sockets. Scenarios plug in a [`Transport`] that calls routers in process.

mod client;
mod clock;
mod coding;
mod guard;
mod outgoing;
mod proxy;
mod sockets;
mod transport;
pub mod urls;

pub use self::{
    client::{HEADER_BYTES_MAX, Http, Limits, read_body, read_prefix},
    clock::Clock,
    guard::{Guard, is_public},
    outgoing::{Chunks, Outgoing},
    proxy::Proxies,
    transport::{Body, HttpError, Reach, Transport},
};
