//! Functions on paths and files.

use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};

use super::encodings::hasher;
use crate::config::environment::Environment;
use crate::config::eval::{EvalError, Evaluated, Evaluator, Value};
use crate::config::files::read_bytes;
use crate::error::{Error, ErrorKind};
use crate::system::cleaned;

/// The folder at which a relative path starts. The dialect says which that is.
pub(in crate::config) struct BaseFolder<'a> {
    pub(in crate::config) path: &'a Path,
    /// For `HOME` and `PWD`.
    pub(in crate::config) environment: &'a Environment,
}

pub(super) fn call(
    evaluator: &Evaluator<'_>,
    base: &BaseFolder<'_>,
    name: &str,
    arguments: &[Value],
) -> Evaluated<Option<Value>> {
    Ok(Some(match (name, arguments) {
        ("abspath", [path]) => base.absolute(&path.string()?)?,
        ("pathexpand", [path]) => base.expanded(path)?.into(),
        ("basename", [path]) => match path.string()?.as_str() {
            "" => ".".into(),
            path => path.rsplit('/').find(|part| !part.is_empty()).unwrap_or("/").into(),
        },
        ("dirname", [path]) => {
            let path = path.string()?;
            let folder = &path[..path.rfind('/').map_or(0, |slash| slash + 1)];
            cleaned(folder.as_ref()).to_string_lossy().as_ref().into()
        }
        ("fileexists", [path]) => base.regular_file(evaluator, path)?.is_some().into(),
        ("file", [path]) => base.text_of(evaluator, path)?.into(),
        ("filebase64", [path]) => BASE64_STANDARD.encode(base.bytes_of(evaluator, path)?).into(),
        ("templatefile", [path, names]) => {
            let text = base.text_of(evaluator, path)?;
            let names = names.members()?.clone().into_iter().collect();
            let render = || evaluator.binding(names, || evaluator.template_text(&text));
            evaluator.without_bindings(render)?
        }
        (_, [path]) => match name.strip_prefix("file").and_then(hasher) {
            Some(hash) => hash(&base.bytes_of(evaluator, path)?).into(),
            None => return Ok(None),
        },
        _ => return Ok(None),
    }))
}

impl BaseFolder<'_> {
    pub(in crate::config) fn absolute(&self, path: &str) -> Evaluated {
        let mut folder = self.path.canonicalize().map_err(|error| {
            Error::new(ErrorKind::Io, "the directory has no path").caused_by(error)
        })?;
        // Go prefers the shell's name for the current directory, which keeps symbolic links.
        if let Some(current) = self.environment.non_empty("PWD") {
            let by_shell = cleaned(&Path::new(current).join(self.path));
            if by_shell.is_absolute() && by_shell.canonicalize().is_ok_and(|it| it == folder) {
                folder = by_shell;
            }
        }
        Ok(cleaned(&folder.join(path)).to_string_lossy().as_ref().into())
    }

    fn expanded(&self, path: &Value) -> Evaluated<String> {
        let path = path.string()?;
        let Some(rest) = path.strip_prefix('~') else { return Ok(path) };
        if !rest.is_empty() && !rest.starts_with('/') {
            return Err(EvalError::wrong("a path names another user's home"));
        }
        let home = self.environment.non_empty("HOME");
        let home = home.ok_or_else(|| EvalError::unknown("~ without HOME"))?;
        Ok(cleaned(format!("{home}{rest}").as_ref()).to_string_lossy().into_owned())
    }

    /// Reading a pipe or a device might never end.
    fn regular_file(&self, evaluator: &Evaluator<'_>, path: &Value) -> Evaluated<Option<PathBuf>> {
        evaluator.spend(4096)?;
        let path = self.path.join(self.expanded(path)?);
        match path.metadata() {
            Ok(found) if found.is_file() => Ok(Some(path)),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
            _ => Err(EvalError::wrong("the path is not that of a file that can be read")),
        }
    }

    fn bytes_of(&self, evaluator: &Evaluator<'_>, path: &Value) -> Evaluated<Vec<u8>> {
        let absent = || EvalError::wrong("there is no such file");
        let path = self.regular_file(evaluator, path)?.ok_or_else(absent)?;
        let bytes = read_bytes(&path)?.ok_or_else(absent)?;
        evaluator.spend(bytes.len())?;
        Ok(bytes)
    }

    /// As OpenTofu reads it: a byte order mark stays.
    fn text_of(&self, evaluator: &Evaluator<'_>, path: &Value) -> Evaluated<String> {
        let bytes = self.bytes_of(evaluator, path)?;
        String::from_utf8(bytes).map_err(|_| EvalError::wrong("the file is not UTF-8"))
    }
}
