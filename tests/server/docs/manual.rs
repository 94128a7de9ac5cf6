//! The manual says what the server does.

use std::collections::BTreeSet;
use std::fs;

use harness::{Reply, Server, project_root, wait_until};
use regex_lite::Regex;

use super::replay::{replay, typed};

pub fn page(path: &str) -> String {
    fs::read_to_string(project_root().join(path)).unwrap()
}

/// The READMEs, the changelog and every page under docs/.
fn pages() -> impl Iterator<Item = String> {
    let docs = fs::read_dir(project_root().join("docs")).unwrap();
    let paths = docs.map(|file| format!("docs/{}", file.unwrap().file_name().display()));
    paths
        .filter(|path| path.ends_with(".md"))
        .chain(["README.md", "README.zh.md", "CHANGELOG.md"].map(Into::into))
}

#[test]
fn every_link_leads_somewhere() {
    let link = Regex::new(r"\]\(([^):#]*)#?([^):]*)\)").unwrap();
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter), "")
    };
    for path in pages() {
        let here = project_root().join(&path);
        for (whole, [file, section]) in link.captures_iter(&page(&path)).map(|found| found.extract()) {
            let there = if file.is_empty() { here.clone() } else { here.parent().unwrap().join(file) };
            assert!(there.exists(), "{path}: {whole}");
            if !section.is_empty() {
                let text = fs::read_to_string(there).unwrap();
                let mut headings = text.lines().filter(|line| line.starts_with('#'));
                assert!(headings.any(|heading| anchor(heading) == section), "{path}: {whole}");
            }
        }
    }
}

#[test]
fn every_exchange_replays() {
    let mut commands = 0;
    for path in pages() {
        let text = page(&path);
        let replayed = replay(&text).unwrap_or_else(|difference| panic!("{path}: {difference}"));
        let prompts = text.lines().filter_map(|line| typed(line.trim_start())).count();
        assert_eq!(replayed, prompts, "{path} has a prompt outside a fenced block that starts with one");
        commands += replayed;
    }
    assert!(commands > 0);
}

#[test]
fn the_reference_agrees_with_command_docs() {
    let server = Server::start();
    let mut client = server.client();
    let reference = page("docs/commands.md");
    let mut described = BTreeSet::new();
    for section in reference.split("\n### ").skip(1) {
        let name = section.lines().next().unwrap();
        let docs = &client.call(format!("COMMAND DOCS {name}"))[1];
        let syntax: Vec<_> = section.split("\n\n").nth(1).unwrap().split_whitespace().collect();
        assert_eq!(
            syntax.join(" "),
            format!("{name} {}", syntax_of(docs.field("arguments"), " ")).trim_end()
        );
        let complexity = section.lines().find_map(|line| line.strip_prefix("- Complexity: "));
        assert_eq!(complexity, Some(&*docs.field("complexity").text()), "{name}");
        assert!(section.contains("\n- Reply: "), "{name}");
        described.insert(name.to_lowercase());
    }
    let registered = client.call("COMMAND LIST FILTERBY MODULE seckill");
    assert_eq!(described, registered.items().iter().map(Reply::text).collect());
}

/// Arguments from `COMMAND DOCS`, in the notation of Redis's own reference.
fn syntax_of(arguments: &Reply, separator: &str) -> String {
    let describe = |argument: &Reply| {
        let field = |name| argument.items().chunks(2).find(|pair| pair[0] == name).map(|pair| &pair[1]);
        let has_flag = |flag| field("flags").is_some_and(|flags| flags.items().iter().any(|it| *it == flag));
        let value = match argument.field("type").text().as_str() {
            "pure-token" => None,
            "oneof" => Some(syntax_of(argument.field("arguments"), " | ")),
            "block" => Some(syntax_of(argument.field("arguments"), " ")),
            _ => Some(argument.field("name").text()),
        };
        // A keyword stands once, before all the repeats of its value.
        let value = value.map(|it| if has_flag("multiple") { format!("{it} [{it} ...]") } else { it });
        let text = field("token").map(Reply::text).into_iter().chain(value).collect::<Vec<_>>().join(" ");
        if has_flag("optional") { format!("[{text}]") } else { text }
    };
    arguments.items().iter().map(describe).collect::<Vec<_>>().join(separator)
}

/// The words in backticks in the first column of a page's tables.
fn row_names(text: &str) -> Vec<&str> {
    let cells = text.lines().filter_map(|line| line.strip_prefix("| ")?.split(" | ").next());
    cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).collect()
}

#[test]
fn the_reference_lists_the_fields_of_a_sale_a_lock_and_an_order() {
    let server = Server::start();
    let mut client = server.client();
    client.pipeline(["SECKILL.CREATE sale 1", "SECKILL.DECR sale ORDER o", "SECKILL.LOCK lock 600000"]);
    let reference = page("docs/commands.md");
    for (command, subjects) in [("SECKILL.INFO", &["sale", "lock"][..]), ("SECKILL.ORDER", &["sale o"])] {
        let maps = client.pipeline(subjects.iter().map(|subject| format!("{command} {subject}")));
        let fields = maps.iter().flat_map(|map| map.items().iter().step_by(2)).map(Reply::text);
        let section = reference.split("\n### ").find(|section| section.starts_with(command)).unwrap();
        assert_eq!(row_names(section), fields.collect::<Vec<_>>());
    }
}

#[test]
fn the_operating_page_lists_the_fields_of_info() {
    let info = Server::start().client().call("INFO seckill").text();
    let fields: BTreeSet<_> = info.lines().filter_map(|line| Some(line.split_once(':')?.0)).collect();
    let operations = page("docs/operations.md");
    assert_eq!(
        fields,
        row_names(&operations).into_iter().filter(|name| name.starts_with("seckill_")).collect()
    );
}

#[test]
fn the_module_can_be_removed_as_the_operating_page_says() {
    let mut server = Server::builder().set("appendonly yes").start();
    let mut client = server.client();
    client.pipeline(["SET counter 5", "SECKILL.DECR counter", "SECKILL.LOCK lock 600000"]);
    client.pipeline(["SECKILL.CREATE sale 5 STREAM events", "SECKILL.DECR sale ORDER o"]);
    for kind in ["seckill-s", "seckill-l"] {
        let found = client.call(format!("SCAN 0 TYPE {kind} COUNT 1000"));
        assert_eq!(client.call(format!("UNLINK {}", found[1][0])), "1");
    }
    assert!(!client.call("BGREWRITEAOF").is_error());
    wait_until("the AOF is rewritten", || {
        ["aof_rewrite_scheduled", "aof_rewrite_in_progress"]
            .map(|field| client.info_int("persistence", field))
            == [0, 0]
    });

    let config = server.dir().join("server.conf");
    fs::write(&config, fs::read_to_string(&config).unwrap().replace("loadmodule", "#")).unwrap();
    server.restart();
    let mut client = server.client();
    assert!(client.call("SECKILL.INFO sale").error().contains("unknown command"));
    assert_eq!(client.pipeline(["GET counter", "XLEN events"]), ["4", "1"]);
}
