//! Receiving a request. A slow sender waits here, where it holds nothing that others need.

use std::{pin::pin, time::Duration};

use bytes::Bytes;
use http::Request;
use http_body::Body;
use http_body_util::BodyExt;

use crate::refusal::Refusal;

pub(crate) const BODY_BYTES_MAX: usize = 64 * 1024;
pub(crate) const BODY_TIMEOUT: Duration = Duration::from_secs(30);

/// A request whose client has nothing more to send.
pub(crate) type Received = Request<Result<Bytes, Refusal>>;

pub(crate) async fn receive(request: Request<impl Body<Data = Bytes>>) -> Received {
    let (head, body) = request.into_parts();
    let body = tokio::time::timeout(BODY_TIMEOUT, read(body)).await;
    Request::from_parts(head, body.unwrap_or(Err(Refusal::Incomplete)))
}

/// Copies each chunk out. Keeping them would let one-byte chunks pin a read buffer each.
async fn read(body: impl Body<Data = Bytes>) -> Result<Bytes, Refusal> {
    if body.size_hint().lower() > BODY_BYTES_MAX as u64 {
        return Err(Refusal::TooLarge);
    }
    let (mut body, mut whole) = (pin!(body), Vec::new());
    while let Some(frame) = body.frame().await {
        let Ok(chunk) = frame.map_err(|_| Refusal::Incomplete)?.into_data() else { continue };
        if whole.len() + chunk.len() > BODY_BYTES_MAX {
            return Err(Refusal::TooLarge);
        }
        whole.extend_from_slice(&chunk);
    }
    Ok(whole.into())
}
