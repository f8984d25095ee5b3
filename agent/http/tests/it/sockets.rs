use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use stellarsight_http::{HEADER_BYTES_MAX, Http, HttpError, Limits, Reach};
use wiremock::{Mock, MockServer, ResponseTemplate, matchers::any};

use crate::{get, limits};

pub(crate) async fn serving(response: ResponseTemplate) -> MockServer {
    let server = MockServer::start().await;
    Mock::given(any()).respond_with(response).mount(&server).await;
    server
}

async fn body_length(response: ResponseTemplate) -> Result<usize, HttpError> {
    let server = serving(response).await;
    Ok(Http::sockets().send(get(&server.uri()), limits(30)).await?.body().len())
}

#[tokio::test]
async fn the_body_limit_counts_bytes_after_decompression() {
    let plain = |bytes| ResponseTemplate::new(200).set_body_bytes(vec![0; bytes]);
    let zipped = |bytes| {
        let mut zip = GzEncoder::new(Vec::new(), Compression::fast());
        zip.write_all(&vec![0; bytes]).unwrap();
        let response = ResponseTemplate::new(200).insert_header("content-encoding", "gzip");
        response.set_body_bytes(zip.finish().unwrap())
    };
    for response in [plain, zipped] {
        assert_eq!(body_length(response(1000)).await, Ok(1000));
        assert_eq!(body_length(response(1001)).await, Err(HttpError::TooLarge(1000)));
    }
}

#[tokio::test]
async fn headers_are_bounded() {
    let response = ResponseTemplate::new(200).insert_header("x-long", "a".repeat(HEADER_BYTES_MAX));
    assert_eq!(body_length(response).await, Err(HttpError::TooLarge(HEADER_BYTES_MAX)));
}

#[tokio::test]
async fn a_redirect_is_returned_and_not_followed() {
    let server = serving(ResponseTemplate::new(307).insert_header("location", "/again")).await;
    let response = Http::sockets().send(get(&server.uri()), limits(30)).await.unwrap();
    assert_eq!(response.status(), 307);
    assert_eq!(server.received_requests().await.unwrap().len(), 1);
}

#[tokio::test]
async fn a_name_that_resolves_to_loopback_is_refused_even_with_a_connection_open() {
    let server = serving(ResponseTemplate::new(200)).await;
    let (http, url) = (Http::sockets(), format!("http://localhost:{}/", server.address().port()));
    assert!(http.send(get(&url), limits(30)).await.is_ok());
    let guarded = http.send(get(&url), Limits { reach: Reach::PublicOnly, ..limits(30) }).await;
    assert_eq!(guarded.unwrap_err(), HttpError::NotPublic("localhost".into()));
    assert_eq!(server.received_requests().await.unwrap().len(), 1);
}

#[tokio::test]
async fn an_error_does_not_repeat_the_url() {
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let sent = Http::sockets().send(get(&format!("http://{closed}/api-key")), limits(30)).await;
    assert!(matches!(sent, Err(HttpError::Unreachable(cause)) if !cause.contains("api-key")));
}
