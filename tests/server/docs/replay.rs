//! Types the manual's exchanges into a real redis-cli, and compares what it prints.
//!
//! An exchange is a fenced block that starts with a prompt, such as `redis> `. Each page gets a server of
//! its own, and each prompt a connection. `cluster> ` is `redis-cli -c` on a cluster.
//!
//! | in an exchange | means |
//! | --- | --- |
//! | a UUID, 64 hex digits, or a fence (16 digits) | any, but always the same one on that page; fences keep their order |
//! | a time (13 digits), or a stream entry's id | any |
//! | `(integer) 500    # counts down` | 1 to 500 |
//! | `...` | lines of the reply that are left out |
//! | `# 200 ms later` | the server's clock moves on that far |
//! | `# b waits`, `# b gets its reply` | b is blocked; b's reply follows |
//!
//! redis-cli's notes of redirections and of elapsed time are left out.

use std::collections::{BTreeMap, VecDeque};
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::mpsc::{self, Receiver};
use std::{iter, thread};

use harness::{Cluster, PATIENCE, Server, server_binary, wait_until};
use regex_lite::{Captures, Regex};

macro_rules! regex {
    ($pattern:literal) => {{
        static REGEX: LazyLock<Regex> = LazyLock::new(|| Regex::new($pattern).unwrap());
        &*REGEX
    }};
}

/// The prompt's name and the command.
pub fn typed(line: &str) -> Option<(&str, &str)> {
    let (_, [prompt, command]) = regex!(r"^([\w.:]+)> (.+)$").captures(line)?.extract();
    Some((prompt, command))
}

fn is_reply(line: &str) -> bool {
    typed(line).is_none() && !line.starts_with('#')
}

/// Gives the number of commands typed, or the first difference.
pub fn replay(page: &str) -> Result<usize, String> {
    let lines = exchange_lines(page);
    if lines.is_empty() {
        return Ok(0);
    }
    let mut stage = Stage::new();
    for (index, (number, line)) in lines.iter().enumerate() {
        let next = lines.get(index + 1).map(|(_, next)| *next);
        stage.perform(line, next).map_err(|difference| format!("line {number}: {difference}"))?;
    }
    stage.terminals.values_mut().try_for_each(Terminal::close)?;
    Ok(lines.iter().filter(|(_, line)| typed(line).is_some()).count())
}

/// With their line numbers.
fn exchange_lines(page: &str) -> Vec<(usize, &str)> {
    let lines: Vec<_> = (1..).zip(page.lines()).collect();
    let blocks = lines.split(|(_, line)| line.starts_with("```")).skip(1).step_by(2);
    blocks
        .filter(|block| block.first().is_some_and(|(_, line)| typed(line).is_some()))
        .flatten()
        .copied()
        .collect()
}

struct Stage {
    terminals: BTreeMap<String, Terminal>,
    /// The prompt whose reply comes next.
    speaker: String,
    values: Values,
    server: Server,
    cluster: Option<Cluster>,
}

impl Stage {
    fn new() -> Self {
        let (terminals, speaker, values) = Default::default();
        Self { terminals, speaker, values, server: Server::start(), cluster: None }
    }

    fn perform(&mut self, line: &str, next: Option<&str>) -> Result<(), String> {
        if let Some((prompt, command)) = typed(line) {
            self.speaker = prompt.into();
            let command = self.values.fill_in(command);
            self.terminal().type_in(&command);
        } else if let Some(later) = regex!(r"^# (\d+) ms later$").captures(line) {
            let mut clock = self.server.client();
            let then_ms = clock.now_ms() + later[1].parse::<i64>().unwrap();
            wait_until("the time has passed", || clock.now_ms() > then_ms);
        } else if line == format!("# {} waits", self.speaker) {
            let mut client = self.server.client();
            wait_until("the client is blocked", || client.info_int("clients", "blocked_clients") > 0);
        } else if let Some(served) = regex!(r"^# (\w+) gets its reply$").captures(line) {
            self.speaker = served[1].into();
        } else if line == "..." {
            let mut rest = self.terminal().rest_of_reply();
            let is_shown = |printed| next.is_some_and(|next| self.values.clone().agree(next, printed));
            let left_out = rest.iter().take_while(|printed| !is_shown(printed.as_str())).count();
            if left_out == 0 {
                return Err("`...` stands for nothing".into());
            }
            if let Some(next) = next.filter(|next| left_out == rest.len() && is_reply(next)) {
                return Err(format!("the page goes on with `{next}`, but redis-cli printed {rest:#?}"));
            }
            self.terminal().unread = rest.split_off(left_out);
        } else {
            let printed = self.terminal().next_line().unwrap_or_else(|| "nothing".into());
            if !self.values.agree(line, &printed) {
                return Err(format!("the page shows `{line}`, but redis-cli printed `{printed}`"));
            }
        }
        Ok(())
    }

    fn terminal(&mut self) -> &mut Terminal {
        self.terminals.entry(self.speaker.clone()).or_insert_with(|| match self.speaker.as_str() {
            "cluster" => Terminal::open(self.cluster.insert(Cluster::start(3)).node(0)),
            _ => Terminal::open(&self.server),
        })
    }
}

/// The real UUID, hash or fence for each one that the page shows.
#[derive(Clone, Default)]
struct Values(BTreeMap<String, String>);

impl Values {
    fn named() -> &'static Regex {
        regex!(r"\b([0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{64}|[12]\d{15})\b")
    }

    fn fill_in(&self, text: &str) -> String {
        let real = |shown: &Captures| self.0.get(&shown[0]).cloned().unwrap_or_else(|| shown[0].into());
        Self::named().replace_all(text, real).into_owned()
    }

    fn agree(&mut self, shown: &str, printed: &str) -> bool {
        if let Some(shown) = shown.strip_suffix("# counts down") {
            let split = |line: &str| {
                let (label, number) = line.trim_end().rsplit_once(' ')?;
                Some((label.to_owned(), number.parse::<u64>().ok()?))
            };
            return split(shown).zip(split(printed)).is_some_and(|((label, most), (real_label, left))| {
                label == real_label && (1..=most).contains(&left)
            });
        }
        for (name, real) in Self::named().find_iter(shown).zip(Self::named().find_iter(printed)) {
            if name.len() == real.len() {
                self.0.entry(name.as_str().into()).or_insert_with(|| real.as_str().into());
            }
        }
        let timeless = |line: &str| regex!(r"\b[12]\d{12}(-\d+)?\b").replace_all(line, "TIME").into_owned();
        let fences = self.0.values().filter(|value| value.len() == 16);
        timeless(&self.fill_in(shown)) == timeless(printed)
            && fences.is_sorted_by(|lower, higher| lower < higher)
    }
}

struct Terminal {
    process: Child,
    lines: Receiver<String>,
    /// The end of a reply that has been read whole.
    unread: VecDeque<String>,
}

impl Terminal {
    /// Runs the redis-cli or valkey-cli that lies beside the server's binary.
    fn open(server: &Server) -> Self {
        let binary = server_binary();
        let is_valkey = binary.file_name().is_some_and(|name| name.to_string_lossy().starts_with("valkey"));
        let cli = binary.with_file_name(if is_valkey { "valkey-cli" } else { "redis-cli" });
        let mut process = Command::new(&cli)
            .args(["--no-raw", "-c", "-h", "127.0.0.1", "-p", &server.port().to_string()])
            .env_remove("REDISCLI_AUTH")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap_or_else(|error| panic!("cannot run {cli:?}: {error}"));
        let (output, (sender, lines)) = (BufReader::new(process.stdout.take().unwrap()), mpsc::channel());
        let is_kept = |line: &String| !regex!(r"^-> Redirected|^\([\d.]+s\)$").is_match(line);
        thread::spawn(move || {
            output.lines().map_while(Result::ok).filter(is_kept).try_for_each(|line| sender.send(line))
        });
        Self { process, lines, unread: VecDeque::new() }
    }

    fn type_in(&mut self, command: &str) {
        writeln!(self.process.stdin.as_ref().unwrap(), "{command}").unwrap();
    }

    fn next_line(&mut self) -> Option<String> {
        self.unread.pop_front().or_else(|| self.lines.recv_timeout(PATIENCE).ok())
    }

    /// redis-cli does not mark the end of a reply, so an echo does.
    fn rest_of_reply(&mut self) -> VecDeque<String> {
        self.type_in("ECHO end-of-reply");
        iter::from_fn(|| self.next_line()).take_while(|line| line != "\"end-of-reply\"").collect()
    }

    fn close(&mut self) -> Result<(), String> {
        drop(self.process.stdin.take());
        self.next_line().map_or(Ok(()), |line| Err(format!("the page leaves out `{line}`")))
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        // Either call fails only if the process is gone already.
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

#[test]
fn a_page_that_is_wrong_is_noticed() {
    let grant = |key: &str, fence: u8| {
        format!("a> SECKILL.LOCK {key} 60000 TOKEN t\n1) \"t\"\n2) (integer) 179822040000000{fence}\n")
    };
    let wrong = [
        ("a> ECHO 1\n\"2\"\n".to_owned(), "line 3"),
        ("a> SECKILL.DECR k\n1) \"NOTFOUND\"\n2) (integer) 0\n".to_owned(), "leaves out `3) (integer) 0`"),
        (grant("k", 1) + &grant("k", 2), "line 7"),
        (grant("k", 1) + &grant("other", 1), "line 7"),
        (grant("k", 2) + &grant("other", 1), "line 7"),
        (grant("k", 1) + "a> PTTL k\n(integer) 1    # counts down\n", "line 6"),
        ("a> SECKILL.DECR k\n...\n2) (integer) 0\n".to_owned(), "leaves out `3) (integer) 0`"),
        ("a> SECKILL.DECR k\n...\n3) (integer) 1\n".to_owned(), "goes on with `3) (integer) 1`"),
        ("a> ECHO 1\n\"1\"\n...\n".to_owned(), "stands for nothing"),
    ];
    for (exchange, complaint) in wrong {
        let difference = replay(&format!("```\n{exchange}```")).expect_err(&exchange);
        assert!(difference.contains(complaint), "{exchange}: {difference}");
    }
}
