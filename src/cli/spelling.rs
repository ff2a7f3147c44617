//! Warns of a provider's name that looks misspelt. It is no error: any name may be a provider's.

use super::terminal::complain;
use crate::plan::well_known_names;
use crate::rollout::terraform_name;
use crate::upgraders::Recorded;

/// Pulumi's names, where they are not Terraform's.
const PULUMI_NAMES: [&str; 2] = ["gcp", "azure"];

/// `place` is where the user wrote the name.
pub(super) fn check(name: &str, place: &str) {
    if let Some(known) = nearest(name) {
        complain(
            "warning",
            &format!("{place} names the unknown provider {name}; did you mean {known}?"),
        );
    }
}

/// The known provider that an unknown `name` is a slip or two away from.
pub(super) fn nearest(name: &str) -> Option<&'static str> {
    let recorded = Recorded::all().iter().map(|provider| provider.name);
    let known = recorded.chain(PULUMI_NAMES).chain(well_known_names());
    let name = terraform_name(name);
    let distances = known.map(|known| (strsim::damerau_levenshtein(&name, known), known));
    let (distance, nearest) = distances.min_by_key(|(distance, _)| *distance)?;
    let most_slips = if name.len() <= 4 { 1 } else { 2 };
    (1..=most_slips).contains(&distance).then_some(nearest)
}
