//! What to use in place of a type or an attribute. A successor is named only if the release has it.

use std::collections::BTreeSet;

use super::subject::Subject;
use crate::engine::release_schema::{Body, BodyId, Mode, Role};
use crate::plan::{Repair, compare_types};
use crate::state::terraform::address::Source;
use crate::upgraders::Successors;

/// Words that a new name often gains or loses, with no change of subject.
const FILLERS: [&str; 8] = ["enable", "enabled", "disable", "disabled", "is", "use", "id", "name"];

/// What a configuration does with an attribute.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Use {
    Set,
    Read,
}

pub(super) fn none_known(source: &Source) -> String {
    format!("upstate knows of no successor; see {}'s documentation", source.name)
}

pub(super) fn for_type(subject: &Subject) -> Option<String> {
    let (mode, name) = subject.of_type.as_ref()?;
    let successors = Successors::of(&subject.release.source)?.of_type(*mode, name).iter();
    let types = subject.schema().types(*mode);
    let at_hand: Vec<&str> =
        successors.map(String::as_str).filter(|it| types.contains_key(*it)).collect();
    let can_retype = |new: &str| {
        let old = types.get(name);
        old.is_some_and(|old| compare_types(subject.schema(), old.body, types[new].body).is_ok())
    };
    let then = match at_hand[..] {
        [] => return None,
        _ if *mode != Mode::Managed => String::new(),
        [new] if can_retype(new) => {
            let repair = Repair::Retype { old: name.clone(), new: new.to_owned() };
            format!(" under the same name, and then run `upstate apply {repair}`")
        }
        _ if types.contains_key(name) => ", and import what exists".to_owned(),
        _ => {
            let repair = Repair::Forget(name.clone());
            format!(", and import what exists after `upstate apply {repair}`")
        }
    };
    Some(format!("use {}{then}", at_hand.join(" or ")))
}

/// `body` is the one that lacks the last name of `path`.
pub(super) fn for_member(subject: &Subject, path: &str, body: BodyId, how: Use) -> Option<String> {
    labelled(subject, path, how).or_else(|| {
        let likely = likely_name(path.rsplit('.').next()?, subject.schema().body(body), how)?;
        Some(format!("perhaps `{likely}` replaces it"))
    })
}

/// The successor that the provider's upgrade guide or its own messages give.
pub(super) fn labelled(subject: &Subject, path: &str, how: Use) -> Option<String> {
    let ((mode, name), schema) = (subject.of_type.as_ref()?, subject.schema());
    let new = Successors::of(&subject.release.source)?.of_argument(&subject.type_name(), path)?;
    match schema.member_at(schema.types(*mode).get(name)?.body, new) {
        Some(_) if how == Use::Read => Some(format!("read `{new}`")),
        Some(member) if member.role == Role::ReadOnly => None,
        Some(_) => Some(format!("set `{new}` in its place, which may take another value")),
        None => schema.resources.contains_key(new).then(|| format!("use the resource {new}")),
    }
}

/// The one member that has the words of `old` and the fewest others, at most one in three. A name
/// that lacks a word is mostly about something else.
fn likely_name<'b>(old: &str, body: &'b Body, how: Use) -> Option<&'b str> {
    let old = words(old);
    let usable = body.iter().filter(|(_, it)| how == Use::Read || it.role != Role::ReadOnly);
    let mut scores: Vec<(usize, &str)> = Vec::new();
    for (name, _) in usable {
        let new = words(name);
        let percent = 100 * old.len() / new.len().max(1);
        if old.is_subset(&new) && percent >= 66 {
            scores.push((percent, name));
        }
    }
    scores.sort_unstable();
    match scores[..] {
        [.., (second, _), (best, _)] if second == best => None,
        [.., (_, name)] => Some(name),
        [] => None,
    }
}

fn words(name: &str) -> BTreeSet<&str> {
    let singular = name.split('_').filter(|word| *word != "is").map(|it| it.trim_end_matches('s'));
    singular.filter(|word| !FILLERS.contains(word)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::upgraders::{Recorded, shipped_schema};

    /// The figures are in docs/check.md.
    #[test]
    fn a_likely_name_is_mostly_the_labelled_one() {
        let (mut labels, mut guesses, mut right) = (0, 0, 0);
        for recorded in ["aws", "azurerm", "google"].map(|name| Recorded::named(name).unwrap()) {
            let schema = shipped_schema(recorded, recorded.catalogue().releases.last().unwrap());
            let schema = schema.unwrap();
            let successors = Successors::of(&Source::new("hashicorp", recorded.name)).unwrap();
            for (subject, arguments) in &successors.arguments {
                let root = match subject.strip_prefix("data.") {
                    Some(name) => schema.data_sources[name].body,
                    None => schema.resources[subject].body,
                };
                for (old, new) in arguments {
                    let (outer, name) = old.rsplit_once('.').unzip();
                    let inner = |outer| schema.member_at(root, outer)?.of.inner_body();
                    let Some(body) = outer.map_or(Some(root), inner) else { continue };
                    if schema.member_at(root, old).is_some() {
                        continue;
                    }
                    let guess = likely_name(name.unwrap_or(old), schema.body(body), Use::Read);
                    labels += 1;
                    guesses += usize::from(guess.is_some());
                    right += usize::from(guess == new.rsplit('.').next());
                }
            }
        }

        println!("{labels} labels, {guesses} guesses, {right} right");
        assert!(right * 10 >= guesses * 9 && right * 3 >= labels, "{right}, {guesses}, {labels}");
    }
}
