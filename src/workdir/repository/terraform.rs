//! A root module's backend, and whether `apply` may rely on it.

use std::path::Path;

use walkdir::WalkDir;

use super::storage::{Block, OtherBackend, Storage, quoted};
use crate::config::terraform::Module;
use crate::config::{ConfigFile, Evaluator, SyntaxNode, file_names, read_text};
use crate::error::{Error, ErrorKind, Result};
use crate::plugin::user_tool;
use crate::text::shell_word;
use crate::workdir::backend::{BackendCheck, BackendStatus, Effect};
use crate::workdir::inputs::Inputs;
use crate::workdir::providers::LOCK_FILE;

pub(super) fn storage(folder: &Path, inputs: &Inputs) -> Result<Storage> {
    let module = Module::read(folder)?;
    let check = match check_in(&module, inputs, Some(folder)) {
        Ok(check) if check.store.descriptor().is_none() => check,
        Ok(check) if !has_another_environments_record(&check, &module, inputs) => check,
        Err(error) if !inputs.is_one_of_several => return Err(error),
        _ => check_in(&module, inputs, None)?,
    };
    if check.store.descriptor().is_none() {
        return Ok(other_backend(check, folder));
    }
    let (status, has_block) = (check.status, check.has_block());
    let mut block = block_of(check, folder, inputs);
    if status == BackendStatus::Changed {
        let remedy = format!("see `upstate backend check {}`, and run `init`", quoted(folder));
        block.refusal = Some(refused("its backend changed since `init`").hint(remedy));
    }
    // Only a record, or the file that `init` is to be given, shows that nothing more will come.
    if status == BackendStatus::Uninitialized && !inputs.has_backend_file() {
        let files = backend_files(folder);
        let names =
            files.iter().flat_map(|(_, body)| body.members()).map(|(name, _)| name.to_owned());
        block.on_offer = Some(names.collect());
    }
    if status == BackendStatus::Unchanged && has_block && inputs.backend_config.is_empty() {
        block.other_environments = other_environments(&block, &module, inputs);
    }
    Ok(Storage::Backend(block))
}

pub(super) fn check_in(
    module: &Module,
    inputs: &Inputs,
    working_folder: Option<&Path>,
) -> Result<BackendCheck> {
    BackendCheck::of(module, &Evaluator::new(&inputs.dialect(Some(module))), inputs, working_folder)
}

/// Whether the record leads elsewhere only because `init` was last given other options.
fn has_another_environments_record(check: &BackendCheck, module: &Module, inputs: &Inputs) -> bool {
    if check.changes.iter().all(|change| change.effect == Effect::AccessOnly) {
        return false;
    }
    let is_of_this_block = || {
        let bare = Inputs { backend_config: Vec::new(), ..inputs.clone() };
        let check = check_in(module, &bare, Some(&module.folder));
        check.is_ok_and(|check| check.status == BackendStatus::Unchanged)
    };
    inputs.is_one_of_several || is_of_this_block()
}

/// It is refused if it does not say where the state is.
pub(super) fn block_of(check: BackendCheck, folder: &Path, inputs: &Inputs) -> Block {
    let location = check.store.location(inputs).unwrap_or_default();
    let lacking = location.iter().filter(|(_, value)| value.is_none()).map(|(name, _)| *name);
    let lacking = lacking.collect::<Vec<_>>().join(" and ");
    let refusal = (!lacking.is_empty()).then(|| {
        let heading = check.heading();
        let option = match pattern_for(&backend_files(folder)) {
            Some(pattern) => shell_word(&format!("-backend-config={pattern}")),
            None => "-backend-config".to_owned(),
        };
        refused(&format!("its {heading} lacks {lacking}, and no record of `init` has that"))
            .hint(format!("pass {option}, or run `init`"))
    });
    Block {
        kind: check.store.kind,
        settings: check.store.settings,
        folder: folder.to_owned(),
        is_partial: refusal.is_some(),
        refusal,
        ..Block::default()
    }
}

pub(super) fn other_backend(check: BackendCheck, folder: &Path) -> Storage {
    let refusal = (check.status != BackendStatus::Unchanged).then(|| {
        refused("the tool works only in a directory that is initialised for this backend")
            .hint("run `init` there")
    });
    let (heading, tool) = (check.heading(), tool_of(folder));
    let folder = folder.to_owned();
    Storage::Other(OtherBackend { kind: check.store.kind, heading, folder, refusal, tool })
}

fn refused(message: &str) -> Error {
    Error::new(ErrorKind::Refused, message)
}

/// The `.tfbackend` files in the folder and in those just below, such as `envs/dev`, by their paths from it.
fn backend_files(folder: &Path) -> Vec<(String, SyntaxNode)> {
    let mut files = Vec::new();
    let walk = WalkDir::new(folder).max_depth(3).sort_by_file_name().into_iter();
    for entry in walk.filter_entry(|entry| entry.file_name() != ".terraform").flatten() {
        if entry.path().extension().is_some_and(|it| it.eq_ignore_ascii_case("tfbackend"))
            && let Ok(inside) = entry.path().strip_prefix(folder)
            && let Ok(Some(file)) = ConfigFile::read(entry.path())
            && let Ok(body) = file.parse()
        {
            files.push((inside.to_string_lossy().into_owned(), body));
        }
    }
    files
}

/// A record of `init` is of one environment, and must not pass for all of them.
fn other_environments(block: &Block, module: &Module, inputs: &Inputs) -> Option<String> {
    let mut files = backend_files(&module.folder);
    // Those of a root module further down are not this one's.
    files.retain(|(name, _)| {
        let beside = Path::new(name).parent().filter(|it| !it.as_os_str().is_empty());
        beside.is_none_or(|it| Module::read(&module.folder.join(it)).is_ok_and(|it| it.is_empty()))
    });
    let leads_elsewhere = |(name, _): &(String, SyntaxNode)| {
        let with_file = Inputs { backend_config: vec![name.clone()], ..inputs.clone() };
        let check = check_in(module, &with_file, Some(&module.folder));
        check.is_ok_and(|check| {
            let moves = check.changes.iter().any(|change| change.effect != Effect::AccessOnly);
            moves && !block_of(check, &block.folder, inputs).is_partial
        })
    };
    files.iter().any(leads_elsewhere).then(|| pattern_for(&files))?
}

/// One with a `*` in each part of the path in which they differ.
fn pattern_for(files: &[(String, SyntaxNode)]) -> Option<String> {
    let paths: Vec<Vec<&str>> = files.iter().map(|(name, _)| name.split('/').collect()).collect();
    let first = paths.first()?;
    let part = |(place, part): (usize, &&str)| {
        if paths.iter().all(|path| path.get(place) == Some(part)) {
            return (*part).to_owned();
        }
        let ending = part.rfind('.').filter(|_| place + 1 == first.len());
        format!("*{}", ending.map_or("", |dot| &part[dot..]))
    };
    Some(first.iter().enumerate().map(part).collect::<Vec<_>>().join("/"))
}

/// A lock file's first line names the tool that wrote it. Its providers' hosts do not, since either
/// tool can use either registry.
fn tool_of(folder: &Path) -> Option<&'static str> {
    let names = file_names(folder).unwrap_or_default();
    if names.iter().any(|it| it.ends_with(".tofu") || it.ends_with(".tofu.json")) {
        return Some("tofu");
    }
    let lock_file = read_text(&folder.join(LOCK_FILE)).ok()??;
    let heading = lock_file.lines().next()?;
    user_tool::NAMES.into_iter().find(|name| heading.contains(&format!("\"{name} init\"")))
}
