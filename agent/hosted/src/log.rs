//! Logs as JSON lines on stderr: `{"level", "time", "msg", ...}`.

use std::{fmt, io::Write, time::SystemTime};

use serde_json::{Map, Value, json};
use tracing::{Event, Subscriber, field::Field, level_filters::LevelFilter};
use tracing_subscriber::{
    Layer, field::Visit, filter::Targets, layer::Context, prelude::*, registry,
};

/// Starts logging at the level that `RAIL402_LOG_LEVEL` names; an unknown name means `info`.
///
/// Only this crate's events are written. Those of libraries quote what clients sent.
pub fn start(level: &str) {
    let level = match level.trim().to_ascii_lowercase().as_str() {
        "silent" | "fatal" => LevelFilter::OFF,
        "error" => LevelFilter::ERROR,
        "warn" => LevelFilter::WARN,
        "debug" | "trace" => LevelFilter::DEBUG,
        _ => LevelFilter::INFO,
    };
    registry().with(JsonLines).with(Targets::new().with_target("rail402_mcp", level)).init();
    std::panic::set_hook(Box::new(|panic| tracing::error!(%panic, "a task panicked")));
}

/// Writes the last line of a process that cannot run, whatever the level.
pub fn fatal(error: &crate::StartError) {
    let mut line = Line::new("fatal");
    line.set("msg", "rail402-mcp cannot start");
    line.set("error", json!(error));
    line.write();
}

struct JsonLines;

impl<S: Subscriber> Layer<S> for JsonLines {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut line = Line::new(&event.metadata().level().as_str().to_ascii_lowercase());
        event.record(&mut line);
        line.write();
    }
}

struct Line(Map<String, Value>);

impl Line {
    fn new(level: &str) -> Self {
        let since_epoch = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let mut line = Self(Map::new());
        line.set("level", level);
        line.set("time", json!(since_epoch.as_millis()));
        line
    }

    fn set(&mut self, name: &str, value: impl Into<Value>) {
        self.0.insert(if name == "message" { "msg" } else { name }.to_owned(), value.into());
    }

    fn write(self) {
        // A closed stderr is no reason to stop serving.
        let _ = std::io::stderr().write_all(format!("{}\n", Value::Object(self.0)).as_bytes());
    }
}

impl Visit for Line {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.set(field.name(), format!("{value:?}"));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.set(field.name(), value);
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.set(field.name(), value);
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.set(field.name(), value);
    }
}
