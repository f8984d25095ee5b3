//! Bazaars that are lists of rows, in process, with a log of what they were asked.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use parking_lot::Mutex;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Map, Value, json};
use stellarsight_core::Policy;
use stellarsight_discovery::{Discovery, Listing, Record, Summary};
use stellarsight_http::{Body, Http, HttpError, Outgoing, Reach, Transport};
use url::Url;

pub(crate) const USDC: &str = "CBIELTK6YBZJU5UP2WWQEUCYKLPU6AUNZ2BQ4WWFEIE3USCIHMXQDAMA";
pub(crate) const SELLER: &str = "GBBD47IF6LWK7P7MDEVSCWR7DPUWV3NY3DTQEVFL4NAT4AQH3ZLLFLA5";

pub(crate) fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(402), failure_persistence: None, ..Config::default() }
}

pub(crate) fn offer(amount: u64) -> Value {
    json!({"scheme": "exact", "network": "stellar:testnet", "amount": amount.to_string(), "asset": USDC, "payTo": SELLER})
}

pub(crate) fn url(number: usize) -> String {
    format!("https://shop.example/{number}")
}

/// A row of the official dialect.
pub(crate) fn row(number: usize, amount: u64) -> Value {
    json!({"resource": url(number), "type": "http", "accepts": [offer(amount)]})
}

pub(crate) fn rows(numbers: impl IntoIterator<Item = usize>) -> Vec<Value> {
    numbers.into_iter().map(|number| row(number, 1000)).collect()
}

/// Row 0 with more fields.
pub(crate) fn row_with(fields: Value) -> Value {
    let mut row = row(0, 1000);
    row.as_object_mut().unwrap().extend(object(fields));
    row
}

pub(crate) fn object(value: Value) -> Map<String, Value> {
    serde_json::from_value(value).unwrap()
}

pub(crate) fn record(row: &Value) -> Record {
    Record::new(Listing::read(row.to_string().as_bytes()).unwrap(), "https://a.example".into())
        .unwrap()
}

pub(crate) fn numbers(items: &[Summary]) -> Vec<usize> {
    items.iter().map(|item| item.id.rsplit('/').next().unwrap().parse().unwrap()).collect()
}

type Change = Box<dyn FnMut(usize, &mut Vec<Value>) + Send>;

/// Its search matches every row, in order, and it ignores all filters.
#[derive(Default)]
pub(crate) struct Index {
    pub(crate) rows: Vec<Value>,
    /// Its largest page, if below 100.
    pub(crate) page_max: Option<usize>,
    pub(crate) without_cursors: bool,
    pub(crate) without_search: bool,
    pub(crate) is_down: bool,
    pub(crate) delay: Duration,
    /// The numbers of the requests that get a 429, counting from 0, and their `Retry-After`.
    pub(crate) limited: BTreeMap<usize, u64>,
    /// Runs before each request, with its number.
    pub(crate) change: Option<Change>,
    pub(crate) asked: Vec<Url>,
}

impl Index {
    pub(crate) fn of(rows: Vec<Value>) -> Self {
        Self { rows, ..Self::default() }
    }

    fn answer(&mut self, url: Url) -> Response<Value> {
        let number = self.asked.len();
        self.asked.push(url.clone());
        if let Some(change) = &mut self.change {
            change(number, &mut self.rows);
        }
        let status = |status: u16| Response::builder().status(status);
        if let Some(seconds) = self.limited.get(&number) {
            let body = json!({"error": {"code": "rate_limited", "reason": "Slow down"}});
            return status(429).header("retry-after", *seconds).body(body).unwrap();
        }
        let query: BTreeMap<_, _> = url.query_pairs().collect();
        let number = |name| query.get(name).map(|text| text.parse::<usize>().unwrap());
        let total = self.rows.len();
        let start = number("offset").or(number("cursor")).unwrap_or(0).min(total);
        let end = total.min(start + number("limit").unwrap_or(0).min(self.page_max.unwrap_or(100)));
        let page = &self.rows[start..end];
        let body = match url.path() {
            "/discovery/resources" => Some(json!({"items": page, "pagination": {"total": total}})),
            "/discovery/search" if self.without_search => None,
            "/discovery/search" if self.without_cursors => Some(json!({"resources": page})),
            "/discovery/search" => {
                let cursor = (end < total).then(|| end.to_string());
                Some(
                    json!({"resources": page, "partialResults": end < total, "pagination": {"cursor": cursor}}),
                )
            }
            path => {
                let id = path.rsplit('/').next().unwrap();
                self.rows.iter().find(|row| row["rail402"]["listings"][0]["id"] == id).cloned()
            }
        };
        status(if body.is_some() { 200 } else { 404 }).body(body.unwrap_or_default()).unwrap()
    }
}

/// The Bazaars `https://0.example`, `https://1.example` and so on.
#[derive(Clone)]
pub(crate) struct Indexes(pub(crate) Arc<Mutex<Vec<Index>>>);

impl Indexes {
    pub(crate) fn asked(&self, index: usize) -> Vec<String> {
        self.0.lock()[index]
            .asked
            .iter()
            .map(|url| url[url::Position::BeforePath..].to_owned())
            .collect()
    }
}

pub(crate) fn serve(indexes: impl IntoIterator<Item = Index>) -> (Discovery, Indexes) {
    let indexes: Vec<_> = indexes.into_iter().collect();
    let urls: Vec<_> = (0..indexes.len()).map(|index| format!("https://{index}.example")).collect();
    let indexes = Indexes(Arc::new(Mutex::new(indexes)));
    (
        Discovery::new(Http::new(indexes.clone()), &urls.join(","), Policy::testnet()).unwrap(),
        indexes,
    )
}

impl Transport for Indexes {
    fn send(
        &self,
        request: Request<Outgoing>,
        _: Reach,
    ) -> BoxFuture<'_, Result<Response<Body>, HttpError>> {
        Box::pin(async move {
            let url = Url::parse(&request.uri().to_string()).unwrap();
            let (delay, response) = {
                let number: usize = url.host_str().unwrap()[..1].parse().unwrap();
                let index = &mut self.0.lock()[number];
                if index.is_down {
                    return Err(HttpError::Unreachable("refused".into()));
                }
                (index.delay, index.answer(url))
            };
            tokio::time::sleep(delay).await;
            let body = |json: Value| Full::from(json.to_string()).map_err(|never| match never {});
            Ok(response.map(|json| body(json).boxed_unsync()))
        })
    }
}

pub(crate) fn block_on<T>(future: impl Future<Output = T>) -> T {
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
    runtime.unwrap().block_on(future)
}
