//! The services whose request or answer is more than a small JSON document.

use std::time::{Duration, UNIX_EPOCH};

use http::Request;
use serde_json::{Value, json};
use stellarsight_stub_seller::{Manner, Route, Seller, SellerConfig};
use stellarsight_stub_wire::{client_of, fetch};
use tokio::time::Instant;

use crate::{Answer, Shop, facilitator};

const FORM: &str = "--cut\r\nContent-Disposition: form-data; name=\"note\"\r\n\r\nhello\r\n\
    --cut\r\nContent-Disposition: form-data; name=\"file\"; filename=\"a.txt\"\r\n\
    Content-Type: text/plain\r\n\r\nabc\r\n--cut--\r\n";

impl Shop {
    async fn post_form(&self, path: &str, form: &'static str) -> Answer {
        let request = Request::post(path)
            .header("content-type", "multipart/form-data; boundary=cut")
            .header("x-region", "eu")
            .header("x-payment", "not echoed");
        let request = request.body(form.into()).unwrap();
        Answer(fetch(&client_of(self.seller.router()), request).await.unwrap())
    }
}

#[tokio::test(start_paused = true)]
async fn a_completion_differs_on_each_call_and_can_be_streamed() {
    let shop = Shop::new(Manner::Official);
    let mut chat = json!({ "model": "m", "messages": [{ "role": "user", "content": "the" }] });
    let mut replies = Vec::new();
    for _ in 0..2 {
        let completion = shop.buy("POST", "/v1/chat/completions", &chat.to_string()).await.body();
        replies.push(completion["choices"][0]["message"]["content"].as_str().unwrap().to_owned());
    }
    assert_ne!(replies[0], replies[1]);

    chat["stream"] = true.into();
    let streamed = shop.buy("POST", "/v1/chat/completions", &chat.to_string()).await.0;
    assert_eq!(streamed.headers()["content-type"], "text/event-stream");
    let events = str::from_utf8(streamed.body()).unwrap().strip_suffix("data: [DONE]\n\n").unwrap();
    let mut text = String::new();
    for event in events.split_terminator("\n\n") {
        let chunk: Value = serde_json::from_str(event.strip_prefix("data: ").unwrap()).unwrap();
        text += chunk["choices"][0]["delta"]["content"].as_str().unwrap_or_default();
    }
    assert_eq!(text.split(' ').count(), 24);
}

#[tokio::test(start_paused = true)]
async fn a_job_is_paid_once_and_polled_for_nothing() {
    let (till, began) = (Shop::new(Manner::Official).till, Instant::now());
    let client = client_of(facilitator(till.clone()));
    let config = SellerConfig::new("https://shop.example", "GSELLER", "http://facilitator", client);
    let clock = std::sync::Arc::new(move || UNIX_EPOCH + began.elapsed());
    let shop = Shop { seller: Seller::new(SellerConfig { clock, ..config }), till };

    let accepted = shop.buy("POST", "/v1/jobs/primes", r#"{"below":1000}"#).await.0;
    assert_eq!((accepted.status().as_u16(), accepted.body().len()), (202, 0));
    assert_eq!(accepted.headers()["retry-after"], "1");
    let job = accepted.headers()["location"].to_str().unwrap();

    assert_eq!(shop.buy("GET", job, "").await.body()["status"], "running");
    tokio::time::sleep(Duration::from_secs(2)).await;
    assert_eq!(shop.buy("GET", job, "").await.body()["result"]["primes"], 168);
    assert_eq!(shop.buy("GET", "/v1/jobs/primes/none", "").await.status(), 404);
    assert_eq!(shop.settled().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn an_upload_is_listed_as_a_form_and_its_files_are_hashed() {
    let (shop, path) = (Shop::new(Manner::Official), "/v1/files/checksums");
    let bazaar =
        &shop.post_form(path, FORM).await.header("payment-required")["extensions"]["bazaar"];
    assert_eq!(bazaar["info"]["input"]["bodyType"], "form-data");
    let fields = &bazaar["schema"]["properties"]["input"]["properties"]["body"]["properties"];
    assert_eq!(fields["file"]["format"], "binary");
    assert_eq!(shop.buy("POST", path, r#"{"file":"abc"}"#).await.status(), 400);

    shop.seller.change(path, |route| route.offers.clear());
    let sha256 = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
    assert_eq!(
        shop.post_form(path, FORM).await.body(),
        json!({ "files": [{ "name": "a.txt", "size": 3, "sha256": sha256 }], "note": "hello" })
    );
    assert_eq!(shop.post_form(path, &FORM[..FORM.len() - 12]).await.status(), 400);
}

#[tokio::test(start_paused = true)]
async fn an_echo_shows_headers_and_parts() {
    let shop = Shop::new(Manner::Official);
    shop.seller.sell(Route::http(http::Method::POST, "/echo"));
    let echo = shop.post_form("/echo", FORM).await.body();

    assert_eq!(echo["headers"], json!({ "x-region": "eu" }));
    assert_eq!(
        echo["parts"][1],
        json!({ "name": "file", "fileName": "a.txt", "contentType": "text/plain", "bytes": 3, "text": "abc" })
    );
}

#[tokio::test(start_paused = true)]
async fn a_picture_is_a_png_of_the_size_asked_for() {
    let shop = Shop::new(Manner::Official);
    let usual = shop.buy("GET", "/v1/images/fractal", "").await.0;
    assert_eq!(usual.headers()["content-type"], "image/png");
    assert!((40_000..41_000).contains(&usual.body().len()), "{}", usual.body().len());

    let small = shop.buy("GET", "/v1/images/fractal?width=30&height=20", "").await.0.into_body();
    let mut reader = png::Decoder::new(std::io::Cursor::new(small)).read_info().unwrap();
    let frame = reader.next_frame(&mut [0; 600]).unwrap();
    assert_eq!((frame.width, frame.height), (30, 20));
}

#[tokio::test(start_paused = true)]
async fn each_block_of_a_download_begins_with_its_offset() {
    let shop = Shop::new(Manner::Official);
    let download = shop.buy("GET", "/v1/download?bytes=200000", "").await.0;

    assert_eq!(download.headers()["content-length"], "200000");
    assert_eq!(
        download.headers()["content-disposition"],
        "attachment; filename=\"blocks-200000.bin\""
    );
    assert_eq!(download.body().len(), 200_000);
    for (nth, block) in download.body().chunks(4096).enumerate() {
        assert!(block.starts_with(format!("{:016}", nth * 4096).as_bytes()), "block {nth}");
    }
    assert_eq!(shop.buy("GET", "/v1/download?bytes=2147483649", "").await.status(), 400);
}
