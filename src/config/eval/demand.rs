//! The part of a value that is wanted, so that a lazy evaluator can leave the rest alone.
//!
//! What is evaluated for a demand agrees with the whole value in that part, and may lack any other.

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Demand {
    /// Leads from a map to its member, and from that to the next.
    path: Vec<String>,
    /// The members that are not wanted of the map at the path's end.
    unwanted: &'static [&'static str],
}

impl Demand {
    pub(crate) const WHOLE: Self = Self::all_but(&[]);

    pub(crate) const fn all_but(unwanted: &'static [&'static str]) -> Self {
        Self { path: Vec::new(), unwanted }
    }

    /// The demand on a map that has this value under `names`, each nested in the one before.
    #[must_use]
    pub(crate) fn under(&self, names: &[&str]) -> Self {
        let outer = names.iter().map(|name| (*name).to_owned());
        Self { path: outer.chain(self.path.iter().cloned()).collect(), unwanted: self.unwanted }
    }

    /// The only member that is wanted, if there is just one.
    pub(in crate::config) fn only_member(&self) -> Option<&str> {
        self.path.first().map(String::as_str)
    }

    /// What is wanted of a member. `None` if nothing is.
    pub(in crate::config) fn of_member(&self, name: &str) -> Option<Self> {
        match self.path.split_first() {
            Some((first, rest)) if first == name => {
                Some(Self { path: rest.to_vec(), unwanted: self.unwanted })
            }
            None if !self.unwanted.contains(&name) => Some(Self::WHOLE),
            _ => None,
        }
    }
}
