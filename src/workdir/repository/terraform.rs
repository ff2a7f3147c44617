//! A root module's backend, and whether `apply` may rely on it.

use std::path::Path;

use super::storage::{Storage, quoted};
use crate::config::terraform::Module;
use crate::config::{Evaluator, file_names};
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
    Ok(Storage::Backend { kind: check.store.kind, settings: check.store.settings, refusal })
}

fn is_opentofu(folder: &Path) -> bool {
    let names = file_names(folder).unwrap_or_default();
    if names.iter().any(|name| name.ends_with(".tofu") || name.ends_with(".tofu.json")) {
        return true;
    }
    let lock_file = read_lock_file(folder).unwrap_or_default();
    lock_file.pins.iter().any(|(pin, _)| pin.host.as_deref() == Some("registry.opentofu.org"))
}
