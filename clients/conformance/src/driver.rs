//! The suite's end of the driver protocol.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{ChildStdin, Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use harness::{PATIENCE, project_root};
use serde_json::{Value, json};

/// Where each running request's lines go. It is `None` once the driver has ended.
type Routes = Mutex<Option<HashMap<u64, Sender<Value>>>>;

/// A driver's process, which ends when this is dropped or the program ends.
pub struct Driver {
    input: Mutex<ChildStdin>,
    routes: Arc<Routes>,
    next: AtomicU64,
    log: PathBuf,
}

impl Driver {
    /// Starts `target/clients/{program}`. Its log is beside it, and named after `purpose`.
    pub fn start(program: &str, purpose: &str) -> Self {
        let program = project_root().join("target/clients").join(program);
        let log = program.with_extension(format!("{purpose}.log"));
        let mut child = File::create(&log)
            .and_then(|log| {
                Command::new(&program).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log).spawn()
            })
            .unwrap_or_else(|error| panic!("cannot run {program:?} ({error}): use `make test-clients`"));
        let input = Mutex::new(child.stdin.take().expect("the input is a pipe"));
        let output = BufReader::new(child.stdout.take().expect("the output is a pipe"));
        let routes = Arc::new(Mutex::new(Some(HashMap::new())));
        let shared = Arc::clone(&routes);
        thread::spawn(move || {
            output.lines().map_while(Result::ok).for_each(|line| route(&shared, &line));
            *shared.lock().expect("no thread panics with the lock") = None;
            child.wait()
        });
        Self { input, routes, next: AtomicU64::new(1), log }
    }

    /// A new client, and the library on it.
    #[track_caller]
    pub fn connect(&self, settings: Value) -> Library<'_> {
        let library = Library { driver: self, name: format!("c{}", self.next.fetch_add(1, Relaxed)) };
        let mut request = library.start("connect", settings);
        // The first one also waits for the driver to start, which takes a JVM long on a busy machine.
        request.patience = 5 * PATIENCE;
        request.result();
        library
    }

    fn write(&self, line: &Value) {
        // If the driver has ended, whoever waits for its answer says so.
        let mut input = self.input.lock().expect("no thread panics with the lock");
        let _ = input.write_all(format!("{line}\n").as_bytes());
    }
}

fn route(routes: &Routes, line: &str) {
    let Ok(line) = serde_json::from_str::<Value>(line) else {
        return eprintln!("the driver wrote a line that is not JSON: {line}");
    };
    let routes = routes.lock().expect("no thread panics with the lock");
    if let Some(request) = line["seq"].as_u64().and_then(|seq| routes.as_ref()?.get(&seq)) {
        let _ = request.send(line);
    }
}

/// One client of a driver. Dropping it closes it.
pub struct Library<'a> {
    driver: &'a Driver,
    name: String,
}

impl<'a> Library<'a> {
    pub fn start(&self, op: &str, mut line: Value) -> Request<'a> {
        let (seq, (sender, lines)) = (self.driver.next.fetch_add(1, Relaxed), channel());
        (line["seq"], line["op"], line["client"]) = (seq.into(), op.into(), self.name.as_str().into());
        if let Some(routes) = &mut *self.driver.routes.lock().expect("no thread panics with the lock") {
            routes.insert(seq, sender);
        }
        self.driver.write(&line);
        Request { driver: self.driver, seq, line, lines, patience: PATIENCE }
    }

    /// The result of a request that must succeed.
    #[track_caller]
    pub fn call(&self, op: &str, arguments: Value) -> Value {
        self.start(op, arguments).result()
    }
}

impl Drop for Library<'_> {
    fn drop(&mut self) {
        let close = self.start("close", json!({}));
        if thread::panicking() {
            // Dropping the request would cancel it.
            std::mem::forget(close);
        } else {
            close.result();
        }
    }
}

#[derive(Debug)]
pub struct Failure {
    pub kind: String,
    pub message: String,
    pub id: String,
}

/// A running request. Dropping it cancels it.
pub struct Request<'a> {
    driver: &'a Driver,
    seq: u64,
    line: Value,
    lines: Receiver<Value>,
    patience: Duration,
}

impl Request<'_> {
    pub fn tell(&self, word: &str) {
        self.driver.write(&json!({"seq": self.seq, "tell": word}));
    }

    /// The next note or the answer, if one comes in that time.
    #[track_caller]
    pub fn line_within(&self, time: Duration) -> Option<Value> {
        match self.lines.recv_timeout(time) {
            Ok(line) => Some(line),
            Err(RecvTimeoutError::Timeout) => None,
            Err(RecvTimeoutError::Disconnected) => panic!("the driver has ended: see {:?}", self.driver.log),
        }
    }

    /// The next line, which must be this note.
    #[track_caller]
    pub fn note(&self, name: &str) -> Value {
        self.note_after("", name)
    }

    /// The same, passing over the notes called `skipped`.
    #[track_caller]
    pub fn note_after(&self, skipped: &str, name: &str) -> Value {
        let mut line = self.next_line();
        while line["note"] == skipped {
            line = self.next_line();
        }
        assert_eq!(line["note"], name, "{} gave {line}", self.line);
        line
    }

    /// Waits for the answer, passing over notes.
    #[track_caller]
    pub fn answer(&self) -> Result<Value, Failure> {
        let mut line = self.next_line();
        while !line["note"].is_null() {
            line = self.next_line();
        }
        let text = |field: &str| line[field].as_str().unwrap_or_default().to_owned();
        match line["error"] {
            Value::Null => Ok(line["ok"].clone()),
            _ => Err(Failure { kind: text("error"), message: text("message"), id: text("id") }),
        }
    }

    #[track_caller]
    pub fn result(&self) -> Value {
        match self.answer() {
            Ok(result) => result,
            Err(failure) => panic!("{} gave {failure:?}", self.line),
        }
    }

    /// The answer, which must be an error of this kind.
    #[track_caller]
    pub fn failure(&self, kind: &str) -> Failure {
        match self.answer() {
            Err(failure) if failure.kind == kind => failure,
            other => panic!("{} gave {other:?}, and not the error {kind}", self.line),
        }
    }

    #[track_caller]
    fn next_line(&self) -> Value {
        let Some(line) = self.line_within(self.patience) else { panic!("gave up waiting on {}", self.line) };
        line
    }
}

impl Drop for Request<'_> {
    fn drop(&mut self) {
        self.tell("cancel");
        if let Some(routes) = &mut *self.driver.routes.lock().expect("no thread panics with the lock") {
            routes.remove(&self.seq);
        }
    }
}
