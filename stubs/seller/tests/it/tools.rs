use serde_json::{Value, json};
use stellarsight_stub_seller::{ChallengeForm, Manner};

use crate::{Answer, Shop, payment};

impl Shop {
    async fn rpc(&self, method: &str, params: Value) -> Answer {
        let request = json!({ "jsonrpc": "2.0", "id": 7, "method": method, "params": params });
        self.send("POST", "/mcp", &request.to_string(), None).await
    }

    async fn call(&self, tool: &str, arguments: &Value, paid: Value) -> Answer {
        let meta = json!({ "x402/payment": paid });
        self.rpc("tools/call", json!({ "name": tool, "arguments": arguments, "_meta": meta })).await
    }

    pub(crate) async fn buy_tool(&self, tool: &str, arguments: &Value) -> Value {
        let asked = self.call(tool, arguments, Value::Null).await.body();
        let paid =
            payment(&asked["result"]["structuredContent"], &self.settled().len().to_string());
        self.call(tool, arguments, paid).await.body()["result"].clone()
    }
}

#[tokio::test(start_paused = true)]
async fn the_server_speaks_stateless_streamable_http() {
    let shop = Shop::new(Manner::Official);
    let hello = shop.rpc("initialize", json!({ "protocolVersion": "2025-06-18" })).await.body();
    assert_eq!(
        (&hello["id"], &hello["result"]["protocolVersion"]),
        (&json!(7), &json!("2025-06-18"))
    );

    let tools = &shop.rpc("tools/list", json!({})).await.body()["result"]["tools"];
    assert_eq!(
        (&tools[0]["name"], &tools[1]["name"]),
        (&json!("word_count"), &json!("convert_units"))
    );

    let notification = r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#;
    assert_eq!(shop.send("POST", "/mcp", notification, None).await.status(), 202);
    assert_eq!(shop.send("POST", "/mcp", "{", None).await.status(), 400);
    assert_eq!(shop.send("GET", "/mcp", "", None).await.status(), 405);
    assert_eq!(
        shop.rpc("tools/call", json!({ "name": "none" })).await.body()["error"]["code"],
        -32602
    );
}

#[tokio::test(start_paused = true)]
async fn a_challenge_comes_in_each_form_and_each_can_be_paid() {
    let text = json!({ "text": "one two three" });
    for (form, pointer) in [
        (ChallengeForm::Usual, "/result/structuredContent"),
        (ChallengeForm::Usual, "/result/content/0/text"),
        (ChallengeForm::Structured, "/result/structuredContent"),
        (ChallengeForm::Text, "/result/content/0/text"),
        (ChallengeForm::RpcError, "/error/data"),
        (ChallengeForm::RpcElicitationError, "/error/data"),
        (ChallengeForm::Http402, "header"),
    ] {
        let shop = Shop::new(Manner::Official);
        shop.seller.change("word_count", |route| route.challenge = form);

        let asked = shop.call("word_count", &text, Value::Null).await;
        let challenge = match asked.body().pointer(pointer) {
            Some(Value::String(json)) => serde_json::from_str(json).unwrap(),
            Some(object) => object.clone(),
            None => asked.header("payment-required"),
        };
        let paid = &shop.call("word_count", &text, payment(&challenge, "a")).await.body()["result"];

        assert_eq!(asked.status(), if form == ChallengeForm::Http402 { 402 } else { 200 });
        assert_eq!(paid["structuredContent"]["words"], 3, "{form:?}");
        assert_eq!(paid["_meta"]["x402/payment-response"]["transaction"], "hash-a");
    }
}

#[tokio::test(start_paused = true)]
async fn a_tool_error_is_not_paid_for_and_a_failed_settlement_is_a_new_challenge() {
    let shop = Shop::new(Manner::Official);
    let nonsense = json!({ "value": 1, "from": "kg", "to": "km" });
    assert_eq!(shop.buy_tool("convert_units", &nonsense).await["isError"], true);

    let failure =
        json!({ "success": false, "errorReason": "no", "transaction": "", "network": "" });
    shop.till.lock().scripted.push(failure);
    let refused = shop.buy_tool("word_count", &json!({ "text": "a" })).await;

    assert_eq!(
        (&refused["isError"], &refused["structuredContent"]["error"]),
        (&json!(true), &json!("no"))
    );
    assert!(shop.settled().is_empty());
}
