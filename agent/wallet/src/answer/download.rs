//! A paid call whose answer is read as it arrives.

use std::io;

use bytes::Bytes;
use futures_util::{
    Stream,
    future::{BoxFuture, MaybeDone, maybe_done},
    stream,
};
use stellarsight_core::Cause;

use super::{Answer, Follower};
use crate::{Handover, PayResult};

/// See [`Wallet::pay_and_stream`](crate::Wallet::pay_and_stream). The call runs while any of these
/// methods is awaited. Dropped early, it leaves a paid answer in the journal for the repeat.
#[must_use = "nothing is requested until it is read"]
pub struct Download {
    call: MaybeDone<BoxFuture<'static, Box<(PayResult, Handover)>>>,
    follower: Follower,
}

impl Download {
    pub(crate) fn new(
        call: impl Future<Output = (PayResult, Handover)> + Send + 'static,
        follower: Follower,
    ) -> Self {
        Self { call: maybe_done(Box::pin(async { Box::new(call.await) })), follower }
    }

    /// The status and the headers, before any byte. `None` where nothing is delivered.
    pub async fn answer(&mut self) -> Option<Answer> {
        beside(&mut self.call, self.follower.answer()).await
    }

    /// The next bytes, or `None` after the last. [`finish`](Self::finish) says if they were all.
    pub async fn chunk(&mut self) -> io::Result<Option<Bytes>> {
        beside(&mut self.call, self.follower.chunk()).await
    }

    /// [`chunk`](Self::chunk) as a stream.
    pub fn chunks(&mut self) -> impl Stream<Item = io::Result<Bytes>> + Send + Unpin + '_ {
        Box::pin(stream::try_unfold(self, |download| async {
            Ok(download.chunk().await?.map(|chunk| (chunk, download)))
        }))
    }

    /// The call's result. The answer counts as received only if every byte of it was read.
    pub async fn finish(mut self) -> PayResult {
        (&mut self.call).await;
        let Some(ended) = std::pin::Pin::new(&mut self.call).take_output() else {
            return PayResult::of_no_purchase(Cause::Stopped.into());
        };
        let (result, handover) = *ended;
        if self.follower.offset() >= result.answer.size() || !result.is_ok() {
            handover.of_bytes(0..self.follower.offset()).confirm();
        }
        result
    }
}

/// Keeps `call` running for as long as `reading` takes.
async fn beside<T>(call: impl Future<Output = ()>, reading: impl Future<Output = T>) -> T {
    let running = async {
        call.await;
        std::future::pending().await
    };
    tokio::select! {
        biased;
        never = running => never,
        read = reading => read,
    }
}
