//! The two ways a stub touches the world, both replaceable by the harness.

use std::{sync::Arc, time::SystemTime};

use axum::{Router, body::Body};
use bytes::Bytes;
use http::{Request, Response, header::CONTENT_TYPE};
use serde::Serialize;
use tower::{BoxError, ServiceExt, util::BoxCloneSyncService};

/// Far above any answer that one stub expects of another, and an end to an endless one.
const ANSWER_BYTES_MAX: usize = 4 << 20;

/// Sends a request with an absolute URL: over a socket, or straight into another router.
pub type Client = BoxCloneSyncService<Request<Bytes>, Response<Body>, BoxError>;

/// The wall clock. Scenarios derive it from tokio's paused clock.
pub type Clock = Arc<dyn Fn() -> SystemTime + Send + Sync>;

/// A client that hands every request to `router`, whatever its host.
pub fn client_of(router: Router) -> Client {
    Client::new(tower::service_fn(move |request: Request<Bytes>| {
        let answer = router.clone().oneshot(request.map(Body::from));
        async move { Ok(answer.await?) }
    }))
}

/// Sends a request and reads the whole answer, within a size limit.
pub async fn fetch(client: &Client, request: Request<Bytes>) -> Result<Response<Bytes>, BoxError> {
    let (head, body) = client.clone().oneshot(request).await?.into_parts();
    Ok(Response::from_parts(head, axum::body::to_bytes(body, ANSWER_BYTES_MAX).await?))
}

/// Posts a JSON document and reads the whole answer, whatever its status.
pub async fn post_json(
    client: &Client,
    url: &str,
    document: &impl Serialize,
) -> Result<Response<Bytes>, BoxError> {
    let body = Bytes::from(serde_json::to_vec(document)?);
    fetch(client, Request::post(url).header(CONTENT_TYPE, "application/json").body(body)?).await
}
