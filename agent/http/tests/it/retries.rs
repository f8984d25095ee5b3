use std::{
    sync::{Arc, Mutex},
    time::SystemTime,
};

use futures_util::future::BoxFuture;
use http::{Request, Response};
use stellarsight_http::{Body, Clock, Http, HttpError, Outgoing, Reach, Transport};
use tokio::time::Instant;

use crate::{get, limits};

/// Always gives the same refusal, and notes when it was asked.
struct Busy(u16, Option<&'static str>, Arc<Mutex<Vec<Instant>>>);

impl Transport for Busy {
    fn send(
        &self,
        _: Request<Outgoing>,
        _: Reach,
    ) -> BoxFuture<'_, Result<Response<Body>, HttpError>> {
        self.2.lock().unwrap().push(Instant::now());
        let mut response = Response::builder().status(self.0);
        if let Some(wait) = self.1 {
            response = response.header("retry-after", wait);
        }
        Box::pin(async { Ok(response.body(Body::default()).unwrap()) })
    }
}

/// The seconds at which a call with a 30 s timeout asks.
async fn attempts(status: u16, retry_after: Option<&'static str>) -> Vec<u64> {
    let (asked, started) = (Arc::new(Mutex::new(Vec::new())), Instant::now());
    let clock = Clock::new(move || SystemTime::UNIX_EPOCH + started.elapsed());
    let http = Http::new(Busy(status, retry_after, asked.clone())).with_clock(clock);
    let last = http.send_with_retry(get("http://busy.example/"), limits(30)).await.unwrap();
    assert_eq!(last.status(), status);
    asked.lock().unwrap().iter().map(|at| (*at - started).as_secs()).collect()
}

#[tokio::test(start_paused = true)]
async fn a_busy_server_is_asked_again_when_it_says_and_never_hammered() {
    assert_eq!(attempts(429, Some("12")).await, [0, 12, 24]);
    assert_eq!(attempts(503, Some("0")).await, [0, 1, 3, 7]);
    assert_eq!(attempts(429, None).await, [0, 1, 3, 7]);
    assert_eq!(attempts(429, Some("Thu, 01 Jan 1970 00:00:20 GMT")).await, [0, 20, 22, 26]);
}

#[tokio::test(start_paused = true)]
async fn a_wait_past_the_deadline_and_other_errors_return_at_once() {
    assert_eq!(attempts(429, Some("30")).await, [0]);
    assert_eq!(attempts(429, Some("18446744073709551615")).await, [0]);
    assert_eq!(attempts(503, None).await, [0]);
    assert_eq!(attempts(500, Some("1")).await, [0]);
}
