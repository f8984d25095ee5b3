//! The built-in services. Each computes its answer from its parameters.

mod calendar;
mod completion;
mod documents;
mod files;
mod jobs;
mod measures;
mod money;
mod picture;
mod places;

use std::{sync::LazyLock, time::UNIX_EPOCH};

use http::Method;
use serde_json::{Value, json};

pub(crate) use self::{files::download_chunks, jobs::Jobs, picture::usual_picture};
use crate::{
    SellerConfig,
    call::{Arguments, Handler, Service},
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
static SERVICES: LazyLock<[(Route, Price); 20]> = LazyLock::new(|| {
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
        (completion::chat(), Price::Usdc(30_000)),
        (jobs::prime_count(), Price::Usdc(60_000)),
        (jobs::status(), Price::Free),
        (files::checksums(), Price::Usdc(20_000)),
        (picture::fractal(), Price::Usdc(80_000)),
        (files::download(), Price::Usdc(100_000)),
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
        let given =
            Arguments { values: examples(&self.params), files: Vec::new(), now: UNIX_EPOCH };
        self.describe(Route {
            example: service(&given).ok(),
            answer: Answer::Service(service),
            ..route
        })
    }

    fn handle(self, method: Method, path: &str, handler: Handler) -> Route {
        self.describe(Route { answer: Answer::Handler(handler), ..Route::http(method, path) })
    }

    fn describe(self, route: Route) -> Route {
        Route {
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
