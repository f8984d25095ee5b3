use std::{sync::Arc, time::SystemTime};

use bytes::Bytes;
use http::Request;
use serde_json::{Value, json};
use stellarsight_stub_bazaar::{Bazaar, Dialect, Listing};
use stellarsight_stub_seller::Manner;
use stellarsight_stub_wire::{client_of, fetch};

use crate::Shop;

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

#[tokio::test(start_paused = true)]
async fn every_listing_is_valid_affordable_and_answers_its_own_example() {
    let shop = Shop::new(Manner::Official);
    let mut listings = shop.seller.listings();
    listings.retain(|listing| listing.resource.service_name.is_some());
    assert_eq!(listings.len(), 19);
    for listing in listings {
        let bazaar = &listing.extensions.as_ref().unwrap()["bazaar"];
        let input = &bazaar["info"]["input"];
        jsonschema::validate(&bazaar["schema"], &bazaar["info"]).unwrap();
        assert!(listing.accepts[0].atomic_amount().unwrap() <= 1_000_000);
        // The others answer with no fixed JSON, and `media` tries each.
        if bazaar["info"]["output"]["example"].is_null() {
            continue;
        }

        let answer = if let Some(tool) = input["toolName"].as_str() {
            jsonschema::validate(&input["inputSchema"], &input["example"]).unwrap();
            shop.buy_tool(tool, &input["example"]).await["structuredContent"].clone()
        } else {
            let pairs = |place: &str| input[place].as_object().cloned().unwrap_or_default();
            let mut url = url::Url::parse(
                &pairs("pathParams")
                    .iter()
                    .fold(listing.resource.url.clone(), |url, (name, value)| {
                        url.replace(&format!(":{name}"), &plain(value))
                    }),
            )
            .unwrap();
            url.query_pairs_mut()
                .extend_pairs(pairs("queryParams").iter().map(|(k, v)| (k, plain(v))));
            let body = input.get("body").map(Value::to_string).unwrap_or_default();
            shop.buy(input["method"].as_str().unwrap(), url.as_str(), &body).await.body()
        };
        assert!(answer.is_object() && answer.get("error").is_none(), "{answer}");
        assert_eq!(answer, bazaar["info"]["output"]["example"]);
    }
    assert_eq!(shop.settled().len(), 13);
}

#[tokio::test(start_paused = true)]
async fn services_compute_known_answers() {
    let shop = Shop::new(Manner::Official);
    let invoice = r#"{"text":"Invoice #77\r\nDate: 2027-03-01\r\nTea $1,000.10\r\nCups 0.20\r\nTotal: 1000.30"}"#;
    for (target, body, pointer, expected) in [
        ("/v1/fx/usd-brl", "", "/mid", json!(5.435)),
        ("/v1/fx/usd-brl?amount=100&side=ask", "", "/brl", json!(543.89)),
        ("/v1/cep/20040020", "", "/state", json!("Rio de Janeiro")),
        ("/v1/iban/DE89%203704%200044%200532%200130%2000", "", "/valid", json!(true)),
        ("/v1/iban/DE88370400440532013000", "", "/valid", json!(false)),
        (
            "/v1/loans/payment?principal=200000&annualPercent=6&months=360",
            "",
            "/monthlyPayment",
            json!(1199.1),
        ),
        (
            "/v1/loans/payment?principal=1200&annualPercent=0&months=12",
            "",
            "/monthlyPayment",
            json!(100),
        ),
        ("/v1/geo/distance?from=0,0&to=0,90", "", "/km", json!(10007.6)),
        ("/v1/sun/daylight?latitude=80&date=2027-06-21", "", "/daylightHours", json!(24)),
        ("/v1/holidays/DE?year=2027", "", "/holidays/2/date", json!("2027-03-29")),
        ("/v1/holidays/BR?year=2038", "", "/holidays/2/date", json!("2038-04-23")),
        ("/v1/colors/contrast?text=000000", "", "/ratio", json!(21)),
        ("/v1/time?unix=86400", "", "/utc", json!("1970-01-02T00:00:00Z")),
        ("/v1/ocr/invoice", invoice, "/addsUp", json!(true)),
        ("/v1/ocr/invoice", invoice, "/number", json!("77")),
        ("/v1/stats/describe", r#"{"values":[2,4,4,4,5,5,7,9]}"#, "/standardDeviation", json!(2)),
        (
            "/v1/text/summary",
            r#"{"text":"Hi. Cats like cats. Dogs bark.","sentences":1}"#,
            "/summary",
            json!("Cats like cats."),
        ),
    ] {
        let answer =
            shop.buy(if body.is_empty() { "GET" } else { "POST" }, target, body).await.body();
        assert_eq!(answer.pointer(pointer), Some(&expected), "{target}: {answer}");
    }
    let boiling = json!({ "value": 212, "from": "fahrenheit", "to": "celsius" });
    assert_eq!(shop.buy_tool("convert_units", &boiling).await["structuredContent"]["value"], 100);
}

#[tokio::test(start_paused = true)]
async fn a_wrong_parameter_is_named_and_not_paid_for() {
    let shop = Shop::new(Manner::Official);
    for (method, target, body, cause) in [
        ("GET", "/v1/fx/usd-brl?amount=NaN", "", "`amount`"),
        ("GET", "/v1/fx/usd-brl?side=up", "", "one of bid, ask, mid"),
        ("GET", "/v1/cep/1234%E2%82%ACa", "", "`cep`"),
        ("GET", "/v1/holidays/BR", "", "`year` is required"),
        ("POST", "/v1/ocr/invoice", "[", "JSON object"),
        ("POST", "/v1/stats/describe", r#"{"values":[1e999]}"#, "`values`"),
    ] {
        let answer = shop.buy(method, target, body).await;
        assert_eq!(answer.status(), 400, "{target}");
        assert!(plain(&answer.body()["error"]).contains(cause), "{}", answer.body());
    }
    assert!(shop.settled().is_empty());
}

#[tokio::test]
async fn plain_words_find_each_service() {
    let bazaar = Bazaar::new(Dialect::Blended, Arc::new(SystemTime::now));
    let listings = Shop::new(Manner::Official).seller.listings();
    bazaar.load(listings.iter().map(|listing| Listing::from_challenge(listing).unwrap()));
    for (query, path) in [
        ("usd to brl exchange rate", "/v1/fx/usd-brl"),
        ("convert dollars to reais", "/v1/fx/usd-brl"),
        ("an agent that reads invoices", "/v1/ocr/invoice"),
        ("brazil zip code lookup", "/v1/cep/:cep"),
        ("mortgage monthly payment", "/v1/loans/payment"),
        ("how far between two places", "/v1/geo/distance"),
        ("what time is it", "/v1/time"),
        ("chat completion", "/v1/chat/completions"),
        ("count primes", "/v1/jobs/primes"),
        ("upload a file", "/v1/files/checksums"),
        ("draw an image", "/v1/images/fractal"),
        ("large download", "/v1/download"),
        ("count words", "/mcp#word_count"),
    ] {
        let target = format!("/discovery/search?query={}", query.replace(' ', "+"));
        let request = Request::get(target).body(Bytes::new()).unwrap();
        let page = fetch(&client_of(bazaar.router()), request).await.unwrap();
        let page: Value = serde_json::from_slice(page.body()).unwrap();
        assert_eq!(page["resources"][0]["id"], format!("https://shop.example{path}"), "{query}");
    }
}
