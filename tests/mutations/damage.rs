//! Seeded damage to a sample: to its bytes, or to the values of its JSON.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::places;

const PIECES: [&str; 30] = [
    "{",
    "}",
    "[",
    "]",
    "(",
    ")",
    "\"",
    "${",
    "%{",
    "\\",
    "\n",
    ",",
    "=",
    ":",
    ".",
    "*",
    "-",
    "?",
    "é",
    "null",
    "0",
    "-1",
    "1e999",
    "99999999999999999999",
    "<<E\n",
    "local.a",
    "\"\"",
    "[]",
    "{}",
    "...",
];

pub(crate) fn mutate(rng: &mut Rng, sample: &[u8]) -> Vec<u8> {
    let mut bytes = sample.to_vec();
    for _ in 0..rng.usize(1..=2) {
        let start = rng.usize(..=bytes.len());
        let end = bytes.len().min(start + rng.usize(..6));
        let from = rng.usize(..=sample.len());
        let piece = match rng.u8(..4) {
            0 => &[][..],
            1 => &sample[from..sample.len().min(from + rng.usize(..20))],
            _ => PIECES[rng.usize(..PIECES.len())].as_bytes(),
        };
        bytes.splice(start..end, piece.iter().copied());
    }
    bytes
}

/// Mostly the result is valid JSON still, and so gets past the parser.
pub(crate) fn mutate_json(rng: &mut Rng, sample: &[u8]) -> Vec<u8> {
    let Some(mut json) = serde_json::from_slice(sample).ok().filter(|_| rng.u8(..5) > 0) else {
        return mutate(rng, sample);
    };
    for _ in 0..rng.usize(1..=2) {
        let mut pointers = Vec::new();
        places(&json, String::new(), &mut pointers);
        let other = json.pointer(rng.choice(&pointers).unwrap()).unwrap().clone();
        let value = json.pointer_mut(rng.choice(&pointers).unwrap()).unwrap();
        replace(rng, value, other);
    }
    json.to_string().into()
}

/// `other` is from elsewhere in the same document.
fn replace(rng: &mut Rng, value: &mut Value, other: Value) {
    let numbers = [0, 1, 2, 7, 1 << 32, u64::MAX - 1, u64::MAX];
    match (&mut *value, rng.u8(..4)) {
        (_, 0) => {
            let odd = [json!(null), json!(""), json!([]), json!({}), json!(-1), json!(true), other];
            *value = rng.choice(odd).unwrap();
        }
        (Value::Number(_) | Value::Null, _) => *value = json!(rng.choice(numbers)),
        (Value::Bool(flag), _) => *flag = !*flag,
        (Value::String(text), _) => {
            *text = String::from_utf8_lossy(&mutate(rng, text.as_bytes())).into();
        }
        (Value::Array(items), 1) => items.extend(items.clone()),
        (Value::Array(items), _) => drop(items.pop()),
        (Value::Object(members), choice) => {
            let key = rng.choice(members.keys()).cloned().unwrap_or_default();
            let member = members.remove(&key).unwrap_or_default();
            if choice > 1 {
                members.insert(rng.choice(numbers).unwrap().to_string(), member);
            }
        }
    }
}
