//! The two ways a stub touches the world, both replaceable by the harness.

use std::{sync::Arc, time::SystemTime};

use axum::body::Body;
use bytes::Bytes;
use http::{Request, Response};
use tower::{BoxError, util::BoxCloneSyncService};

/// Sends a request with an absolute URL: over a socket, or straight into another router.
pub type Client = BoxCloneSyncService<Request<Bytes>, Response<Body>, BoxError>;

/// The wall clock. Scenarios derive it from tokio's paused clock.
pub type Clock = Arc<dyn Fn() -> SystemTime + Send + Sync>;
