//! A host can act on an answer before the server's flush of it returns. Here that gap is a second.

use std::{
    io,
    pin::Pin,
    task::{Context, Poll, ready},
    time::Duration,
};

use serde_json::{Value, json};
use stellarsight::{Caller, Tool, wallet::Channel};
use stellarsight_sim::{
    payer::InProcess,
    world::{Venue, World},
};
use tokio::{
    io::{AsyncBufReadExt, AsyncWrite, AsyncWriteExt, BufReader, DuplexStream, duplex},
    time::{Sleep, sleep},
};

use super::host::meta_of_2026;

struct SlowFlush(DuplexStream, Option<Pin<Box<Sleep>>>);

impl AsyncWrite for SlowFlush {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(cx, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        ready!(
            self.1.get_or_insert_with(|| Box::pin(sleep(Duration::from_secs(1)))).as_mut().poll(cx)
        );
        self.1 = None;
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

/// Pays `times` in a row, then sends `last` and leaves. Returns the same call's next result.
async fn session(times: u64, last: Option<Value>) -> (Value, usize) {
    let setup = toml::from_str(r#"sell."/fx" = "0.01 USDC""#).unwrap();
    let world = World::local(&setup, Venue::InProcess).await.unwrap();
    let agent = InProcess::new(1).agent(&world, "a", &world.settings());
    let fx = json!({"url": world.url("seller").unwrap() + "/fx"});
    let ((mut requests, input), (output, answers)) = (duplex(1 << 16), duplex(1 << 16));
    let mut answers = BufReader::new(answers).lines();

    let host = async {
        let params =
            json!({"name": "stellarsight_pay", "arguments": fx, "_meta": meta_of_2026(json!({}))});
        for id in 1..=times {
            let call =
                json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params});
            requests.write_all(format!("{call}\n").as_bytes()).await.unwrap();
            answers.next_line().await.unwrap();
        }
        if let Some(last) = last {
            requests.write_all(format!("{last}\n").as_bytes()).await.unwrap();
        }
        requests.shutdown().await.unwrap();
    };
    let output = SlowFlush(output, None);
    tokio::join!(host, stellarsight::mcp::serve(agent.clone(), input, output, Default::default()));
    let mut caller = Caller::default();
    caller.channel = Channel::Mcp;
    (agent.call_with(Tool::Pay, fx, caller).await.result, world.chain().transfers_from(0).len())
}

#[tokio::test(start_paused = true)]
async fn a_host_that_calls_again_before_the_flush_ends_pays_once() {
    let (next, transfers) = session(2, None).await;
    assert_eq!((&next["repeat"], transfers), (&json!(true), 1));
}

#[tokio::test(start_paused = true)]
async fn a_cancellation_that_crosses_the_answer_keeps_it_for_the_repeat() {
    let cancel =
        json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}});
    let (next, transfers) = session(1, Some(cancel)).await;
    assert_eq!((&next["repeat"], transfers), (&json!(true), 1));
}
