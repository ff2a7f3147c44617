//! The manual: its commands run, its links lead somewhere, and the errors that it quotes are real.

mod session;

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use self::session::{Step, follow, steps_of};
use crate::real_tools;

#[test]
fn the_readme_shows_real_output() {
    let steps: Vec<_> = steps_of("README.md").into_iter().filter(Step::has_output).collect();

    assert!(!steps.is_empty());
    follow(&steps, "upstate");
}

#[test]
fn the_tutorial_on_upgrading_works() {
    follow(&steps_of("docs/tutorial-upgrade.md"), "");
}

#[test]
#[ignore = "needs Go, and Rust for WebAssembly"]
fn the_tutorial_on_linking_works() {
    follow(&steps_of("docs/tutorial-bridge.md"), "");
}

fn pages() -> Vec<PathBuf> {
    let docs = fs::read_dir("docs").unwrap().map(|entry| entry.unwrap().path());
    let docs = docs.filter(|path| path.extension().is_some_and(|it| it == "md"));
    docs.chain(["README.md", "CONTRIBUTING.md"].map(PathBuf::from)).collect()
}

/// Whether the page has a heading to which GitHub gives this anchor.
fn has_anchor(page: &Path, anchor: &str) -> bool {
    let anchor_of = |heading: &str| {
        let kept = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        kept.replace(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter), "")
    };
    let text = fs::read_to_string(page).unwrap();
    text.lines().any(|line| line.starts_with('#') && anchor_of(line) == anchor)
}

#[test]
fn every_link_leads_somewhere_and_the_readme_leads_to_every_page() {
    let (link, mut broken) = (Regex::new(r"\]\(([^)#:]*)(?:#([^)]*))?\)").unwrap(), Vec::new());
    let readme = fs::read_to_string("README.md").unwrap();
    for page in pages() {
        for found in link.captures_iter(&fs::read_to_string(&page).unwrap()) {
            let target =
                if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            if !target.exists() || found.get(2).is_some_and(|it| !has_anchor(&target, it.as_str()))
            {
                broken.push(format!("{}: {}", page.display(), &found[0]));
            }
        }
        let is_listed = readme.contains(&format!("({})", page.display()));
        assert!(is_listed || page == Path::new("README.md"), "{page:?} is not in the README");
    }
    assert_eq!(broken, Vec::<String>::new());
}

#[test]
#[ignore = "needs real tools"]
fn the_quoted_errors_are_those_of_the_real_tools() {
    let page = fs::read_to_string("docs/errors.md").unwrap();
    let of_tools = page.split("\n## Pulumi").next().unwrap();
    let cells = of_tools.lines().filter_map(|line| line.strip_prefix("| ")?.split(" | ").next());
    let quotes: Vec<_> = cells.flat_map(|cell| cell.split('"').skip(1).step_by(2)).collect();

    assert!(quotes.len() > 10);
    for quote in quotes {
        let mut grep = std::process::Command::new("grep");
        grep.args(["-RqF", quote, "bin/terraform", "plugins"]).current_dir(real_tools::tools());
        assert!(grep.status().unwrap().success(), "neither Terraform nor random says {quote:?}");
    }
}
