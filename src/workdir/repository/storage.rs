//! Where a root keeps its states, and what to run where upstate cannot reach them.

use std::path::Path;

use serde_json::{Map, Value};

use crate::error::Error;
use crate::text::shell_word;

/// Where a root's states are. Settings and URLs may hold secrets, so this is not `Debug`.
pub(crate) enum Storage {
    Backend {
        /// `local`, `s3`, `azurerm`, `gcs`, `pg` or `http`.
        kind: String,
        /// Under the backend's own names, with its types. What is unset is left out, and neither
        /// defaults nor environment variables are filled in. Paths are relative to the folder.
        settings: Map<String, Value>,
        /// Why `apply` must leave these states alone.
        refusal: Option<Error>,
        /// Set if `init` may be given more settings than these: the attributes that the
        /// directory's `.tfbackend` files have.
        on_offer: Option<Vec<String>>,
    },
    /// A self-managed Pulumi backend.
    Pulumi {
        /// `s3://`, `gs://`, `azblob://`, or `file://` and an absolute path that is not escaped.
        url: String,
        project: String,
    },
    /// Only the tool itself can reach the states.
    Unreachable {
        /// Such as `backend "consul"`.
        store: String,
        /// The shell command that upgrades the selected workspace or stack.
        command: String,
    },
}

impl Storage {
    pub(super) fn unreachable(store: String, folder: &Path, pull: &str, push: &str) -> Self {
        let command = format!("(cd {} && {pull} | upstate apply - | {push})", quoted(folder));
        Self::Unreachable { store, command }
    }

    /// `stack import` overwrites whatever is there. So the command imports only a change, and only
    /// if the stack is still as it was exported.
    pub(super) fn unreachable_stack(store: String, folder: &Path) -> Self {
        let steps = [
            &format!("cd {}", quoted(folder)),
            "t=$(mktemp -d)",
            r#"pulumi stack export > "$t/old""#,
            r#"upstate apply - < "$t/old" > "$t/new""#,
            r#"if ! cmp -s "$t/old" "$t/new"; then pulumi stack export | cmp - "$t/old""#,
            r#"pulumi stack import --file "$t/new"; fi"#,
        ];
        Self::Unreachable { store, command: format!("({})", steps.join(" && ")) }
    }
}

/// A folder as one word of a shell command, which no program takes for an option.
pub(super) fn quoted(folder: &Path) -> String {
    let text = folder.to_string_lossy();
    shell_word(&if text.starts_with('-') { format!("./{text}") } else { text.into_owned() })
}
