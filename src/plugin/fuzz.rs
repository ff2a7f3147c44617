//! Damaged replies, given to all that decodes a provider's schemas and values.
//!
//! `UPSTATE_MUTATIONS=N` makes N rounds in place of one.

use fastrand::Rng;
use prost::Message;
use prost::bytes::Bytes;
use rmpv::Value as Packed;
use rstest::rstest;
use serde_json::{Value, json};

use super::wire::{
    Attribute, Attribute6, Block, DynamicValue, IdentityBlock, IdentityKey, NestedBlock,
    NestedType, ResourceSchema, SchemaReply, UpgradeReply,
};
use super::{digits, release_schema, schema, value};
use crate::engine::catalogue::Type;
use crate::state::json::Raw;

fn rounds() -> impl Iterator<Item = Rng> {
    let count = std::env::var("UPSTATE_MUTATIONS").map_or(1, |count| count.parse().unwrap());
    (0..count * 3000).map(Rng::with_seed)
}

fn damaged(rng: &mut Rng, mut bytes: Vec<u8>) -> Bytes {
    for _ in 0..rng.usize(..3) {
        let at = rng.usize(..bytes.len().max(1));
        match (bytes.get_mut(at), rng.u8(..8)) {
            (None, _) => {}
            (_, 0) => bytes.truncate(at),
            (_, 1) => drop(bytes.splice(at..at, [rng.u8(0xC4..), 0xFF, 0xFF, 0xFF, 0xFF])),
            (Some(byte), 2..5) => *byte ^= 1 << rng.u8(..8),
            (Some(byte), _) => *byte = rng.u8(..),
        }
    }
    bytes.into()
}

/// A type in cty's notation, and a value of it.
fn sample(rng: &mut Rng, depth: usize) -> (Value, Packed) {
    if depth == 0 {
        let number = ["1e400", "-0", "12345678901234567890123", "0.1"][rng.usize(..4)];
        let leaves = [
            ("string", Packed::from("text")),
            ("string", Packed::Nil),
            ("bool", rng.bool().into()),
            ("number", number.into()),
            ("number", rng.i64(..).into()),
            ("number", f64::from(rng.i16(..)).sqrt().max(0.0).into()),
        ];
        let (cty, packed) = rng.choice(leaves).unwrap();
        return (cty.into(), packed);
    }
    let ((cty, packed), (other_cty, other)) = (sample(rng, depth - 1), sample(rng, 0));
    match rng.choice(["list", "set", "map", "tuple", "object", "dynamic"]).unwrap() {
        "map" => (json!(["map", cty]), Packed::Map(vec![("k".into(), packed)])),
        "tuple" => (json!(["tuple", [cty, other_cty]]), vec![packed, other].into()),
        "object" => {
            let members = vec![("a".into(), packed), ("b".into(), other)];
            (json!(["object", {"a": cty, "b": other_cty}]), Packed::Map(members))
        }
        "dynamic" => ("dynamic".into(), vec![cty.to_string().into_bytes().into(), packed].into()),
        collection => (json!([collection, cty]), vec![packed.clone(), Packed::Nil, packed].into()),
    }
}

fn encoded(packed: &Packed) -> Vec<u8> {
    let mut bytes = Vec::new();
    rmpv::encode::write_value(&mut bytes, packed).unwrap();
    bytes
}

#[test]
fn a_damaged_value_is_refused_or_can_be_stored() {
    let mut decoded = 0;
    for mut rng in rounds() {
        let depth = rng.usize(1..6);
        let (cty, packed) = sample(&mut rng, depth);
        let of = schema::from_cty(&cty).unwrap();
        let whole = value::decode(&encoded(&packed), &of).expect("the sample is of its type");
        let state =
            DynamicValue { msgpack: damaged(&mut rng, encoded(&packed)), json: Bytes::new() };
        let reply = UpgradeReply { state: Some(state), diagnostics: Vec::new() }.encode_to_vec();
        let reply = if rng.u8(..4) == 0 { damaged(&mut rng, reply) } else { reply.into() };

        let state = UpgradeReply::decode(reply).ok().and_then(|reply| reply.state);
        let Some(mut json) = state.and_then(|it| value::decode(&it.msgpack, &of)) else { continue };

        digits::restore(&mut json, &whole, &of).ok();
        assert_eq!(Raw::parse(&json.to_string()).and_then(Raw::value).unwrap(), json);
        decoded += 1;
    }
    assert!(decoded > 500);
}

fn attribute(name: &str, cty: &Value) -> Bytes {
    let attribute =
        Attribute { name: name.into(), cty: cty.to_string().into(), ..Default::default() };
    attribute.encode_to_vec().into()
}

/// An attribute of protocol 6 that holds `inner`.
fn nested(inner: Bytes, nesting: i32) -> Bytes {
    let name = Attribute { name: "n".into(), ..Default::default() }.encode_to_vec();
    let rest = Attribute6 { nested: Some(NestedType { attributes: vec![inner], nesting }) };
    [name, rest.encode_to_vec()].concat().into()
}

/// Whether each of the two readers takes the block.
fn reads(block: Bytes) -> [bool; 2] {
    let resources = [("a_b".to_owned(), ResourceSchema { version: 1, block: block.clone() })];
    let reply = SchemaReply { resources: resources.into(), ..Default::default() };
    [schema::read(&block).is_some(), release_schema::read(&reply).is_ok()]
}

#[test]
fn a_damaged_schema_is_refused_or_read() {
    let mut outcomes = std::collections::HashSet::new();
    for mut rng in rounds() {
        let (cty, _) = sample(&mut rng, 3);
        let attributes = vec![attribute("a", &cty), nested(attribute("b", &cty), rng.i32(1..=4))];
        let block = Some(Block { attributes: attributes.clone(), ..Default::default() });
        let inner = NestedBlock {
            name: "c".into(),
            block,
            nesting: rng.i32(1..=5),
            min_items: 0,
            max_items: 1,
        };
        let block = Block { attributes, blocks: vec![inner], deprecated: false }.encode_to_vec();
        assert_eq!(reads(block.clone().into()), [true; 2]);
        let key = IdentityKey { name: "a".into(), cty: cty.to_string().into() };
        let identity = IdentityBlock { version: 1, keys: vec![key] }.encode_to_vec();

        outcomes.insert(reads(damaged(&mut rng, block)));
        IdentityBlock::decode(damaged(&mut rng, identity)).map(schema::read_identity).ok();
    }
    assert!(outcomes.contains(&[true; 2]) && outcomes.contains(&[false; 2]));
}

#[rstest]
#[case::within(99, true)]
#[case::past(100, false)]
#[case::far_past(5000, false)]
fn a_schema_nests_a_hundred_levels_at_most(#[case] levels: usize, #[case] is_read: bool) {
    let inner = (0..levels).fold(attribute("a", &json!("bool")), |inner, _| nested(inner, 1));
    let block = Block { attributes: vec![inner], ..Default::default() };

    assert_eq!(reads(block.encode_to_vec().into()), [is_read; 2]);
}

/// A state that nests deeper than 200 levels could not be read again.
#[rstest]
#[case::within(189, true)]
#[case::past(190, false)]
fn a_value_nests_no_deeper_than_a_state_may(#[case] levels: usize, #[case] is_read: bool) {
    let of = (0..levels).fold(Type::Bool, |inner, _| Type::List(inner.into()));
    let packed = (0..levels).fold(Packed::from(true), |inner, _| vec![inner].into());

    assert_eq!(value::decode(&encoded(&packed), &of).is_some(), is_read);
}

#[rstest]
fn a_key_that_comes_twice_is_refused(
    #[values(json!(["map", "bool"]), json!(["object", {"a": "bool", "b": "bool"}]))] cty: Value,
) {
    let twice = Packed::Map(vec![("a".into(), true.into()), ("a".into(), false.into())]);

    assert_eq!(value::decode(&encoded(&twice), &schema::from_cty(&cty).unwrap()), None);
}

#[test]
fn bytes_after_the_value_are_refused() {
    assert_eq!(value::decode(&[0xC3, 0xC2], &Type::Bool), None);
}
