//! Planning a whole state: its options, its result and its errors.

use semver::Version;
use serde_json::{Value, json};
use upstate::{
    Change, ChangeKind, Format, Note, NoteKind, Options, Plan, Registry, Release, Rollout, Source,
    StateError, Status,
};

const _: fn(&[u8], &Options<'_>) -> Result<Plan, StateError> = upstate::plan;

fn _options<'r>(_: Options<'r>) {
    let _: fn() -> Options<'r> = Options::new;
    let _: fn(Options<'r>, &'r Registry) -> Options<'r> = Options::registry;
    let _: fn(Options<'r>, Rollout) -> Options<'r> = Options::rollout;
    let _: fn(Options<'r>, &str, Release) -> Options<'r> = Options::provider;
    let _: fn(Options<'r>, &str, Source) -> Options<'r> = Options::provider_source;
    let _: fn(Options<'r>, Version) -> Options<'r> = Options::terraform_version;
    let _: fn(Options<'r>, bool) -> Options<'r> = Options::upgrade_pulumi;
    let _: fn(Options<'r>, String) -> Options<'r> = Options::pulumi_passphrase;
}

const _: Release = Release::Latest;
const _: fn(Version) -> Release = Release::Exact;

const _: fn(&Plan) -> Option<&[u8]> = Plan::new_bytes;

fn _plan(plan: Plan, change: Change, note: Note) {
    let Plan { format, format_version, written_by, status, changes, notes, .. } = plan;
    let _: (Format, u64, Option<String>) = (format, format_version, written_by);
    let _: (Status, Vec<Change>, Vec<Note>) = (status, changes, notes);

    let Change { kind, address, from, to, .. } = change;
    let _: (ChangeKind, Option<String>, Value, Value) = (kind, address, from, to);

    let Note { kind, address, message, .. } = note;
    let _: (NoteKind, Option<String>, String) = (kind, address, message);
}

const _: [StateError; 4] =
    [StateError::Empty, StateError::Foreign, StateError::BackendRecord, StateError::Encrypted];

fn _state_error(error: StateError) {
    match error {
        StateError::TooLarge { limit, .. } => {
            let _: &'static str = limit;
        }
        StateError::Encoding { cause, .. } | StateError::Undecryptable { cause, .. } => {
            let _: String = cause;
        }
        StateError::Syntax { line, column, cause, .. } => {
            let _: (usize, usize, &'static str) = (line, column, cause);
        }
        StateError::Malformed { line, column, problem, .. } => {
            let _: (usize, usize, String) = (line, column, problem);
        }
        _ => {}
    }
}

#[test]
fn formats_and_changes_keep_their_words() {
    use ChangeKind::{Conform, ProviderAddress, Schema, Stamp, WriterVersion};
    let kinds = [ChangeKind::Format, ProviderAddress, WriterVersion, Schema, Stamp, Conform];

    assert_eq!(json!([Format::Terraform, Format::Pulumi]), json!(["terraform", "pulumi"]));
    assert_eq!(
        json!(kinds),
        json!(["format", "provider-address", "writer-version", "schema", "stamp", "conform"])
    );
}

#[test]
fn statuses_keep_their_words_and_their_order() {
    use Status::{Behind, Blocked, Current, Failed, Pending, Upgraded};
    let statuses = [Failed, Blocked, Pending, Upgraded, Behind, Current];

    assert!(statuses.is_sorted());
    assert_eq!(
        json!(statuses),
        json!(["failed", "blocked", "pending", "upgraded", "behind", "current"])
    );
}

#[test]
fn notes_keep_their_words_and_their_order() {
    let kinds = [
        (NoteKind::Error, "error"),
        (NoteKind::NewerThanTarget, "newer-than-target"),
        (NoteKind::UnknownSource, "unknown-source"),
        (NoteKind::Unsupported, "unsupported"),
        (NoteKind::NoTarget, "no-target"),
        (NoteKind::NeedsProvider, "needs-provider"),
        (NoteKind::NeedsSecret, "needs-secret"),
        (NoteKind::TypeRemoved, "type-removed"),
        (NoteKind::Warning, "warning"),
        (NoteKind::HeldByFlag, "held-by-flag"),
        (NoteKind::LeftToBridge, "left-to-bridge"),
        (NoteKind::Unchecked, "unchecked"),
    ];

    assert!(kinds.is_sorted());
    for (kind, word) in kinds {
        assert_eq!(json!(kind), word);
    }
}
