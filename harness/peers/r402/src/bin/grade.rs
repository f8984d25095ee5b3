//! r402-stellar as a payer for `stellarsight-sim grade`.

use std::{env, error::Error};

use r402_client::MaxAmountPolicy;
use reqwest::header::CONTENT_TYPE;
use serde_json::{Value, json};

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let failure = |error: Box<dyn Error>| json!({ "success": false, "error": error.to_string() });
    println!("{}", buy().await.unwrap_or_else(failure));
}

async fn buy() -> Result<Value, Box<dyn Error>> {
    for (variable, feature) in [("MCP_TOOL", "paid MCP tools"), ("MAX_PER_DAY", "a daily budget")] {
        if env::var_os(variable).is_some() {
            return Ok(json!({ "unsupported": feature }));
        }
    }
    let cap = MaxAmountPolicy(env::var("MAX_PRICE")?.parse()?);
    let client = r402_peer::x402_client()?.with_policy(cap).wrap(reqwest::Client::new());
    let url = env::var("RESOURCE_SERVER_URL")? + &env::var("ENDPOINT_PATH")?;
    let mut request = client.request(env::var("REQUEST_METHOD")?.parse()?, url);
    if let Ok(body) = env::var("REQUEST_BODY") {
        request = request.header(CONTENT_TYPE, "application/json").body(body);
    }
    let answer = request.send().await?;
    let status = answer.status();
    let data = answer.text().await?;
    Ok(json!({ "success": status.is_success(), "status_code": status.as_u16(), "data": data }))
}
