//! The engine's rules and edits, through the library's public interface.

use pretty_assertions::assert_eq;
use rstest::rstest;
use serde_json::{Value, json};
use upstate::{Attributes, ChainBuilder, Outcome, Registry, Request, Scalar, StepError, Stored};

type Edit = fn(&mut Attributes) -> Result<(), StepError>;

fn build(declare: impl FnOnce(&mut ChainBuilder)) -> Result<Registry, upstate::RegistryError> {
    let mut builder = Registry::builder();
    declare(builder.provider("acme").resource("acme_box"));
    builder.build()
}

fn request(stored: Stored, target: u64) -> Request<'static> {
    Request::new("acme", "acme_box", stored, target)
}

/// Each step appends its number to `ran`.
fn trace(number: u64) -> impl Fn(&mut Attributes) -> Result<(), StepError> {
    move |state| state.set("ran", format!("{}{number}", state.get_str("ran")?.unwrap_or_default()))
}

fn traced(registry: &Registry, request: Request<'_>) -> (Result<Outcome, String>, Value) {
    let mut state = Attributes::from_json(json!({"ran": ""}));
    let outcome = registry.upgrade(request, &mut state).map_err(|error| error.to_string());
    (outcome, state.to_json().unwrap()["ran"].take())
}

const TOO_NEW: &str =
    "acme_box is stored at schema version 4, but the provider knows only version 3";

#[rstest]
#[case::missing(Stored::Missing, Ok(Outcome::Upgraded { from: 0, to: 3 }), "012")]
#[case::zero(Stored::At(0), Ok(Outcome::Upgraded { from: 0, to: 3 }), "012")]
#[case::middle(Stored::At(1), Ok(Outcome::Upgraded { from: 1, to: 3 }), "12")]
#[case::current(Stored::At(3), Ok(Outcome::Current), "")]
#[case::too_new(Stored::At(4), Err(TOO_NEW.to_owned()), "")]
fn the_flag_does_not_matter_outside_the_gated_case(
    #[case] stored: Stored,
    #[case] outcome: Result<Outcome, String>,
    #[case] ran: &str,
    #[values(false, true)] flag: bool,
) {
    let registry =
        build(|it| _ = it.step(2, trace(2)).step(0, trace(0)).step(1, trace(1))).unwrap();

    assert_eq!(traced(&registry, request(stored, 3).zero_default(flag)), (outcome, json!(ran)));
}

#[rstest]
#[case(false, 2, Outcome::HeldByFlag { from: 0, to: 2 }, "")]
#[case(true, 2, Outcome::Upgraded { from: 0, to: 2 }, "01")]
#[case(false, 0, Outcome::Current, "")]
fn the_flag_decides_the_gated_case(
    #[case] flag: bool,
    #[case] target: u64,
    #[case] outcome: Outcome,
    #[case] ran: &str,
) {
    let registry = build(|it| _ = it.step(0, trace(0)).step(1, trace(1))).unwrap();

    let result = traced(&registry, request(Stored::Unmarked, target).zero_default(flag));

    assert_eq!(result, (Ok(outcome), json!(ran)));
}

#[rstest]
#[case::over_a_jump(1, 501, Ok("15"))]
#[case::into_a_jump(1, 100, Err(1))]
#[case::from_inside_a_jump(100, 501, Err(100))]
#[case::over_a_gap(0, 501, Err(0))]
#[case::past_the_end(1, 502, Err(501))]
fn a_route_is_whole_or_not_taken(
    #[case] from: u64,
    #[case] to: u64,
    #[case] expected: Result<&str, u64>,
) {
    let registry = build(|it| _ = it.gap(0, 1).jump(1, 500, trace(1)).step(500, trace(5))).unwrap();

    let result = traced(&registry, request(Stored::At(from), to));

    let missing =
        |at| (Err(format!("acme_box has no registered step from schema version {at}")), json!(""));
    assert_eq!(
        result,
        expected.map_or_else(missing, |ran| (Ok(Outcome::Upgraded { from, to }), json!(ran)))
    );
}

#[rstest]
#[case::duplicate(&[(0, 1), (0, 1)], "two steps over schema version 0")]
#[case::overlap(&[(0, 3), (2, 3)], "two steps over schema version 2")]
#[case::gap(&[(0, 1), (2, 3)], "no step from schema version 1 to 2")]
#[case::late_start(&[(1, 2)], "no step from schema version 0 to 1")]
#[case::backwards(&[(0, 0)], "does not lead higher")]
fn a_bad_chain_is_refused_when_built(#[case] steps: &[(u64, u64)], #[case] message: &str) {
    let error = build(|it| steps.iter().for_each(|&(from, to)| _ = it.jump(from, to, trace(from))))
        .unwrap_err();

    assert!(
        error.to_string().starts_with("acme_box") && error.to_string().contains(message),
        "{error}"
    );
}

#[rstest]
#[case::fails(|it: &mut Attributes| it.set("ran", "x").and(Err(StepError::failed("no luck"))), "no luck")]
#[case::panics(|it: &mut Attributes| { it.set("ran", "x")?; panic!("hunter2") }, "it panicked")]
fn a_step_that_fails_changes_nothing(#[case] edit: Edit, #[case] cause: &str) {
    let registry = build(|it| _ = it.step(0, trace(0)).step(1, edit)).unwrap();

    let message = format!("acme_box: the step from schema version 1 failed: {cause}");
    assert_eq!(traced(&registry, request(Stored::At(0), 2)), (Err(message), json!("")));
}

#[test]
fn a_null_state_is_left_alone() {
    let registry = build(|it| _ = it.step(0, trace(0))).unwrap();
    let mut state = Attributes::from_json(Value::Null);

    assert_eq!(registry.upgrade(request(Stored::Missing, 1), &mut state), Ok(Outcome::Current));
    assert_eq!(state.to_json(), Ok(Value::Null));
}

fn edited(before: Value, edit: Edit) -> Result<Value, String> {
    let mut state = Attributes::from_json(before);
    edit(&mut state).and_then(|()| state.to_json()).map_err(|error| error.to_string())
}

#[test]
fn edits_do_what_they_say() {
    let cases: [(Value, Edit, Value); 17] = [
        (json!({"a": 1}), |it| it.rename("a", "b"), json!({"b": 1})),
        (json!({"c": 1}), |it| it.rename("a", "b"), json!({"c": 1})),
        (json!({"a": null, "b": 2}), |it| it.rename("a", "b"), json!({"b": 2})),
        (json!({"d": [{"a": 1}]}), |it| it.rename("d.0.a", "b"), json!({"d": [{}], "b": 1})),
        (json!({"a": 1, "b": 2}), |it| it.copy("a", "b"), json!({"a": 1, "b": 1})),
        (json!({"d": {"a": 1}}), |it| it.remove("d.a").and(it.remove("x.y")), json!({"d": {}})),
        (
            json!({"a": null, "b": 2}),
            |it| it.set_default("a", 1).and(it.set_default("b", 1)),
            json!({"a": 1, "b": 2}),
        ),
        (json!({"a": "12"}), |it| it.retype("a", Scalar::Number), json!({"a": 12})),
        (json!({"a": true}), |it| it.retype("a", Scalar::String), json!({"a": "true"})),
        (json!({"a": "0"}), |it| it.retype("a", Scalar::Bool), json!({"a": false})),
        (
            json!({"a": 1, "c": 3}),
            |it| it.wrap_block("d", &["a", "b"]),
            json!({"c": 3, "d": [{"a": 1}]}),
        ),
        (json!({"d": [{"a": 1}]}), |it| it.unwrap_block("d"), json!({"a": 1})),
        (json!({"d": []}), |it| it.unwrap_block("d"), json!({})),
        (
            json!({"a": 1, "b": null}),
            |it| it.wrap_list("a").and(it.wrap_list("b")),
            json!({"a": [1], "b": []}),
        ),
        (
            json!({"a": [1], "b": []}),
            |it| it.unwrap_list("a").and(it.unwrap_list("b")),
            json!({"a": 1, "b": null}),
        ),
        (
            json!({"m": {"a.b": 1, "c": 2}}),
            |it| it.retain_keys("m", |key| key != "a.b"),
            json!({"m": {"c": 2}}),
        ),
        (
            json!({"d": [{"a": 1}, null, {"a": 2}]}),
            |it| it.for_each("d", |d| d.wrap_block("e", &["a"])),
            json!({"d": [{"e": [{"a": 1}]}, null, {"e": [{"a": 2}]}]}),
        ),
    ];
    for (before, edit, after) in cases {
        assert_eq!(edited(before, edit), Ok(after));
    }
}

#[test]
fn edits_refuse_to_lose_or_guess_a_value() {
    let cases: [(Value, Edit, &str); 8] = [
        (json!({"a": 1, "b": 2}), |it| it.rename("a", "b"), "`b` already holds another value"),
        (json!({"a": 1}), |it| it.rename("a", "d.0.a"), "`d.0.a` is not inside a block"),
        (
            json!({"a": {"b": null}}),
            |it| it.rename("a", "a.b"),
            "`a.b` is not outside the value that moves",
        ),
        (json!({"a": "hunter2"}), |it| it.retype("a", Scalar::Number), "`a` is not a number"),
        (json!({"a": [1, 2]}), |it| it.unwrap_list("a"), "`a` is not a list of at most one item"),
        (
            json!({"a": 1, "d": [{"a": 2}]}),
            |it| it.unwrap_block("d"),
            "`a` already holds another value",
        ),
        (
            json!({"d": [{"a": 1}]}),
            |it| it.for_each("d", |d| d.get_str("a").map(drop)),
            "`d.0.a` is not a string",
        ),
        (json!({"d": 1}), |it| it.for_each("d", |_| Ok(())), "`d` is not a list"),
    ];
    for (before, edit, message) in cases {
        assert_eq!(edited(before, edit), Err(message.to_owned()));
    }
}

#[test]
fn a_block_may_share_its_name_with_what_is_in_it() {
    let (flat, wrapped) =
        (json!({"disk": 1, "iops": 2}), json!({"disk": [{"disk": 1, "iops": 2}]}));

    assert_eq!(
        edited(flat.clone(), |it| it.wrap_block("disk", &["iops", "disk"])),
        Ok(wrapped.clone())
    );
    assert_eq!(edited(wrapped, |it| it.unwrap_block("disk")), Ok(flat));
}

#[test]
fn secrecy_follows_what_is_moved_or_derived() {
    let registry = build(|it| {
        it.step(0, |state| {
            state.set("constant", 1)?;
            state.rename("login.0.user", "user")?;
            let password = state.take_str("login.0.password")?;
            state.set("derived", password.map(|it| it.len()))
        });
        it.step(1, |state| state.set("later", 1));
    });
    let mut state = Attributes::from_json(json!({"login": [{"user": "u", "password": "hunter2"}]}));
    state.mark_secret("login").unwrap();

    registry.unwrap().upgrade(request(Stored::At(0), 2), &mut state).unwrap();

    let secret = ["constant", "user", "derived", "later"].map(|path| state.is_secret(path));
    assert_eq!(secret, [false, true, true, false]);
    assert_eq!(format!("{state:?}"), r#"{"login", "constant", "user", "derived", "later"}"#);
}
