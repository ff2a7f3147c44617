//! The traits of every public type, including those that the compiler infers from private fields.

use std::error::Error;
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::str::FromStr;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use upstate::cross_test::{Comparison, Pair, PairError, Proof, ProviderError, RealProvider};
use upstate::{
    Attributes, ChainBuilder, Change, ChangeKind, Decision, FlagError, Format, Note, NoteKind,
    Options, Outcome, Plan, Property, ProviderBuilder, Reason, Registry, RegistryBuilder,
    RegistryError, Release, Request, Rollout, Scalar, Shape, Source, SourceError, StateError,
    Status, StepError, Stored, UpgradeError,
};

/// Compiles only if each of the types has the bounds.
macro_rules! implement {
    ($($type:ty),+: $($bounds:tt)+) => {
        const _: () = {
            const fn check<T: $($bounds)+>() {}
            $(check::<$type>();)+
        };
    };
}

/// What a type of plain data has without asking.
trait Plain: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe {}
impl<T: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe> Plain for T {}

implement!(Registry: Send + Sync + Unpin + Debug);
implement!(RegistryBuilder, ProviderBuilder, ChainBuilder: Send + Sync + Unpin + Debug + Default);
implement!(Attributes: Send + Unpin + UnwindSafe + Debug + Clone);
implement!(Shape, Property: Plain + Debug + Clone);
implement!(Scalar: Plain + Debug + Copy + Eq + DeserializeOwned);
implement!(Stored, Outcome: Plain + Debug + Copy + Eq);
implement!(Request<'_>: Plain + Debug + Copy);

implement!(Options<'_>: Send + Sync + Unpin + Debug + Default);
implement!(Release: Plain + Debug + Clone + Eq + Display + FromStr<Err = semver::Error>);
implement!(Source: Plain + Debug + Clone + Ord + Hash + Display + FromStr<Err = SourceError>);
implement!(Plan: Plain + Debug + Clone);
implement!(Change: Plain + Debug + Clone + PartialEq + Serialize + JsonSchema);
implement!(Note: Plain + Debug + Clone + Eq + Serialize + JsonSchema);
implement!(Format, ChangeKind: Plain + Debug + Copy + Eq + Serialize + JsonSchema);
implement!(Status, NoteKind: Plain + Debug + Copy + Ord + Serialize + JsonSchema);

implement!(Rollout: Plain + Debug + Clone + Default);
implement!(Decision: Plain + Debug + Clone + Eq + Display);
implement!(Reason: Plain + Debug + Clone + Eq);

implement!(Pair: Plain + Debug + Clone + FromStr<Err = PairError>);
implement!(RealProvider: Plain);
implement!(Comparison: Plain + Debug + Clone + Eq);
implement!(Proof: Plain + Debug + Clone + PartialEq);

implement!(StepError, UpgradeError, RegistryError: Plain + Error + Clone + Eq);
implement!(StateError, SourceError, FlagError: Plain + Error + Clone + Eq);
implement!(PairError: Plain + Error + Clone + Eq + From<UpgradeError>);
implement!(ProviderError: Plain + Error + Clone + Eq);

/// A value that borrows for longer can stand where one that borrows for less is wanted.
fn _covariance<'a>(
    request: Request<'static>,
    options: Options<'static>,
) -> (Request<'a>, Options<'a>) {
    (request, options)
}
