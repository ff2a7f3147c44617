//! Version constraints, such as `>= 5.0, < 6`. They only look like Cargo's: `~> 5` and a bare
//! number mean something else there.

use std::cmp::Ordering;

use semver::{Prerelease, Version};

const OPERATORS: [&str; 7] = ["~>", ">=", "<=", "!=", ">", "<", "="];

/// `None` if `constraint` is not one.
pub(crate) fn allows(constraint: &str, release: &Version) -> Option<bool> {
    // A pre-release is chosen only by its exact number.
    let (mut is_allowed, mut is_eligible) = (true, release.pre.is_empty());
    for term in constraint.split(',').map(str::trim) {
        let operator = OPERATORS.into_iter().find(|it| term.starts_with(it)).unwrap_or("");
        let (bound, parts) = version(term[operator.len()..].trim())?;
        let order = release.cmp_precedence(&bound);
        is_allowed &= match operator {
            "~>" if parts == 3 => {
                order.is_ge() && (release.major, release.minor) == (bound.major, bound.minor)
            }
            "~>" => order.is_ge() && release.major == bound.major,
            ">=" => order.is_ge(),
            "<=" => order.is_le(),
            "!=" => order.is_ne(),
            ">" => order.is_gt(),
            "<" => order.is_lt(),
            _ => order.is_eq(),
        };
        is_eligible |= matches!(operator, "" | "=") && order == Ordering::Equal;
    }
    Some(is_allowed && is_eligible)
}

/// The only release that `constraint` allows, if it names one.
pub(crate) fn exact_version(constraint: &str) -> Option<Version> {
    let terms = constraint.split(',').map(|term| term.trim().trim_start_matches('=').trim_start());
    let (release, _) = terms.into_iter().find_map(version)?;
    allows(constraint, &release)?.then_some(release)
}

/// With zeros for the numbers that are left out, and how many were given. A module's may have a `v`.
fn version(text: &str) -> Option<(Version, usize)> {
    let text = text.strip_prefix('v').unwrap_or(text);
    let (numbers, pre) = text.split_once('-').unwrap_or((text, ""));
    let numbers: Vec<u64> = numbers.split('.').map(|it| it.parse().ok()).collect::<Option<_>>()?;
    let number = |place: usize| numbers.get(place).copied().unwrap_or(0);
    let pre = Prerelease::new(pre).ok()?;
    let version = Version { pre, ..Version::new(number(0), number(1), number(2)) };
    (numbers.len() <= 3).then_some((version, numbers.len()))
}
