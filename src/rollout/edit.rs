//! Changes a flag file and keeps its comments and layout.

use jiff::civil::Date;
use toml_edit::{DocumentMut, Item, TableLike, Value};

use super::file::{self, FLAG, FlagError};
use super::names::{EVERY_PROVIDER, terraform_name};

/// Puts `stage` in force from `today`.
pub(crate) fn begin_stage(text: &str, stage: usize, today: Date) -> Result<String, FlagError> {
    edit(text, |flag| {
        set(flag, "stage", i64::try_from(stage).ok()?.into());
        let day = today.to_string();
        let bare = flag.get("since")?.is_datetime();
        set(flag, "since", if bare { day.parse().ok()? } else { day.into() });
        Some(())
    })
}

/// Sets a provider's override, under the name that the file already has for it.
pub(crate) fn set_override(text: &str, provider: &str, value: &str) -> Result<String, FlagError> {
    edit(text, |flag| {
        let overrides =
            flag.entry("overrides").or_insert(toml_edit::table()).as_table_like_mut()?;
        let same = |key: &&str| terraform_name(key) == terraform_name(provider);
        let key = overrides.iter().map(|(key, _)| key).find(same).unwrap_or(provider).to_owned();
        set(overrides, &key, value.into());
        Some(())
    })
}

/// Removes the override that turns the flag off for every provider.
pub(crate) fn lift_kill_switch(text: &str) -> Result<String, FlagError> {
    edit(text, |flag| {
        flag.get_mut("overrides")?.as_table_like_mut()?.remove(EVERY_PROVIDER).map(drop)
    })
}

fn edit(
    text: &str,
    change: impl FnOnce(&mut dyn TableLike) -> Option<()>,
) -> Result<String, FlagError> {
    let edited = text.parse::<DocumentMut>().ok().and_then(|mut document| {
        change(document.get_mut(FLAG)?.as_table_like_mut()?)?;
        Some(document.to_string())
    });
    let message = || "this layout cannot be edited; make the change by hand".to_owned();
    let mut edited = edited.ok_or_else(|| FlagError { line: 1, message: message() })?;
    if text.contains("\r\n") {
        edited = edited.replace("\r\n", "\n").replace('\n', "\r\n");
    }
    file::parse(edited.as_bytes())?;
    Ok(edited)
}

/// Replaces a value and leaves the comments around it.
fn set(table: &mut dyn TableLike, key: &str, mut value: Value) {
    if let Some(old) = table.get_mut(key).and_then(Item::as_value_mut) {
        *value.decor_mut() = old.decor().clone();
        *old = value;
    } else {
        table.insert(key, Item::Value(value));
    }
}
