//! What a handler answered, and its form over HTTP.

use std::{convert::Infallible, time::Duration};

use axum::{
    Json,
    body::Body,
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::{
    HeaderMap, HeaderName, HeaderValue, StatusCode,
    header::{CONTENT_LENGTH, CONTENT_TYPE},
};
use serde_json::{Value, json};

use crate::services::download_chunks;

pub(crate) const EVENT_STREAM: &str = "text/event-stream";

#[derive(Clone)]
pub(crate) struct Reply {
    pub(crate) status: StatusCode,
    pub(crate) headers: HeaderMap,
    pub(crate) content: Content,
}

/// A stream is held as its description, so that a reply can be kept and given again.
#[derive(Clone)]
pub(crate) enum Content {
    Empty,
    Json(Value),
    /// UTF-8.
    Text(Bytes),
    /// With its media type.
    Binary(String, Bytes),
    /// Server-sent events, this far apart.
    Events {
        data: Vec<String>,
        gap: Duration,
    },
    /// A made-up file of this many bytes.
    Download(u64),
}

impl Reply {
    pub(crate) fn ok(content: Content) -> Self {
        Self { status: StatusCode::OK, headers: HeaderMap::new(), content }
    }

    pub(crate) fn error(status: StatusCode, cause: &str) -> Self {
        Self { status, ..Self::ok(Content::Json(json!({ "error": cause }))) }
    }

    pub(crate) fn with_header(mut self, name: HeaderName, value: &str) -> Self {
        self.headers.extend(HeaderValue::from_str(value).ok().map(|value| (name, value)));
        self
    }

    pub(crate) fn failed(&self) -> bool {
        self.status.as_u16() >= 400
    }
}

impl IntoResponse for Reply {
    fn into_response(self) -> Response {
        let content = match self.content {
            Content::Empty => Body::empty().into_response(),
            Content::Json(value) => Json(value).into_response(),
            Content::Text(text) => typed("text/plain; charset=utf-8", text.into()),
            Content::Binary(media_type, bytes) => typed(&media_type, bytes.into()),
            Content::Events { data, gap } => typed(EVENT_STREAM, events(data, gap)),
            Content::Download(bytes) => {
                let chunks = stream::iter(download_chunks(bytes).map(Ok::<_, Infallible>));
                let content = typed("application/octet-stream", Body::from_stream(chunks));
                ([(CONTENT_LENGTH, bytes)], content).into_response()
            }
        };
        (self.status, self.headers, content).into_response()
    }
}

pub(crate) fn typed(media_type: &str, body: Body) -> Response {
    ([(CONTENT_TYPE, media_type)], body).into_response()
}

fn events(data: Vec<String>, gap: Duration) -> Body {
    Body::from_stream(stream::iter(data).enumerate().then(move |(nth, data)| async move {
        if nth > 0 && !gap.is_zero() {
            tokio::time::sleep(gap).await;
        }
        Ok::<_, Infallible>(format!("data: {}\n\n", data.replace('\n', "\ndata: ")))
    }))
}
