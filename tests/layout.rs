//! Holds the source to the two rules on imports in docs/architecture.md.
//!
//! It reads the `use` lines at the margin, which leaves out those of a file's own tests.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

/// The path of a module below `crate`.
type Module = Vec<String>;

#[test]
fn a_module_imports_only_from_those_above_it() {
    let library = fs::read_to_string("src/lib.rs").unwrap();
    let declared = Regex::new(r"(?m)^(?:pub )?mod (\w+);").unwrap();
    let order: Vec<String> = declared.captures_iter(&library).map(|it| it[1].into()).collect();
    let rank = |module: &Module| order.iter().position(|name| *name == module[0]).unwrap();

    for (module, imported) in imports() {
        for other in imported {
            assert!(rank(&other) <= rank(&module), "{module:?} imports {other:?}");
        }
    }
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let imports = imports();

    for start in imports.keys() {
        let mut seen = BTreeSet::new();
        let mut routes = vec![vec![start]];
        while let Some(route) = routes.pop() {
            for next in &imports[*route.last().unwrap()] {
                assert_ne!(next, start, "each of these imports the next: {route:?}");
                if seen.insert(next) {
                    routes.push([&route[..], &[next]].concat());
                }
            }
        }
    }
}

/// Each file's module, and those of the other files that it imports from.
fn imports() -> BTreeMap<Module, BTreeSet<Module>> {
    let sources = sources();
    let statement = Regex::new(r"(?m)^(?:pub(?:\([^)]*\))? )?use ([^;]+);").unwrap();
    let mut imports = BTreeMap::new();
    for (module, text) in &sources {
        let mut imported = BTreeSet::new();
        for path in statement.captures_iter(text).flat_map(|it| paths_in(&it[1])) {
            let mut target = resolve(module, &path);
            while !target.is_empty() && !sources.contains_key(&target) {
                target.pop();
            }
            // Another crate's path resolves to the file itself.
            if !target.is_empty() && target != *module {
                imported.insert(target);
            }
        }
        imports.insert(module.clone(), imported);
    }
    assert!(imports.values().flatten().count() > sources.len(), "few imports were recognised");
    imports
}

fn sources() -> BTreeMap<Module, String> {
    let mut sources = BTreeMap::new();
    for entry in walkdir::WalkDir::new("src") {
        let path = entry.unwrap().path().to_owned();
        let stem = path.strip_prefix("src").unwrap().with_extension("");
        let parts = stem.iter().map(|part| part.to_str().unwrap().to_owned());
        let module: Module = parts.filter(|part| part != "mod").collect();
        let is_root = stem == Path::new("lib") || stem == Path::new("main");
        let is_test = module.iter().any(|part| part == "tests");
        if path.extension().is_some_and(|it| it == "rs") && !is_root && !is_test {
            sources.insert(module, fs::read_to_string(path).unwrap());
        }
    }
    sources
}

/// `a::{b, c::{d, e}}` gives `a::b`, `a::c::d` and `a::c::e`.
fn paths_in(tree: &str) -> Vec<String> {
    static INNERMOST: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"([\w:]+)\{([^{}]*)\}").unwrap());
    let mut flat = tree.to_owned();
    while flat.contains('{') {
        let spread = |group: &regex::Captures| {
            let members = group[2].split(',').map(str::trim).filter(|member| !member.is_empty());
            members.map(|member| format!("{}{member}", &group[1])).collect::<Vec<_>>().join(",")
        };
        let flatter = INNERMOST.replace_all(&flat, spread).into_owned();
        assert_ne!(flatter, flat, "this form of `use` is not understood");
        flat = flatter;
    }
    flat.split(',').map(|path| path.split_whitespace().next().unwrap().to_owned()).collect()
}

fn resolve(from: &Module, path: &str) -> Module {
    let mut target = from.clone();
    for part in path.split("::") {
        match part {
            "crate" => target.clear(),
            "super" => drop(target.pop()),
            "self" => {}
            name => target.push(name.to_owned()),
        }
    }
    target
}
