//! An RPC node as a provider runs it: busy, limited, balanced, and configured by someone else.

use std::{sync::Arc, time::Duration};

use axum::body::Body;
use bytes::Bytes;
use http::{
    HeaderValue, Request, Response, StatusCode,
    header::{CONTENT_LENGTH, RETRY_AFTER},
};
use serde_json::{Value, json};
use stellar_xdr::{TransactionEnvelope, TransactionResult, TransactionResultResult};
use stellarsight_stub_wire::{
    Client, fetch,
    stellar::{from_base64, to_base64},
};
use strum::VariantArray;
use tokio::time::Instant;

use super::{Armed, skew};
use crate::{
    record::Message,
    scenario::{Busy, Effect, Fault},
};

/// What a fault remembers from one request to the next.
#[derive(Default)]
pub(super) struct Tally {
    requests: usize,
    /// When the rate limit's second began, and how many requests it has had.
    second: Option<(Instant, u32)>,
}

/// `node` behind these faults, for a network that serves without a recorder.
pub fn behind_faults(node: Client, faults: &[Fault]) -> Result<Client, String> {
    let arm = |fault| Armed::new(fault, &|name| Err(format!("`{name}` has no value here")));
    let faults: Arc<[Armed]> = faults.iter().map(arm).collect::<Result<_, _>>()?;
    Ok(Client::new(tower::service_fn(move |request: Request<Bytes>| {
        let (node, faults) = (node.clone(), faults.clone());
        async move {
            let (headers, body) = (request.headers().clone(), request.body().clone());
            let call = Message { status: None, headers, body };
            let reply = match faults.iter().find_map(|armed| refusal(armed, &call)) {
                Some(refusal) => refusal,
                None => {
                    let (head, body) = fetch(&node, request).await?.into_parts();
                    let reply = Message { status: Some(head.status), headers: head.headers, body };
                    faults.iter().fold(reply, |reply, armed| altered(armed, &call, reply))
                }
            };
            let mut response = Response::new(Body::from(reply.body));
            *response.status_mut() = reply.status.unwrap_or_default();
            *response.headers_mut() = reply.headers;
            Ok(response)
        }
    })))
}

/// What the provider answers in the node's place, if anything.
pub(super) fn refusal(armed: &Armed, request: &Message) -> Option<Message> {
    let fault = &armed.fault;
    let call = request.json().filter(|_| fault.effect.is_providers())?;
    let (method, limit) = (call["method"].as_str()?, fault.limit.unwrap_or(0));
    match fault.effect {
        Effect::Busy => {
            let (nth, every) = (count(armed), fault.every.unwrap_or(1).max(1) as usize);
            let in_turn = Busy::VARIANTS[nth / every % Busy::VARIANTS.len()];
            nth.is_multiple_of(every).then(|| busy(fault.form.unwrap_or(in_turn), &call))
        }
        Effect::RateLimit => {
            let second = &mut armed.tally.lock().second;
            second.take_if(|(began, _)| began.elapsed() >= Duration::from_secs(1));
            let (_, requests) = second.get_or_insert_with(|| (Instant::now(), 0));
            *requests += 1;
            let mut refusal = bare(StatusCode::TOO_MANY_REQUESTS);
            refusal.headers.insert(RETRY_AFTER, HeaderValue::from_static("1"));
            (*requests > limit).then_some(refusal)
        }
        Effect::RequireKey => {
            let given = |name: &str| request.headers.get(name).and_then(|key| key.to_str().ok());
            let (name, _) = fault.headers.iter().find(|(name, key)| given(name) != Some(key))?;
            let message = format!("invalid API key: {}", given(name).unwrap_or("none"));
            Some(Message {
                status: Some(StatusCode::UNAUTHORIZED),
                ..error(&call, -32000, &message)
            })
        }
        Effect::EventsLimit if method == "getEvents" => {
            let is_over = call["params"]["pagination"]["limit"].as_u64()? > limit.into();
            is_over.then(|| error(&call, -32602, &format!("limit must not exceed {limit}")))
        }
        Effect::TryAgainLater if method == "sendTransaction" => {
            Some(result(&call, json!({"status": "TRY_AGAIN_LATER"})))
        }
        Effect::Surge if method == "sendTransaction" => {
            let envelope = from_base64(call["params"]["transaction"].as_str()?).ok()?;
            let TransactionEnvelope::Tx(envelope) = envelope else { return None };
            let outcome = TransactionResultResult::TxInsufficientFee;
            let outcome = to_base64(&TransactionResult { result: outcome, ..Default::default() });
            let is_outbid = envelope.tx.fee < fault.stroops?;
            is_outbid.then(|| result(&call, json!({"status": "ERROR", "errorResultXdr": outcome})))
        }
        _ => None,
    }
}

/// The honest node's reply as this provider's would be.
pub(super) fn altered(armed: &Armed, request: &Message, mut reply: Message) -> Message {
    let fault = &armed.fault;
    if fault.effect == Effect::Replicas {
        let lags = count(armed).is_multiple_of(2);
        return if lags { skew::behind(request, reply, fault.ledgers.unwrap_or(0)) } else { reply };
    }
    if !matches!(fault.effect, Effect::NoDebug | Effect::Surge | Effect::NewerProtocol) {
        return reply;
    }
    let Some(mut answer) = reply.json() else { return reply };
    let Some(Value::Object(result)) = answer.get_mut("result") else { return reply };
    for (key, value) in result {
        match (fault.effect, key.as_str()) {
            (Effect::NoDebug, "error") => {
                let error = value.as_str().and_then(|log| log.lines().next()).unwrap_or_default();
                *value = format!("{error}\nDebugInfo not available").into();
            }
            (Effect::Surge, "inclusionFee") => {
                let figures = value.as_object_mut().into_iter().flatten();
                for (_, fee) in figures.filter(|(name, _)| !name.ends_with("Count")) {
                    *fee = fault.stroops.unwrap_or(0).to_string().into();
                }
            }
            (Effect::NewerProtocol, "protocolVersion") => {
                *value = (value.as_u64().unwrap_or(0) + 1).into();
            }
            // Version 5 of the meta, which no protocol has so far.
            (Effect::NewerProtocol, "resultMetaXdr") => *value = "AAAABQAAAAA=".into(),
            _ => {}
        }
    }
    reply.headers.remove(CONTENT_LENGTH);
    Message { body: answer.to_string().into(), ..reply }
}

/// How many requests the fault had before this one.
fn count(armed: &Armed) -> usize {
    let requests = &mut armed.tally.lock().requests;
    std::mem::replace(requests, *requests + 1)
}

fn busy(form: Busy, call: &Value) -> Message {
    match form {
        Busy::QueueFull if call["method"] == "simulateTransaction" => {
            result(call, json!({"error": "preflight queue full", "latestLedger": 0}))
        }
        Busy::QueueFull | Busy::Backlog => error(call, -32004, "the request queue is full"),
        Busy::TimeLimit => error(call, -32001, "request exceeded processing limit threshold"),
        Busy::BadGateway => bare(StatusCode::BAD_GATEWAY),
        Busy::Unavailable => bare(StatusCode::SERVICE_UNAVAILABLE),
        Busy::GatewayTimeout => bare(StatusCode::GATEWAY_TIMEOUT),
    }
}

fn bare(status: StatusCode) -> Message {
    Message { status: Some(status), ..Message::default() }
}

fn result(call: &Value, result: Value) -> Message {
    let body = json!({"jsonrpc": "2.0", "id": call["id"], "result": result});
    Message { body: body.to_string().into(), ..bare(StatusCode::OK) }
}

fn error(call: &Value, code: i32, message: &str) -> Message {
    let error = json!({"code": code, "message": message});
    let body = json!({"jsonrpc": "2.0", "id": call["id"], "error": error});
    Message { body: body.to_string().into(), ..bare(StatusCode::OK) }
}
