//! Whatever a step does, a secret stays one.

use base64::prelude::{BASE64_STANDARD, Engine};
use pretty_assertions::assert_eq;
use rstest::rstest;
use serde_json::{Value, json};
use upstate::{Attributes, Registry, Request, StepError, Stored};

type Edit = fn(&mut Attributes) -> Result<(), StepError>;

/// Runs one step on attributes in which `password`, `env` and `disk.0.key` are secret.
fn after(edit: Edit) -> Result<Attributes, String> {
    let mut builder = Registry::builder();
    builder.provider("acme").resource("acme_box").step(0, edit);
    let mut state = Attributes::from_json(json!({
        "id": "web", "size": "large", "password": "hunter2", "env": {"token": "t"},
        "disk": [{"key": "k3y", "gb": 20}], "tags": {"team": "web"},
    }))
    .with_seed([7; 32]);
    ["password", "env", "disk.0.key"].iter().for_each(|path| state.mark_secret(path).unwrap());
    let request = Request::new("acme", "acme_box", Stored::Missing, 1);
    let outcome = builder.build().unwrap().upgrade(request, &mut state);
    outcome.map(|_| state).map_err(|error| error.to_string())
}

fn replace(state: &mut Attributes, change: fn(&mut Value)) -> Result<(), StepError> {
    let mut json = state.to_json()?;
    change(&mut json);
    *state = Attributes::from_json(json);
    Ok(())
}

#[rstest]
#[case::kept(|state: &mut Attributes| replace(state, |_| ()), "password")]
#[case::kept_inside(|state: &mut Attributes| replace(state, |_| ()), "disk.0.key")]
#[case::moved(|state: &mut Attributes| replace(state, |it| it["new"] = it["password"].take()), "new")]
#[case::over_a_plain_value(|state: &mut Attributes| replace(state, |it| it["size"] = it["disk"][0]["key"].take()), "size")]
#[case::encoded(|state: &mut Attributes| replace(state, |it| it["new"] = BASE64_STANDARD.encode(it["password"].to_string()).into()), "new")]
#[case::made_a_key(|state: &mut Attributes| replace(state, |it| it["tags"]["hunter2"] = "web".into()), "tags")]
#[case::read_through_a_clone(|state: &mut Attributes| state.set("new", state.clone().get("password")?), "new")]
#[case::set_after_replacing(|state: &mut Attributes| {
    let password = state.get("password")?;
    *state = Attributes::from_json(json!({}));
    state.set("new", password)
}, "new")]
#[case::let_out_of_an_update(|state: &mut Attributes| {
    let mut seen = Value::Null;
    state.update("password", |value| Ok(std::mem::replace(&mut seen, value)))?;
    state.set("new", seen)
}, "new")]
#[case::keys_let_out(|state: &mut Attributes| {
    let mut keys = String::new();
    state.retain_keys("env", |key| { keys += key; true })?;
    state.set("new", keys)
}, "new")]
fn a_secret_stays_secret(#[case] edit: Edit, #[case] path: &str) {
    assert!(after(edit).unwrap().is_secret(path));
}

#[test]
fn replacing_the_state_hides_nothing_that_was_public() {
    let state =
        after(|state| replace(state, |it| it["instance_type"] = it["size"].take())).unwrap();

    let paths = ["id", "instance_type", "size", "tags", "disk.0.gb"];
    assert_eq!(paths.map(|path| state.is_secret(path)), [false; 5]);
}

#[test]
fn replacing_the_state_keeps_its_seed_and_repeats_no_bytes() {
    let draws = || {
        let mut state = after(|state| {
            let salt = state.random_bytes::<8>()?;
            *state = Attributes::from_json(json!({"salt": salt}));
            Ok(())
        })
        .unwrap();
        (state.get("salt").unwrap().unwrap(), json!(state.random_bytes::<8>().unwrap()))
    };

    assert_eq!(draws(), draws());
    assert_ne!(draws().0, draws().1);
}

#[rstest]
#[case::public(|state: &mut Attributes| Err(StepError::described(format!("no size {:?}", state.get_str("size")?))), "no size Some(\"large\")")]
#[case::secret(|state: &mut Attributes| Err(StepError::described(state.to_json()?)), "withheld")]
#[case::expected(|state: &mut Attributes| Err(StepError::unexpected("a", state.to_json()?.to_string())), "withheld")]
#[case::path(|state: &mut Attributes| state.set(&format!("a.{:?}", state.get_str("password")?), 1), "withheld")]
#[case::fixed(|state: &mut Attributes| state.get_i64("password").map(drop), "`password` is not a whole number")]
fn an_error_quotes_no_secret(#[case] edit: Edit, #[case] expected: &str) {
    let error = after(edit).unwrap_err();

    assert!(error.contains(expected) && !error.contains("hunter2"), "{error}");
}
