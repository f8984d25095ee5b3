//! Noticing a panic in any task of a run. Tokio would only hand it to whoever awaits that task.

use std::{
    cell::Cell,
    panic::{self, AssertUnwindSafe},
    sync::Once,
};

thread_local! {
    /// A run's tasks all share its thread.
    static FIRST: Cell<Option<String>> = const { Cell::new(None) };
}

/// Does `work`. The error says where this thread first panicked meanwhile.
pub(super) fn watch<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            let place = panic.location().map(ToString::to_string).unwrap_or_default();
            let _ = FIRST.try_with(|first| first.set(first.take().or(Some(place))));
            report(panic);
        }));
    });
    FIRST.take();
    match (panic::catch_unwind(AssertUnwindSafe(work)), FIRST.take()) {
        (Ok(done), None) => Ok(done),
        (_, place) => Err(format!("a panic at {}", place.unwrap_or_default())),
    }
}

#[cfg(test)]
mod tests {
    use super::watch;

    #[test]
    fn a_panic_in_a_task_that_nobody_awaits_is_noticed() {
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        let noticed = watch(|| {
            runtime.spawn(async { panic!("as intended") });
            runtime.block_on(tokio::task::yield_now());
        });
        assert!(noticed.unwrap_err().contains("panics.rs"));
        assert_eq!(watch(|| 7), Ok(7));
    }
}
