//! Describing a URL from its own 402, over loopback sockets.

use serde_json::{Value, json};
use stellarsight_discovery::Discovery;
use stellarsight_rejection::Code;
use wiremock::{
    Mock, MockServer, ResponseTemplate,
    matchers::{body_string, method, path},
};

use crate::{fake::offer, wire::discovery};

/// A server that is an empty Bazaar, and a client of it.
async fn market() -> (MockServer, Discovery) {
    let server = MockServer::start().await;
    let empty = ResponseTemplate::new(200).set_body_json(json!({"items": []}));
    Mock::given(path("/discovery/resources")).respond_with(empty).mount(&server).await;
    let discovery = discovery(&server.uri());
    (server, discovery)
}

fn challenge(input: Value) -> ResponseTemplate {
    ResponseTemplate::new(402).set_body_json(json!({
        "x402Version": 2, "accepts": [offer(1000)], "id": "other", "settlements": 99,
        "resource": {"url": "https://other.example/", "serviceName": "Tides"},
        "extensions": {"bazaar": {"routeTemplate": "/ports/:code", "info": {"input": input}}},
    }))
}

#[tokio::test]
async fn the_url_that_was_asked_is_the_one_described() {
    let (server, discovery) = market().await;
    let input = json!({"pathParams": {"code": "A"}, "queryParams": {"days": 1, "unit": "m"}, "headers": {"X-Region": "eu"}});
    Mock::given(path("/ports/A")).respond_with(challenge(input)).mount(&server).await;
    let url = format!("{}/ports/A?days=3", server.uri());
    let it = discovery.describe_typed(&url).await.unwrap();
    assert_eq!([&it.id, &it.resource.url, &it.how_to_call.url], [&url; 3]);
    assert_eq!((&*it.source, it.facts.settlements, it.facts.terms.payable), ("seller", 0, true));
    assert_eq!(
        (it.resource.service_name.as_deref(), it.how_to_call.listing_id),
        (Some("Tides"), None)
    );
    assert_eq!(Value::from(it.how_to_call.params), json!({"unit": "m"}));
    assert!(it.how_to_call.note.contains("`headers`"));
}

#[tokio::test]
async fn a_post_keeps_its_method_and_body_through_a_redirect() {
    let (server, discovery) = market().await;
    let moved = ResponseTemplate::new(301).insert_header("location", "/new");
    Mock::given(path("/old")).respond_with(moved).mount(&server).await;
    let post = Mock::given(path("/new")).and(method("POST")).and(body_string("{}"));
    post.respond_with(challenge(json!({}))).mount(&server).await;
    let id = format!("{}/old#POST", server.uri());
    let it = discovery.describe_typed(&id).await.unwrap();
    assert_eq!((it.id, &*it.how_to_call.method), (id, "POST"));
}

#[tokio::test]
async fn only_a_typed_urls_own_origin_may_be_local() {
    let ((server, discovery), inner) = (market().await, MockServer::start().await);
    let moved = ResponseTemplate::new(307).insert_header("location", inner.uri());
    Mock::given(path("/hop")).respond_with(moved).mount(&server).await;
    let hop = format!("{}/hop", server.uri());
    for result in [discovery.describe(&inner.uri()).await, discovery.describe_typed(&hop).await] {
        assert!(result.unwrap_err().reason.contains("is not a public address"));
    }
    assert!(inner.received_requests().await.unwrap().is_empty());
}

#[tokio::test]
async fn without_a_challenge_the_refusal_says_what_came() {
    let (server, discovery) = market().await;
    let cases = [
        ("/free", ResponseTemplate::new(200), "answered a GET with HTTP 200, not 402."),
        ("/post", ResponseTemplate::new(405), "end the id in #POST"),
        ("/bare", ResponseTemplate::new(402), "no PAYMENT-REQUIRED header"),
        ("/huge", ResponseTemplate::new(402).set_body_string(" ".repeat(1 << 20)), "larger than"),
        ("/loop", ResponseTemplate::new(302).insert_header("location", "/loop"), "more than 5"),
        ("/free#DELETE", ResponseTemplate::new(200), "was not asked"),
    ];
    for (route, answer, why) in cases {
        Mock::given(path(route)).respond_with(answer).mount(&server).await;
        let refusal = discovery.describe_typed(&(server.uri() + route)).await.unwrap_err();
        assert_eq!(refusal.code, Code::NotFound);
        assert!(refusal.reason.contains(why), "{refusal}");
    }
}
