use async_compression::tokio::bufread::{
    BrotliEncoder, DeflateEncoder, GzipEncoder, ZlibEncoder, ZstdEncoder,
};
use stellarsight_http::Http;
use tokio::io::{AsyncRead, AsyncReadExt};
use wiremock::ResponseTemplate;

use crate::{get, limits, sockets::serving};

const TEXT: &[u8] = b"The tide is high. The tide is high.";

async fn coded(mut encoder: impl AsyncRead + Unpin) -> Vec<u8> {
    let mut bytes = Vec::new();
    encoder.read_to_end(&mut bytes).await.unwrap();
    bytes
}

/// The body, and the codings that are left on it.
async fn received(coding: &str, body: &[u8]) -> (Vec<u8>, Option<String>) {
    let response = ResponseTemplate::new(200).insert_header("content-encoding", coding);
    let server = serving(response.set_body_bytes(body)).await;
    let response = Http::sockets().send(get(&server.uri()), limits(30)).await.unwrap();
    let left = response.headers().get("content-encoding").map(|it| it.to_str().unwrap().to_owned());
    (response.body().to_vec(), left)
}

#[tokio::test]
async fn every_coding_is_undone_whole() {
    let gzip = coded(GzipEncoder::new(TEXT)).await;
    let (first, second) = TEXT.split_at(10);
    let bodies = [
        ("GZip", gzip.clone()),
        (
            "x-gzip",
            [coded(GzipEncoder::new(first)).await, coded(GzipEncoder::new(second)).await].concat(),
        ),
        ("deflate", coded(ZlibEncoder::new(TEXT)).await),
        ("deflate", coded(DeflateEncoder::new(TEXT)).await),
        ("br", coded(BrotliEncoder::new(TEXT)).await),
        (
            "zstd",
            [coded(ZstdEncoder::new(first)).await, coded(ZstdEncoder::new(second)).await].concat(),
        ),
        ("gzip, identity, br", coded(BrotliEncoder::new(&gzip[..])).await),
        ("gzip", [&gzip[..], b"\r\n"].concat()),
        ("identity", TEXT.into()),
    ];
    for (coding, body) in bodies {
        assert_eq!(received(coding, &body).await, (TEXT.into(), None), "{coding}");
    }
    assert_eq!(received("gzip", b"").await, (Vec::new(), None));
}

#[tokio::test]
async fn a_coding_that_cannot_be_undone_is_named_and_keeps_its_bytes() {
    let picture = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\x01\0\0\0\x01\0\x08\x02\0\0\0\xd3\x10?1";
    for coding in ["gzip", "deflate", "br", "zstd"] {
        for body in
            [TEXT, br#"{"pair":"USD/BRL"}"#, "(é uma maré alta, muito alta)".as_bytes(), picture]
        {
            assert_eq!(received(coding, body).await, (body.into(), Some(coding.into())));
        }
    }
    let outer = coded(GzipEncoder::new(TEXT)).await;
    assert_eq!(received("compress, gzip", &outer).await, (TEXT.into(), Some("compress".into())));
}
