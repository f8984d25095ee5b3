//! A world without sockets, in which every server gives the fuzzer's answer.

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use serde_json::{Value, json};
use stellarsight_http::{Body, Http, HttpError, Outgoing, Reach, Transport};

struct Canned(Bytes);

pub fn answering(body: &[u8]) -> Http {
    Http::new(Canned(Bytes::copy_from_slice(body)))
}

pub fn block_on(work: impl Future<Output = ()>) {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_time().start_paused(true).build().expect("a runtime").block_on(work);
}

impl Transport for Canned {
    fn send(
        &self,
        request: Request<Outgoing>,
        _: Reach,
    ) -> BoxFuture<'_, Result<Response<Body>, HttpError>> {
        let Outgoing::Whole(sent) = request.body() else { unreachable!("nothing here uploads") };
        let message: Value = serde_json::from_slice(sent).unwrap_or_default();
        // An MCP handshake succeeds, so that the input reaches the reader of tool results.
        let body = match message["method"].as_str() {
            Some("initialize") => handshake(&message),
            _ => self.0.clone(),
        };
        let is_stream = body.starts_with(b"data:");
        let response = Response::builder()
            .header(
                "content-type",
                if is_stream { "text/event-stream" } else { "application/json" },
            )
            .body(Full::new(body).map_err(|never| match never {}).boxed_unsync());
        Box::pin(async { Ok(response.expect("a valid head")) })
    }
}

fn handshake(request: &Value) -> Bytes {
    let server = json!({"name": "canned", "version": "1"});
    let result = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": server});
    json!({"jsonrpc": "2.0", "id": request["id"], "result": result}).to_string().into()
}
