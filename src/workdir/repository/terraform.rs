//! A root module's backend, and whether `apply` may rely on it.

use std::path::Path;

use walkdir::WalkDir;

use super::storage::{Storage, quoted};
use crate::config::terraform::Module;
use crate::config::{ConfigFile, Evaluator, file_names};
use crate::error::{Error, ErrorKind, Result};
use crate::workdir::backend::{BackendCheck, BackendStatus};
use crate::workdir::inputs::Inputs;
use crate::workdir::providers::read_lock_file;

pub(super) fn storage(folder: &Path, inputs: &Inputs) -> Result<Storage> {
    let module = Module::read(folder)?;
    let dialect = inputs.dialect(Some(&module));
    let check = BackendCheck::of(&module, &Evaluator::new(&dialect), inputs)?;
    let Some(location) = check.store.location(inputs) else {
        let program = if is_opentofu(folder) { "tofu" } else { "terraform" };
        let (pull, push) = (format!("{program} state pull"), format!("{program} state push -"));
        return Ok(Storage::unreachable(check.heading(), folder, &pull, &push));
    };
    let lacking = location.iter().filter(|(_, value)| value.is_none()).map(|(name, _)| *name);
    let lacking = lacking.collect::<Vec<_>>().join(" and ");
    let refusal = if check.status == BackendStatus::Changed {
        let remedy = format!("see `upstate backend check {}`, and run `init`", quoted(folder));
        Some(Error::new(ErrorKind::Refused, "its backend changed since `init`").hint(remedy))
    } else if !lacking.is_empty() {
        let heading = check.heading();
        let problem = format!("its {heading} lacks {lacking}, and no record of `init` has that");
        Some(Error::new(ErrorKind::Refused, problem).hint("pass -backend-config, or run `init`"))
    } else {
        None
    };
    // Only a record, or the file that `init` is to be given, shows that nothing more will come.
    let is_whole = check.status != BackendStatus::Uninitialized || inputs.has_backend_file();
    let on_offer = if is_whole { None } else { Some(attributes_on_offer(folder)) };
    Ok(Storage::Backend {
        kind: check.store.kind,
        settings: check.store.settings,
        refusal,
        on_offer,
    })
}

/// The attributes of the `.tfbackend` files in the folder, and in those just below such as `envs/dev`.
fn attributes_on_offer(folder: &Path) -> Vec<String> {
    let mut names = Vec::new();
    for entry in WalkDir::new(folder).max_depth(3).into_iter().flatten() {
        if entry.path().extension().is_some_and(|it| it.eq_ignore_ascii_case("tfbackend"))
            && let Ok(Some(file)) = ConfigFile::read(entry.path())
            && let Ok(body) = file.parse()
        {
            names.extend(body.members().map(|(name, _)| name.to_owned()));
        }
    }
    names
}

fn is_opentofu(folder: &Path) -> bool {
    let names = file_names(folder).unwrap_or_default();
    if names.iter().any(|name| name.ends_with(".tofu") || name.ends_with(".tofu.json")) {
        return true;
    }
    let lock_file = read_lock_file(folder).unwrap_or_default();
    lock_file.pins.iter().any(|(pin, _)| pin.host.as_deref() == Some("registry.opentofu.org"))
}
