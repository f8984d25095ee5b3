//! Pays each URL that arrives on standard input, and answers each with a line of JSON.

use std::{error::Error, io};

use serde_json::json;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let client = r402_peer::x402_client()?.wrap(reqwest::Client::new());
    for url in io::stdin().lines() {
        let answer = client.get(url?).send().await?;
        println!("{}", json!({ "ok": answer.status().is_success(), "body": answer.text().await? }));
    }
    Ok(())
}
