//! The HTTP seam of stellarsight: one request to one response, with bounded reads, patient
//! retries and a guard on where a request may go.
//!
//! Production sends over sockets. Scenarios plug in a [`Transport`] that calls routers in process.

mod client;
mod clock;
mod guard;
mod sockets;
mod transport;

pub use client::{HEADER_BYTES_MAX, Http, Limits, read_body};
pub use clock::Clock;
pub use guard::{Guard, is_public};
pub use transport::{Body, HttpError, Reach, Transport};
