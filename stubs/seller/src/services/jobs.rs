//! A job that is paid for at one address and polled at another.

use std::time::{Duration, SystemTime};

use http::{
    Method, StatusCode,
    header::{LOCATION, RETRY_AFTER},
};
use indexmap::IndexMap;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::About;
use crate::{
    Seller,
    call::{Arguments, Handler},
    reply::{Content, Reply},
    route::{Answer, Param, Route},
};

const JOB_TIME: Duration = Duration::from_secs(2);
const POLL_SECONDS: &str = "1";
/// The oldest job is forgotten past this many.
const JOBS_MAX: usize = 1000;
const BELOW_MAX: i64 = 1_000_000;

#[derive(Default)]
pub(crate) struct Jobs {
    started: u64,
    by_id: IndexMap<String, Job>,
}

#[derive(Clone, Copy)]
struct Job {
    below: usize,
    done_at: SystemTime,
}

pub(super) fn prime_count() -> Route {
    About {
        name: "Prime counter",
        description: "Starts a background job that counts the primes below a number. It answers \
                      202 with the job's address in Location, which is free to poll.",
        tags: &["job", "async", "primes", "math"],
        params: vec![Param::required("below", "Count the primes below this number", 1000)],
    }
    .handle(
        Method::POST,
        "/v1/jobs/primes",
        Handler { media_type: "application/json", respond: start },
    )
}

pub(super) fn status() -> Route {
    let answer = Answer::Handler(Handler { media_type: "application/json", respond: poll });
    Route { answer, listed: false, ..Route::http(Method::GET, "/v1/jobs/primes/:id") }
}

fn start(seller: &Seller, given: &Arguments) -> Result<Reply, String> {
    let below = given.integer("below", 2, BELOW_MAX)? as usize;
    let jobs = &mut seller.books().jobs;
    jobs.started += 1;
    let id = hex::encode(&Sha256::digest(format!("{} {below}", jobs.started))[..6]);
    let address = seller.url(&format!("/v1/jobs/primes/{id}"));
    jobs.by_id.insert(id, Job { below, done_at: given.now + JOB_TIME });
    if jobs.by_id.len() > JOBS_MAX {
        jobs.by_id.shift_remove_index(0);
    }
    let accepted = Reply { status: StatusCode::ACCEPTED, ..Reply::ok(Content::Empty) };
    Ok(accepted.with_header(LOCATION, &address).with_header(RETRY_AFTER, POLL_SECONDS))
}

fn poll(seller: &Seller, given: &Arguments) -> Result<Reply, String> {
    let id = given.text("id")?;
    let Some(Job { below, done_at }) = seller.books().jobs.by_id.get(id).copied() else {
        return Ok(Reply::error(StatusCode::NOT_FOUND, "no such job"));
    };
    if given.now < done_at {
        let running = Reply::ok(Content::Json(json!({ "id": id, "status": "running" })));
        return Ok(running.with_header(RETRY_AFTER, POLL_SECONDS));
    }
    let result = json!({ "below": below, "primes": primes_below(below) });
    Ok(Reply::ok(Content::Json(json!({ "id": id, "status": "done", "result": result }))))
}

fn primes_below(limit: usize) -> usize {
    let (mut is_composite, mut primes) = (vec![false; limit], 0);
    for number in 2..limit {
        if !is_composite[number] {
            primes += 1;
            for multiple in (number.saturating_mul(number)..limit).step_by(number) {
                is_composite[multiple] = true;
            }
        }
    }
    primes
}
