//! Imports run one way, between the folders of `src/` and between its files.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use regex_lite::Regex;

const FOLDERS_FROM_THE_TOP: [&str; 5] = ["redis", "commands", "engine", "model", "codec"];

type Module = Vec<String>;

/// Each file's code, without its comments and its tests.
fn read_modules(folder: &Path, module: &Module, found: &mut BTreeMap<Module, String>) {
    for path in fs::read_dir(folder).unwrap().map(|file| file.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap().to_owned();
        let child = [module.clone(), vec![name.clone()]].concat();
        if name == "tests" {
            continue;
        } else if path.is_dir() {
            read_modules(&path, &child, found);
            continue;
        }
        // A visibility names a module without importing it.
        let text = fs::read_to_string(&path).unwrap().replace("pub(in crate::", "pub(in ");
        let lines = text.lines().take_while(|line| *line != "mod tests {");
        let code = lines.filter(|line| !line.trim_start().starts_with("//")).collect::<Vec<_>>().join("\n");
        found.insert(if ["mod", "lib"].contains(&&*name) { module.clone() } else { child }, code);
    }
}

/// The files that each file names. A folder's own file names those whose items it passes on.
fn imports() -> BTreeMap<Module, BTreeSet<Module>> {
    let mut modules = BTreeMap::new();
    read_modules(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &Module::new(), &mut modules);
    let path = Regex::new(r"(\bcrate|\bsuper|pub use \w+)((?:::\w+)*)(?:::\{([^}]*)\})?").unwrap();
    let imports_of = |module: &Module, code: &str| {
        let mut imported = BTreeSet::new();
        for found in path.captures_iter(code).filter(|found| found[0].contains("::")) {
            for last in found.get(3).map_or("", |group| group.as_str()).split(',') {
                let mut target = if &found[1] == "crate" { Module::new() } else { module.clone() };
                let words = [found[1].trim_start_matches("pub use "), &found[2], last.trim()];
                for word in words.iter().flat_map(|part| part.split("::")).filter(|word| !word.is_empty()) {
                    match word {
                        "crate" => {}
                        "super" => drop(target.pop()),
                        _ => target.push(word.into()),
                    }
                }
                while !modules.contains_key(&target) {
                    target.pop();
                }
                imported.extend(
                    Some(target)
                        .filter(|target| target != module && last.is_empty() == found.get(3).is_none()),
                );
            }
        }
        imported
    };
    modules.iter().map(|(module, code)| (module.clone(), imports_of(module, code))).collect()
}

#[test]
fn no_folder_imports_one_above_it() {
    let height =
        |module: &Module| FOLDERS_FROM_THE_TOP.iter().position(|folder| module[0] == *folder).unwrap();
    let all = imports();
    assert!(all.values().flatten().count() > 200);
    for (module, imported) in all.iter().filter(|(module, _)| !module.is_empty()) {
        imported
            .iter()
            .for_each(|target| assert!(height(module) <= height(target), "{module:?} imports {target:?}"));
    }
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let mut left = imports();
    while let Some(leaf) =
        left.iter().find(|(_, imported)| imported.iter().all(|target| !left.contains_key(target)))
    {
        left.remove(&leaf.0.clone());
    }
    assert!(left.is_empty(), "these are in a circle, or import one: {:?}", left.keys());
}
