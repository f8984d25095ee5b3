//! What a model reads to get a job done: its calls, and the bytes of their text blocks.

use anyhow::{Context, Result, ensure};
use serde_json::{Map, Value, json};
use stellarsight_benches::{
    measure::table,
    programs::{Conversation, Programs},
    stage::Stage,
};

const JOBS: [(&str, [&str; 3]); 4] = [
    (
        "A trip",
        ["usd to brl exchange rate", "public holidays of a country", "distance between two places"],
    ),
    ("Bookkeeping", ["an agent that reads invoices", "check an iban", "monthly payment of a loan"]),
    ("Writing", ["summarize a text", "count words", "contrast of two colours"]),
    ("A field study", ["hours of daylight", "mean and median of numbers", "convert miles to km"]),
];

/// Searches, describes only a hit that came without its parameters, and pays with the examples.
struct Model {
    server: Conversation,
    calls: usize,
    text_bytes: usize,
    structured_bytes: usize,
    answer_bytes: usize,
}

pub(crate) async fn run(programs: Programs) -> Result<String> {
    let stage = Stage::start().await?;
    let start = || Conversation::start_mcp(programs.ours("stellarsight", &["mcp"], &stage.payer()));
    let header = ["Job", "Calls", "Text", "Of that, answers", "`structuredContent`"];
    let mut rows = vec![header.map(String::from).to_vec()];
    for (job, needs) in JOBS {
        let server = start().await?;
        let mut model =
            Model { server, calls: 0, text_bytes: 0, structured_bytes: 0, answer_bytes: 0 };
        for need in needs {
            model.buy(need).await.with_context(|| need)?;
        }
        let figures = [model.calls, model.text_bytes, model.answer_bytes, model.structured_bytes];
        rows.push([job.to_owned()].into_iter().chain(figures.map(|it| it.to_string())).collect());
    }
    let listed = start().await?.request("tools/list", json!({})).await?;
    let tools = listed["result"]["tools"].as_array().context("no tools")?;
    let parts = tools.iter().flat_map(|tool| [&tool["description"], &tool["inputSchema"]]);
    let bytes: usize = parts.map(|part| part.to_string().len()).sum();
    Ok(format!("{}\nThe tools' descriptions and input schemas: {bytes} bytes\n", table(&rows)))
}

impl Model {
    async fn buy(&mut self, need: &str) -> Result<()> {
        let mut listing = self.call("search", json!({ "query": need })).await?["items"][0].take();
        if listing.get("parameters").is_none() {
            listing = self.call("describe", json!({ "id": listing["id"] })).await?;
        }
        let mut params = Map::new();
        for parameter in listing["parameters"].as_array().into_iter().flatten() {
            params.extend(
                parameter["name"].as_str().map(|it| (it.into(), parameter["example"].clone())),
            );
        }
        params.retain(|_, example| !example.is_null());
        let order =
            json!({ "listingId": listing["id"], "params": params, "maxPrice": listing["price"] });
        self.answer_bytes += self.call("pay", order).await?["body"].to_string().len();
        Ok(())
    }

    async fn call(&mut self, tool: &str, arguments: Value) -> Result<Value> {
        let call = json!({ "name": format!("stellarsight_{tool}"), "arguments": arguments });
        let result = self.server.request("tools/call", call).await?["result"].take();
        let text = result["content"][0]["text"].as_str().context("no text block")?;
        ensure!(result["isError"] != true, "{text}");
        self.calls += 1;
        self.text_bytes += text.len();
        self.structured_bytes += result["structuredContent"].to_string().len();
        Ok(serde_json::from_str(text)?)
    }
}
