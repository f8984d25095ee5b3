//! The library's own way in, against a seller that asks for nothing.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Map, json};
use stellarsight_wallet::{Code, Money, Origin, PayRequest};
use wiremock::matchers::{body_json, method, query_param};
use wiremock::{Mock, MockServer, ResponseTemplate};

use crate::home::{Home, PAYER};

#[tokio::test]
async fn a_built_request_reaches_the_seller_as_it_was_written() {
    let server = MockServer::start().await;
    Mock::given(method("POST"))
        .and(query_param("pair", "USD/BRL & more"))
        .and(body_json(json!({"amount": 5})))
        .respond_with(ResponseTemplate::new(200).set_body_string(r#"{"mid":5.4350}"#))
        .mount(&server)
        .await;
    let (home, stages) = (Home::in_format_1(""), Arc::new(Mutex::new(Vec::new())));
    let seen = stages.clone();
    let request = PayRequest::post(server.uri(), &json!({"amount": 5}))
        .query("pair", "USD/BRL & more")
        .idempotency_key("order-1")
        .on_event(move |event| seen.lock().unwrap().push(event.stage()));

    let wallet = home.wallet(&server.uri(), PAYER);
    let result = wallet.pay_and_fetch(request.origin(Origin::Person)).await;
    assert_eq!((&result.rejection, result.money), (&None, Money::None));
    assert_eq!(json!(result)["body"].to_string(), r#"{"mid":5.4350}"#);
    assert_eq!(*stages.lock().unwrap(), ["request"]);
}

#[tokio::test]
async fn a_request_past_a_limit_is_refused_before_anything_is_sent() {
    let (server, home) = (MockServer::start().await, Home::in_format_1(""));
    let (url, wallet) = (server.uri(), home.wallet(&server.uri(), PAYER));
    for request in [
        PayRequest::get("/relative"),
        PayRequest::get(&url).timeout(Duration::MAX),
        PayRequest::get(&url).idempotency_key(""),
        PayRequest::get(&url).query("long", &"a".repeat(16 * 1024)),
        PayRequest::tool(&url, "", Map::new()),
    ] {
        assert_eq!(wallet.pay_and_fetch(request).await.rejection.unwrap().code, Code::BadRequest);
    }
    assert!(server.received_requests().await.unwrap().is_empty());
}
