#![allow(clippy::unwrap_used)]

mod budgets;
mod dialects;
mod ownership;
mod ranking;

use std::{
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, UNIX_EPOCH},
};

use axum::{body::Bytes, http::Request};
use serde_json::{Value, json};
use stellarsight_stub_bazaar::{Bazaar, Dialect, Listing};
use stellarsight_stub_wire::{PaymentRequirements, client_of, fetch};

const USDC: &str = "CBIELTK6YBZJU5UP2WWQEUCYKLPU6AUNZ2BQ4WWFEIE3USCIHMXQDAMA";
const SXT: &str = "CAYCPWN5YZEHKPGZOXGU3O7R2Q5H7LT7SZ45YIO26VMFM47VBUHOGPO2";

fn account(seed: u8) -> String {
    stellar_strkey::ed25519::PublicKey([seed; 32]).to_string().as_str().to_owned()
}

fn offer(amount: i128) -> PaymentRequirements {
    PaymentRequirements::exact("stellar:testnet", USDC, amount, &account(1), 60)
}

fn item(path: &str, name: &str, description: &str) -> Value {
    json!({
        "resource": format!("https://shop.example{path}"),
        "serviceName": name,
        "description": description,
        "accepts": [offer(25_000)],
        "extensions": { "bazaar": {
            "info": { "input": { "type": "http", "method": "GET" } },
            "schema": { "type": "object" },
        } },
    })
}

struct Market {
    bazaar: Bazaar,
    seconds: Arc<AtomicU64>,
}

impl Market {
    fn new(dialect: Dialect) -> Self {
        let seconds = Arc::new(AtomicU64::new(1_800_000_000));
        let now = seconds.clone();
        let clock = Arc::new(move || UNIX_EPOCH + Duration::from_secs(now.load(Ordering::Relaxed)));
        Self { bazaar: Bazaar::new(dialect, clock), seconds }
    }

    fn wait(&self, seconds: u64) {
        self.seconds.fetch_add(seconds, Ordering::Relaxed);
    }

    fn publish(&self, item: &Value) -> String {
        self.bazaar.publish(Listing::from_item(item).unwrap())
    }

    async fn send(&self, request: Request<Bytes>) -> (u16, Value) {
        let answer = fetch(&client_of(self.bazaar.router()), request).await.unwrap();
        (answer.status().as_u16(), serde_json::from_slice(answer.body()).unwrap_or_default())
    }

    async fn ask(&self, target: &str) -> (u16, Value) {
        self.send(Request::get(format!("/discovery/{target}")).body(Bytes::new()).unwrap()).await
    }

    async fn get(&self, target: &str) -> Value {
        let (status, body) = self.ask(target).await;
        assert_eq!(status, 200, "{target}: {body}");
        body
    }

    async fn announce(&self, item: &Value) -> (u16, Value) {
        self.send(Request::post("/discovery/resources").body(item.to_string().into()).unwrap())
            .await
    }

    /// The paths of the listings that a search or a list returns, in order.
    async fn paths(&self, target: &str) -> Vec<String> {
        paths(&self.get(target).await)
    }
}

fn paths(page: &Value) -> Vec<String> {
    let items = page.get("resources").unwrap_or(&page["items"]).as_array().unwrap();
    let url = |item: &Value| url::Url::parse(item["resource"].as_str().unwrap()).unwrap();
    items.iter().map(|item| url(item).path().to_owned()).collect()
}
