//! The outside RPC, which may want a key, be busy, or be several replicas behind one URL.

use std::{
    env,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use axum::body::Body;
use bytes::Bytes;
use http::{HeaderValue, Request, Response, header::CONTENT_TYPE};
use serde_json::Value;
use stellarsight_stellar::Access;
use stellarsight_stub_wire::{Client, fetch, stellar::rpc::Rpc};
use stellarsight_wallet::{Env, settings::rpc_headers};
use tokio::time::{Instant, sleep};
use tower::BoxError;
use url::Url;

use super::sockets;

/// Just under the time that a stub gives one call.
const RETRY_TIME_MAX: Duration = Duration::from_secs(9);
/// The pause doubles between these, and jitter takes off up to half.
const PAUSE_MIN: Duration = Duration::from_millis(50);
const PAUSE_MAX: Duration = Duration::from_millis(400);

/// Who asks.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Asker {
    /// The set-up and the stubs are not under test, so they get a calm node.
    Stub,
    /// The same, but it asks for a transaction only once, when it knows that there is one.
    Auditor,
    /// An agent meets the node as it is, but never as it was before the story's set-up.
    Agent,
}

pub(super) struct Node {
    client: Client,
    access: Access,
    highest: AtomicU64,
    /// The height at which the latest set-up was seen to be done.
    set_up_at: AtomicU64,
}

impl Node {
    pub(super) fn new(url: &Url) -> Result<Self, String> {
        let name = "STELLAR_RPC_HEADERS";
        let given = Env::from_pairs(env::var(name).map(|value| (name, value)));
        let access = Access::new(url.clone(), rpc_headers(&given).map_err(|it| it.reason)?);
        Ok(Self { client: sockets(), access, highest: 0.into(), set_up_at: 0.into() })
    }

    pub(super) fn rpc(self: &Arc<Self>, asker: Asker) -> Rpc {
        let node = self.clone();
        let client = Client::new(tower::service_fn(move |request: Request<Bytes>| {
            let node = node.clone();
            async move { Ok(node.ask(asker, request.into_body()).await?.0) }
        }));
        Rpc::new(client, self.access.url().origin().ascii_serialization())
    }

    pub(super) fn note_set_up(&self) {
        self.set_up_at.store(self.highest.load(Ordering::Relaxed), Ordering::Relaxed);
    }

    /// The reply, and its body as JSON.
    pub(super) async fn ask(
        &self,
        asker: Asker,
        call: Bytes,
    ) -> Result<(Response<Body>, Value), BoxError> {
        let (deadline, mut pause) = (Instant::now() + RETRY_TIME_MAX, PAUSE_MIN);
        let floor = if asker == Asker::Agent { &self.set_up_at } else { &self.highest };
        let floor = floor.load(Ordering::Relaxed);
        loop {
            let mut request = Request::post(self.access.url().as_str()).body(call.clone())?;
            *request.headers_mut() = self.access.headers().clone();
            request
                .headers_mut()
                .insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
            let answer = fetch(&self.client, request).await?;
            let reply: Value = serde_json::from_slice(answer.body()).unwrap_or_default();
            let (is_busy, height) = (is_busy(answer.status().as_u16(), &reply), height(&reply));
            self.highest.fetch_max(height.unwrap_or(0), Ordering::Relaxed);
            let asks_again = match is_busy {
                true => asker != Asker::Agent,
                false => height.is_some_and(|height| height < floor) && !will_do(asker, &reply),
            };
            if !asks_again {
                return Ok((self.passed_on(answer, &reply)?, reply));
            }
            if Instant::now() + pause >= deadline {
                return Err("it stayed busy, or behind a ledger that it had shown".into());
            }
            sleep(pause.mul_f64(0.5 + fastrand::f64() / 2.0)).await;
            pause = PAUSE_MAX.min(pause * 2);
        }
    }

    /// The body is whole and decoded by now, so of its headers only these still apply.
    fn passed_on(&self, answer: Response<Bytes>, reply: &Value) -> http::Result<Response<Body>> {
        let mut response = Response::builder().status(answer.status());
        for name in ["content-type", "date", "retry-after"] {
            if let Some(value) = answer.headers().get(name) {
                response = response.header(name, value);
            }
        }
        // An error may quote the key, and would bring it into a transcript.
        response.body(match reply["result"].is_null() {
            true => self.access.redact(&String::from_utf8_lossy(answer.body())).into(),
            false => answer.into_body().into(),
        })
    }
}

fn is_busy(status: u16, reply: &Value) -> bool {
    let result = &reply["result"];
    let is_own_error = |error: &str| !error.is_empty() && !error.starts_with("HostError");
    matches!(status, 429 | 502..=504)
        || matches!(reply["error"]["code"].as_i64(), Some(-32001 | -32004 | -32005 | -32603))
        || result["error"].as_str().is_some_and(is_own_error)
        || result["status"] == "TRY_AGAIN_LATER"
}

/// Whether it is as good from a replica that lags. Whoever polls asks again anyway.
fn will_do(asker: Asker, reply: &Value) -> bool {
    match reply["result"]["status"].as_str() {
        Some("PENDING" | "DUPLICATE" | "SUCCESS" | "FAILED") => true,
        Some("NOT_FOUND") => asker != Asker::Auditor,
        _ => false,
    }
}

/// The replica's latest ledger. One that refuses a ledger ends its message with that.
pub(super) fn height(reply: &Value) -> Option<u64> {
    let (result, error) = (&reply["result"], &reply["error"]);
    let refusal = error["message"].as_str().filter(|it| it.contains("ledger range"));
    let named = refusal.and_then(|message| message.rsplit(' ').next()?.parse().ok());
    result["latestLedger"].as_u64().or(result["sequence"].as_u64()).or(named)
}
