//! The seller beside a facilitator that only keeps count. Scenarios put it on the real ledger.
#![allow(clippy::unwrap_used)]

mod lies;
mod manners;
mod media;
mod services;
mod tools;

use std::{sync::Arc, time::Duration};

use axum::{Json, Router, extract::Path, response::IntoResponse, routing::post};
use bytes::Bytes;
use http::{Method, Request, Response};
use parking_lot::Mutex;
use serde_json::{Value, json};
use stellarsight_stub_seller::{Manner, Route, Seller, SellerConfig};
use stellarsight_stub_wire::{FacilitatorRequest, client_of, fetch, header};

/// What the facilitator has settled, and how it answers `/settle` instead, in turn.
#[derive(Default)]
struct Till {
    settled: Vec<String>,
    scripted: Vec<Value>,
    delay: Duration,
}

struct Shop {
    seller: Seller,
    till: Arc<Mutex<Till>>,
}

struct Answer(Response<Bytes>);

impl Answer {
    fn status(&self) -> u16 {
        self.0.status().as_u16()
    }

    fn body(&self) -> Value {
        serde_json::from_slice(self.0.body()).unwrap()
    }

    /// An x402 header, or null.
    fn header(&self, name: &str) -> Value {
        self.0.headers().get(name).map_or(Value::Null, |value| header::decode(value).unwrap())
    }
}

fn facilitator(till: Arc<Mutex<Till>>) -> Router {
    let answer = move |Path(action): Path<String>, Json(request): Json<FacilitatorRequest>| async move {
        let delay = till.lock().delay;
        tokio::time::sleep(delay).await;
        let mut till = till.lock();
        let nonce = request.payment_payload.transaction().unwrap().to_owned();
        let is_new = !till.settled.contains(&nonce);
        let body = if action == "verify" {
            json!({ "isValid": is_new, "invalidReason": "used", "invalidMessage": "prose" })
        } else if !till.scripted.is_empty() {
            till.scripted.remove(0)
        } else {
            till.settled.extend(is_new.then(|| nonce.clone()));
            json!({ "success": is_new, "transaction": format!("hash-{nonce}"), "network": "stellar:testnet" })
        };
        let listed = header::encode(&json!({ "bazaar": { "status": "success" } }));
        ([(header::EXTENSION_RESPONSES, listed)], Json(body)).into_response()
    };
    Router::new().route("/{action}", post(answer))
}

/// The official client's payment of a challenge's first offer, with a nonce for a transaction.
fn payment(challenge: &Value, nonce: &str) -> Value {
    json!({
        "x402Version": 2, "resource": challenge["resource"], "accepted": challenge["accepts"][0],
        "payload": { "transaction": nonce }, "extensions": challenge["extensions"],
    })
}

impl Shop {
    /// The built-in services, and `GET /x` for 100 units.
    fn new(manner: Manner) -> Self {
        let till = Arc::<Mutex<Till>>::default();
        let client = client_of(facilitator(till.clone()));
        let config =
            SellerConfig::new("https://shop.example/", "GSELLER", "http://facilitator", client);
        let seller = Seller::new(SellerConfig { manner, ..config });
        seller.sell(Route { offers: vec![seller.offer(100)], ..Route::http(Method::GET, "/x") });
        Self { seller, till }
    }

    fn with(self, edit: impl FnOnce(&mut Route)) -> Self {
        assert!(self.seller.change("/x", edit));
        self
    }

    fn settled(&self) -> Vec<String> {
        self.till.lock().settled.clone()
    }

    async fn send(
        &self,
        method: &str,
        target: &str,
        body: &str,
        paid: Option<(&str, &Value)>,
    ) -> Answer {
        let mut request = Request::builder().method(method).uri(target);
        if let Some((name, payment)) = paid {
            request = request.header(name, header::encode(payment));
        }
        let request = request.body(body.to_owned().into()).unwrap();
        Answer(fetch(&client_of(self.seller.router()), request).await.unwrap())
    }

    async fn ask(&self) -> Answer {
        self.send("GET", "/x", "", None).await
    }

    async fn payment(&self, nonce: &str) -> Value {
        payment(&self.ask().await.header("payment-required"), nonce)
    }

    async fn present(&self, payment: &Value) -> Answer {
        self.send("GET", "/x", "", Some(("payment-signature", payment))).await
    }

    async fn pay(&self, nonce: &str) -> Answer {
        self.present(&self.payment(nonce).await).await
    }

    async fn buy(&self, method: &str, target: &str, body: &str) -> Answer {
        let first = self.send(method, target, body, None).await;
        if first.status() != 402 {
            return first;
        }
        let paid = payment(&first.header("payment-required"), &self.settled().len().to_string());
        self.send(method, target, body, Some(("payment-signature", &paid))).await
    }
}
