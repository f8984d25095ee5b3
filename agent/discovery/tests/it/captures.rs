//! Real services' answers, served by wiremock. They lie outside the repository.

use std::path::Path;

use serde_json::{Value, json};
use stellarsight_discovery::{BrowseRequest, Discovery, SearchRequest};
use wiremock::{Mock, MockServer, ResponseTemplate, matchers::path};

use crate::wire::discovery;

/// The capture, and a client of a Bazaar that answers `route` with it.
async fn serve(name: &str, route: &str) -> Option<(Value, Discovery, MockServer)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data/bazaar");
    let Ok(bytes) = std::fs::read(folder.join(name)) else {
        eprintln!("skipped: ../shared/data/bazaar/{name} is absent");
        return None;
    };
    let server = MockServer::start().await;
    let answer = ResponseTemplate::new(200).set_body_bytes(bytes.clone());
    Mock::given(path(route)).respond_with(answer).mount(&server).await;
    Some((serde_json::from_slice(&bytes).unwrap(), discovery(&server.uri()), server))
}

fn json(result: impl serde::Serialize) -> Value {
    serde_json::to_value(result).unwrap()
}

#[tokio::test]
async fn stellarsights_search_keeps_every_field_of_the_specification() {
    let Some((capture, discovery, _server)) =
        serve("stellarsight-search.json", "/discovery/search").await
    else {
        return;
    };
    let found = json(
        discovery.search(&SearchRequest { limit: 3, ..SearchRequest::new("usd") }).await.unwrap(),
    );
    assert_eq!(found["items"].as_array().unwrap().len(), 3);
    for (hit, row) in
        found["items"].as_array().unwrap().iter().zip(capture["resources"].as_array().unwrap())
    {
        let same = "id serviceName description tags type network scheme payTo asset maxAmountRequired settlements lastSeenAt seeded _explain";
        for field in same.split(' ') {
            assert_eq!(hit[field], row[field], "{field}");
        }
        assert_eq!((&hit["url"], &hit["score"]), (&row["resource"], &row["_score"]));
        assert_eq!(hit["payable"], false);
    }
    assert_eq!(found["items"][0]["price"], "0.00025 XLM");
    assert!(found["pagination"]["cursor"].is_string());
}

#[tokio::test]
async fn every_one_of_stellarsights_records_is_listed_and_described() {
    let Some((capture, discovery, _server)) =
        serve("stellarsight-resources.json", "/discovery/resources").await
    else {
        return;
    };
    let page =
        discovery.browse(&BrowseRequest { limit: 100, ..BrowseRequest::default() }).await.unwrap();
    assert_eq!((page.items.len(), page.total, page.next_offset), (27, 27, None));
    for (item, row) in page.items.iter().zip(capture["items"].as_array().unwrap()) {
        assert_eq!(item.id, row["id"]);
        let described = discovery.description(&discovery.find(&item.id).await.unwrap());
        let schema = &row["extensions"]["bazaar"]["schema"];
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            let parameter = json(described.parameters.iter().find(|it| it.name == *name));
            assert_eq!(
                [&parameter["type"], &parameter["description"]],
                [&property["type"], &property["description"]]
            );
            assert_eq!(
                parameter["required"],
                schema["required"].as_array().unwrap().contains(&json!(name))
            );
        }
    }
}

#[tokio::test]
async fn all_111_parameters_of_the_real_listings_are_kept_whole() {
    let Some((capture, discovery, _server)) =
        serve("real-listings.json", "/discovery/resources").await
    else {
        return;
    };
    let mut kept = 0;
    for row in capture["items"].as_array().unwrap() {
        let record = discovery.find(row["resource"].as_str().unwrap()).await.unwrap();
        let described = discovery.description(&record);
        let parameters = json(&described.parameters);
        let bazaar = &row["extensions"]["bazaar"];
        for (field, place) in [("pathParams", "path"), ("queryParams", "query"), ("body", "body")] {
            let schema = &bazaar["schema"]["properties"]["input"]["properties"][field];
            for (name, property) in schema["properties"].as_object().into_iter().flatten() {
                let is_it = |it: &&Value| it["name"] == *name && it["in"] == place;
                let parameter = parameters.as_array().unwrap().iter().find(is_it).unwrap();
                let required =
                    schema["required"].as_array().is_some_and(|all| all.contains(&json!(name)));
                let example =
                    bazaar["info"]["input"][field].get(name).unwrap_or(&property["default"]);
                assert_eq!(
                    (&parameter["required"], &parameter["example"]),
                    (&json!(required), example)
                );
                assert_eq!(
                    [&parameter["description"], &parameter["enum"]],
                    [&property["description"], &property["enum"]]
                );
                match property.get("type") {
                    Some(declared) => assert_eq!(parameter["type"], *declared),
                    None => assert_eq!(parameter["constraints"]["oneOf"], property["oneOf"]),
                }
                kept += 1;
            }
        }

        let call = record.call(&described.how_to_call.params, None).unwrap();
        assert!(!call.url.path().contains("/:"), "{}", call.url);
        assert_eq!(call.method.as_str(), bazaar["info"]["input"]["method"]);
        match call.body {
            Some(body) => assert_eq!(
                serde_json::from_slice::<Value>(&body.bytes).unwrap(),
                bazaar["info"]["input"]["body"]
            ),
            None => assert_eq!(
                Value::from_iter(call.url.query_pairs()),
                bazaar["info"]["input"]["queryParams"]
            ),
        }
    }
    assert_eq!(kept, 111);
}
