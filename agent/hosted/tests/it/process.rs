//! The real binary on loopback, and a client that can misbehave.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{Ipv4Addr, TcpStream},
    process::{Child, ChildStderr, Command, Stdio},
    thread::sleep,
    time::Duration,
};

use rail402_mcp::Tool;
use serde_json::{Value, json};

use crate::fixture::{REQUIRED, tool_call};

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(30);
const POLL_INTERVAL: Duration = Duration::from_millis(10);

pub(crate) const PING: &str = r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#;

pub(crate) fn search() -> String {
    tool_call(Tool::Search, &json!({ "query": "snow" })).to_string()
}

pub(crate) fn command(variables: &[(&str, &str)]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_rail402-mcp"));
    command.arg("--hosted").env_clear().envs(REQUIRED);
    command.envs([("HOST", "127.0.0.1"), ("PORT", "0"), ("METRICS_PORT", "0")]);
    command.envs(variables.iter().copied());
    command
}

pub(crate) fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    for _ in 0..PATIENCE.div_duration_f64(POLL_INTERVAL) as u32 {
        if holds() {
            return;
        }
        sleep(POLL_INTERVAL);
    }
    panic!("gave up waiting until {what}");
}

/// A child process that ends with its test.
pub(crate) struct Process(pub(crate) Child);

impl Process {
    pub(crate) fn signal(&self, signal: &str) {
        let kill = format!("kill -{signal} {}", self.0.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub(crate) struct Server {
    pub(crate) process: Process,
    pub(crate) port: u16,
    metrics_port: u16,
    first_line: Value,
    stderr: BufReader<ChildStderr>,
}

impl Server {
    pub(crate) fn start(variables: &[(&str, &str)]) -> Self {
        let mut process = Process(command(variables).stderr(Stdio::piped()).spawn().unwrap());
        let mut stderr = BufReader::new(process.0.stderr.take().unwrap());
        let first_line: Value = serde_json::from_str(&line(&mut stderr)).unwrap();
        assert_eq!(first_line["msg"], "listening", "{first_line}");
        let port = |name: &str| serde_json::from_value(first_line[name].clone()).unwrap();
        Self { process, port: port("port"), metrics_port: port("metricsPort"), first_line, stderr }
    }

    pub(crate) fn connect(&self) -> Socket {
        Socket::to(self.port)
    }

    /// Posts on a new connection, as a proxy would for `client`.
    pub(crate) fn post(&self, client: &str, body: &str) -> (u16, String) {
        self.connect().post(&format!("X-Forwarded-For: {client}\r\n"), body).response()
    }

    pub(crate) fn get_internal(&self, path: &str) -> (u16, String) {
        Socket::to(self.metrics_port)
            .send(&format!("GET {path} HTTP/1.1\r\nHost: a\r\n\r\n"))
            .response()
    }

    /// A sample's value, by its name without the prefix; 0 where it is absent.
    pub(crate) fn metric(&self, name: &str) -> u64 {
        let (prefix, (_, text)) = (format!("rail402_mcp_{name} "), self.get_internal("/metrics"));
        text.lines().find_map(|line| line.strip_prefix(&prefix)).map_or(0, |n| n.parse().unwrap())
    }

    /// Waits for a clean exit, and returns the log.
    pub(crate) fn finish(mut self) -> Vec<Value> {
        wait_until("the process exits", || self.process.0.try_wait().unwrap().is_some());
        assert_eq!(self.process.0.wait().unwrap().code(), Some(0));
        let lines = self.stderr.lines().map(|line| serde_json::from_str(&line.unwrap()).unwrap());
        [self.first_line].into_iter().chain(lines).collect()
    }

    pub(crate) fn stop(self) -> Vec<Value> {
        self.process.signal("TERM");
        self.finish()
    }
}

pub(crate) struct Socket(BufReader<TcpStream>);

impl Socket {
    fn to(port: u16) -> Self {
        let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        Self(BufReader::new(stream))
    }

    pub(crate) fn send(&mut self, text: &str) -> &mut Self {
        self.0.get_mut().write_all(text.as_bytes()).unwrap();
        self
    }

    /// A POST's headers: the usual ones and `more`.
    pub(crate) fn begin_post(&mut self, more: &str) -> &mut Self {
        self.send(&format!(
            "POST /mcp/testnet HTTP/1.1\r\nHost: mcp.example.com\r\nContent-Type: application/json\r\n\
             Accept: application/json, text/event-stream\r\n{more}\r\n"
        ))
    }

    pub(crate) fn post(&mut self, more: &str, body: &str) -> &mut Self {
        self.begin_post(&format!("{more}Content-Length: {}\r\n", body.len())).send(body)
    }

    pub(crate) fn response(&mut self) -> (u16, String) {
        let head: Vec<_> =
            std::iter::repeat_with(|| line(&mut self.0)).take_while(|l| !l.is_empty()).collect();
        let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
        let mut body = vec![0; length.parse().unwrap()];
        self.0.read_exact(&mut body).unwrap();
        (head[0].split(' ').nth(1).unwrap().parse().unwrap(), String::from_utf8(body).unwrap())
    }

    pub(crate) fn is_closed_by_the_server(&mut self) -> bool {
        self.0.read(&mut [0]).is_ok_and(|bytes| bytes == 0)
    }
}

fn line(reader: &mut impl BufRead) -> String {
    reader.lines().next().expect("the stream ended").unwrap()
}
