//! x402 over plain HTTP.

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::{DefaultBodyLimit, State},
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use http::{
    HeaderMap, HeaderValue, StatusCode,
    header::{CACHE_CONTROL, CONTENT_TYPE},
    request::Parts,
};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use stellarsight_stub_wire::{Object, PaymentPayload, PaymentRequired, X402_VERSION, header};

use crate::{
    Manner, Seller,
    call::{Arguments, Call, echo_headers},
    facilitator::{Receipt, Setback},
    form, mcp,
    reply::Reply,
    route::{Answer, ChallengeForm, Route},
    sale::{Outcome, ask_again, transact},
};

/// A request is held in memory whole.
const UPLOAD_BYTES_MAX: usize = 128 << 20;
/// For a service or tool that works on a tree of its JSON.
const JSON_BYTES_MAX: usize = 2 << 20;

/// Routes change while the seller runs, so one handler looks each request up.
pub(crate) fn router(seller: Seller) -> Router {
    Router::new().fallback(serve).layer(DefaultBodyLimit::max(UPLOAD_BYTES_MAX)).with_state(seller)
}

async fn serve(State(seller): State<Seller>, head: Parts, body: Bytes) -> Response {
    let at_path = seller.routes_at(head.uri.path());
    let takes_json = |route: &Arc<Route>| {
        route.tool.is_some() || !(route.params.is_empty() || route.takes_files())
    };
    if body.len() > JSON_BYTES_MAX && at_path.iter().any(takes_json) {
        return Reply::error(StatusCode::PAYLOAD_TOO_LARGE, "the body is over 2 MiB")
            .into_response();
    }
    if at_path.iter().any(|route| route.tool.is_some()) {
        return mcp::serve(&seller, at_path, &head, &body).await;
    }
    if let Some(route) = at_path.iter().find(|route| route.method == head.method) {
        return sell(&seller, route.clone(), &head, &body).await;
    }
    match (head.uri.path(), at_path.first()) {
        (_, Some(route)) => {
            let refusal = Reply::error(StatusCode::METHOD_NOT_ALLOWED, "method not allowed");
            ([("allow", route.method.as_str())], refusal).into_response()
        }
        ("/health", None) => Json(json!({ "ok": true })).into_response(),
        ("/.well-known/x402", None) => {
            Json(json!({ "x402Version": X402_VERSION, "resources": seller.listings() }))
                .into_response()
        }
        _ => Reply::error(StatusCode::NOT_FOUND, "no such route; see /.well-known/x402")
            .into_response(),
    }
}

async fn sell(seller: &Seller, route: Arc<Route>, head: &Parts, body: &Bytes) -> Response {
    let (manner, form) = (seller.manner(), route.challenge);
    let call = read_call(seller, &route, head, body).await;
    match transact(seller, route, call, payment(&head.headers, manner)).await {
        Outcome::Answered(reply, None) => reply.into_response(),
        Outcome::Answered(reply, Some(receipt)) => {
            (receipt_headers(receipt, manner), reply).into_response()
        }
        Outcome::Owed(challenge, setback) => demand(*challenge, setback, manner, form),
    }
}

async fn read_call(seller: &Seller, route: &Route, head: &Parts, body: &Bytes) -> Call {
    let in_path = route.match_path(head.uri.path()).unwrap_or_default();
    let path_params: Object = in_path
        .into_iter()
        .map(|(name, value)| {
            (name.to_owned(), percent_decode_str(value).decode_utf8_lossy().into())
        })
        .collect();
    let in_query = url::form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes());
    let parts = form::parts(&head.headers, body).await;
    let in_body = match &parts {
        Some(parts) => parts.clone().map(form::fields_and_files),
        None if body.is_empty() => Ok((Object::new(), Vec::new())),
        None => match serde_json::from_slice(body) {
            Ok(values) => Ok((values, Vec::new())),
            Err(_) => Err("the body must be a JSON object or a multipart form".to_owned()),
        },
    };
    let arguments = in_body.map(|(mut values, files)| {
        if !route.takes_body() {
            values = in_query.map(|(name, value)| (name.into_owned(), value.into())).collect();
        }
        values.extend(path_params.clone());
        Arguments { values, files, now: seller.now() }
    });
    let mut echo = json!({
        "method": head.method.as_str(),
        "path": head.uri.path(),
        "query": head.uri.query(),
        "contentType": head.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()),
    });
    // A body may be large, and only these two read its copy.
    if matches!(route.answer, Answer::Echo) || route.identifier.is_some() {
        echo["body"] = String::from_utf8_lossy(body).into();
    }
    echo_headers(&mut echo, &head.headers);
    if let Some(Ok(parts)) = &parts {
        echo["parts"] = parts.iter().map(form::Part::echo).collect();
    }
    let target = head.uri.path_and_query().map_or("/", |target| target.as_str());
    Call { url: seller.url(target), arguments, path_params, echo }
}

/// A header that cannot be decoded counts as no payment.
pub(crate) fn payment(headers: &HeaderMap, manner: Manner) -> Option<PaymentPayload> {
    let mirror = headers.get(header::X_PAYMENT).filter(|_| manner == Manner::Stellarsight);
    header::decode(headers.get(header::PAYMENT_SIGNATURE).or(mirror)?).ok()
}

pub(crate) fn receipt_headers(receipt: Receipt, manner: Manner) -> HeaderMap {
    let settlement = header::encode(&receipt.settlement);
    let mut headers = HeaderMap::new();
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("private"));
    headers.insert(header::PAYMENT_RESPONSE, settlement.clone());
    if manner == Manner::Stellarsight {
        headers.insert(header::X_PAYMENT_RESPONSE, settlement);
        headers
            .extend(receipt.extension_responses.map(|value| (header::EXTENSION_RESPONSES, value)));
    }
    headers
}

/// The answer to a request that has not been paid for.
pub(crate) fn demand(
    challenge: PaymentRequired,
    setback: Setback,
    manner: Manner,
    form: ChallengeForm,
) -> Response {
    let mut headers = HeaderMap::new();
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    let body: Value = match (manner, setback) {
        (Manner::Official, Setback::Broken(cause)) => {
            return Reply::error(StatusCode::BAD_GATEWAY, &cause).into_response();
        }
        (Manner::Official, Setback::Unsettled(settlement)) => {
            headers.insert(header::PAYMENT_RESPONSE, header::encode(&settlement));
            json!({})
        }
        (_, setback) => {
            let challenge = ask_again(challenge, setback);
            if form != ChallengeForm::Body {
                headers.insert(header::PAYMENT_REQUIRED, header::encode(&challenge));
            }
            match (form, manner) {
                (ChallengeForm::Header, _) => json!({}),
                (ChallengeForm::Body | ChallengeForm::Both, _) | (_, Manner::Stellarsight) => {
                    json!(challenge)
                }
                (_, Manner::Official) => json!({ "error": challenge.error }),
            }
        }
    };
    (StatusCode::PAYMENT_REQUIRED, headers, Json(body)).into_response()
}
