//! Where a root keeps its states, and what to run where upstate cannot reach them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};

use crate::error::Error;
use crate::text::shell_word;

/// Where a root's states are. Settings and URLs may hold secrets, so this is not `Debug`.
pub(crate) enum Storage {
    Backend(Block),
    /// A backend that only `tofu` or `terraform` can reach.
    Other(OtherBackend),
    /// A self-managed Pulumi backend.
    Pulumi {
        /// `s3://`, `gs://`, `azblob://`, or `file://` and an absolute path that is not escaped.
        url: String,
        project: String,
    },
    PulumiCloud {
        url: String,
        project: String,
    },
    /// Only `pulumi` itself can reach the stacks.
    Unreachable {
        store: String,
        /// The shell command that upgrades the selected stack.
        command: String,
    },
}

/// A backend that upstate reaches itself.
#[derive(Default)]
pub(crate) struct Block {
    pub(crate) kind: String,
    /// Under the backend's own names, with its types. What is unset is left out, and neither
    /// defaults nor environment variables are filled in.
    pub(crate) settings: Map<String, Value>,
    /// What the paths among them start from.
    pub(crate) folder: PathBuf,
    /// Why `apply` must leave these states alone.
    pub(crate) refusal: Option<Error>,
    /// Whether that is because it does not say where they are.
    pub(crate) is_partial: bool,
    /// Set if `init` may be given more settings than these: the attributes that the directory's
    /// `.tfbackend` files have.
    pub(crate) on_offer: Option<Vec<String>>,
    /// A pattern for the `.tfbackend` files, if they lead to other states than the record of `init`.
    pub(crate) other_environments: Option<String>,
    /// The environment variables that a unit made it from, and whether each is set.
    pub(crate) variables: BTreeMap<String, bool>,
}

pub(crate) struct OtherBackend {
    pub(crate) kind: String,
    /// Such as `backend "consul"`.
    pub(crate) heading: String,
    /// Where the tool has to run.
    pub(crate) folder: PathBuf,
    /// Why it cannot work there as things are.
    pub(crate) refusal: Option<Error>,
    /// The tool that the directory is for, if its files tell.
    pub(crate) tool: Option<&'static str>,
}

impl Storage {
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
