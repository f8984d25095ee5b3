//! Failures and settings, over real sockets.

use serde_json::json;
use stellarsight_core::Policy;
use stellarsight_discovery::{BrowseRequest, Discovery, SearchRequest};
use stellarsight_http::Http;
use stellarsight_rejection::Code;
use wiremock::{
    Mock, MockServer, ResponseTemplate,
    matchers::{any, path, query_param},
};

use crate::fake::{numbers, rows};

pub(crate) fn discovery(index_url: &str) -> Discovery {
    Discovery::new(Http::sockets(), index_url, Policy::testnet()).unwrap()
}

#[tokio::test]
async fn each_failure_has_its_code_and_cause() {
    let answer = |status, body: &str| ResponseTemplate::new(status).set_body_string(body);
    let cases = [
        (answer(200, "<html>"), Code::IndexError, "HTTP 200 with something that is not JSON"),
        (answer(200, r#"{"ok":true}"#), Code::IndexError, "JSON that holds no listings"),
        (answer(200, &" ".repeat(9 << 20)), Code::IndexError, "larger than the limit"),
        (
            answer(500, r#"{"error":"search_failed","message":"a\u001b[2Jb"}"#),
            Code::IndexError,
            r#"HTTP 500 ("search_failed: a[2Jb")"#,
        ),
        (answer(404, r#"{"ok":false,"reason":"no such path"}"#), Code::IndexError, "no such path"),
        (answer(301, "").insert_header("location", "/elsewhere"), Code::IndexError, "a redirect"),
        (
            answer(400, r#"{"error":{"code":"search_cursor_expired"}}"#),
            Code::BadRequest,
            "Search again",
        ),
    ];
    let server = MockServer::start().await;
    let discovery = discovery(&server.uri());
    for (answer, code, cause) in cases {
        let _once =
            Mock::given(any()).respond_with(answer).expect(1).mount_as_scoped(&server).await;
        let refusal = discovery.search(&SearchRequest::new("tides")).await.unwrap_err();
        assert!(refusal.code == code && refusal.reason.contains(cause), "{refusal}");
    }
}

#[tokio::test]
async fn a_base_path_and_a_key_are_sent_but_the_key_is_never_shown() {
    let server = MockServer::start().await;
    let answer = ResponseTemplate::new(200).set_body_json(json!({"items": [], "total": 12}));
    let keyed = Mock::given(path("/v2/discovery/resources")).and(query_param("key", "secret"));
    keyed.respond_with(answer).mount(&server).await;
    let probed = discovery(&format!(" {0}/v2/?key=secret,\r\n{0}/v2 ", server.uri())).probe().await;
    assert_eq!(probed, [(server.uri() + "/v2", Ok(Some(12)))]);
}

#[tokio::test]
async fn rail402s_list_is_pinned_from_its_second_page() {
    let server = MockServer::start().await;
    let page = |items| {
        ResponseTemplate::new(200)
            .set_body_json(json!({"items": items, "pagination": {"total": 4, "asOf": "T1"}}))
    };
    Mock::given(query_param("offset", "0")).respond_with(page(rows(0..2))).mount(&server).await;
    Mock::given(query_param("asOf", "T1")).respond_with(page(rows(2..4))).mount(&server).await;
    let listed = discovery(&server.uri()).browse(&BrowseRequest::default()).await.unwrap();
    assert_eq!(numbers(&listed.items), [0, 1, 2, 3]);
}

#[tokio::test]
async fn a_cursor_that_leads_to_itself_is_not_followed_for_ever() {
    let server = MockServer::start().await;
    let body = json!({"resources": rows(0..2), "pagination": {"cursor": "same"}});
    Mock::given(any())
        .respond_with(ResponseTemplate::new(200).set_body_json(body))
        .expect(2)
        .mount(&server)
        .await;
    let found = discovery(&server.uri()).search(&SearchRequest::new("tides")).await.unwrap();
    assert_eq!((numbers(&found.items), found.pagination.cursor), (vec![0, 1], None));
    assert!(found.coverage.partial_results);
}

#[test]
fn a_bad_index_url_is_reported_by_name() {
    let nine: Vec<_> = (0..9).map(|number| format!("https://{number}.example")).collect();
    for setting in
        ["", "${INDEX_URL}", "localhost:4022", "https://a.example,ftp://b", &nine.join(",")]
    {
        let refusal = Discovery::new(Http::sockets(), setting, Policy::testnet()).err().unwrap();
        assert!(
            refusal.code == Code::ConfigMissing && refusal.reason.starts_with("INDEX_URL"),
            "{refusal}"
        );
    }
}
