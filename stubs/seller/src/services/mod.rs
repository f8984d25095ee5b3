//! The built-in services. Each computes its answer from its parameters.

mod calendar;
mod documents;
mod measures;
mod money;
mod places;

use std::{sync::LazyLock, time::UNIX_EPOCH};

use http::Method;
use serde_json::{Value, json};

use crate::{
    SellerConfig,
    call::{Arguments, Service},
    challenge::examples,
    route::{Answer, Param, Route},
};

/// In atomic units. All are within the agent's default ceiling of 1,000,000.
#[derive(Clone, Copy)]
enum Price {
    Free,
    Usdc(i128),
    Sxt(i128),
}

/// The same for every seller, and a simulation makes many.
static SERVICES: LazyLock<[(Route, Price); 14]> = LazyLock::new(|| {
    [
        (money::exchange_rate(), Price::Usdc(100_000)),
        (documents::invoice_reader(), Price::Usdc(500_000)),
        (places::postal_code(), Price::Sxt(50_000)),
        (money::iban_check(), Price::Usdc(20_000)),
        (money::loan_payment(), Price::Usdc(50_000)),
        (places::distance(), Price::Usdc(10_000)),
        (places::daylight(), Price::Usdc(15_000)),
        (calendar::holidays(), Price::Usdc(30_000)),
        (documents::summarizer(), Price::Usdc(250_000)),
        (measures::statistics(), Price::Usdc(40_000)),
        (measures::contrast(), Price::Usdc(5_000)),
        (calendar::time(), Price::Free),
        (documents::word_count(), Price::Usdc(20_000)),
        (measures::convert_units(), Price::Usdc(10_000)),
    ]
});

pub(crate) fn all(config: &SellerConfig) -> Vec<Route> {
    let priced = |(route, price): &(Route, Price)| {
        let offer = match (*price, &config.second_asset) {
            (Price::Free, _) => None,
            (Price::Sxt(amount), Some(sxt)) => Some(config.offer(sxt, "SXT", amount)),
            (Price::Usdc(amount) | Price::Sxt(amount), _) => {
                Some(config.offer(&config.asset, &config.asset_code, amount))
            }
        };
        Route { offers: Vec::from_iter(offer), ..route.clone() }
    };
    SERVICES.iter().map(priced).collect()
}

/// How a service presents itself.
struct About {
    name: &'static str,
    description: &'static str,
    tags: &'static [&'static str],
    params: Vec<Param>,
}

impl About {
    fn get(self, path: &str, service: Service) -> Route {
        self.serve(Route::http(Method::GET, path), service)
    }

    fn post(self, path: &str, service: Service) -> Route {
        self.serve(Route::http(Method::POST, path), service)
    }

    /// The listing's example of an answer is the real answer to its example parameters.
    fn serve(self, route: Route, service: Service) -> Route {
        Route {
            example: service(&Arguments { values: examples(&self.params), now: UNIX_EPOCH }).ok(),
            answer: Answer::Service(service),
            name: Some(self.name.to_owned()),
            description: Some(self.description.to_owned()),
            tags: self.tags.iter().map(|&tag| tag.to_owned()).collect(),
            params: self.params,
            ..route
        }
    }
}

/// A JSON number with at most this many decimals, and none where it is whole.
fn rounded(number: f64, decimals: i32) -> Value {
    let scale = 10_f64.powi(decimals);
    let number = (number * scale).round() / scale;
    if number.fract() == 0.0 && number.abs() < 1e15 { json!(number as i64) } else { json!(number) }
}
