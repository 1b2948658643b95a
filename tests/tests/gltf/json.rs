//! The JSON reader, held against serde_json and the standard library.

use pleach::Value;
use pleach::gltf::{Document, Error};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

use crate::files::gltf;

fn with_property(key: &str, json: &str) -> Result<Document, Error> {
    Document::from_slice(gltf(&format!(r#""nodes": [{{"{key}": {json}}}]"#)).as_bytes())
}

fn read(json: &str) -> Option<Value> {
    let (scene, imported) = with_property("extras", json).ok()?.into_scene().unwrap();
    let node = scene.node(imported.roots()[0]).unwrap();
    Some(node.extras().cloned().unwrap_or(Value::Null))
}

fn value_of(json: serde_json::Value) -> Value {
    match json {
        serde_json::Value::Null => Value::Null,
        serde_json::Value::Bool(value) => value.into(),
        serde_json::Value::String(text) => text.into(),
        serde_json::Value::Number(number) => match number.as_i128() {
            Some(whole) => Value::Integer(whole),
            None => Value::Number(number.as_f64().unwrap()),
        },
        serde_json::Value::Array(all) => Value::List(all.into_iter().map(value_of).collect()),
        serde_json::Value::Object(all) => {
            Value::Map(all.into_iter().map(|(k, v)| (k, value_of(v))).collect())
        }
    }
}

#[test]
fn numbers_are_rounded_correctly() {
    let mut random = Pcg64Mcg::seed_from_u64(1);
    let digits = |random: &mut Pcg64Mcg, count| {
        String::from_iter((0..count).map(|_| random.random_range('0'..='9')))
    };
    let mut numbers = Vec::from(["-0.0", "0.1", "5e-324", "9007199254740993.0"].map(String::from));
    for _ in 0..20_000 {
        let sign = ["", "-"].choose(&mut random).unwrap();
        let whole = random.random::<u64>() >> random.random_range(1..64) >> 1;
        let count = random.random_range(1..22);
        let decimals = digits(&mut random, count);
        let exponent = ["", "", "", "e7", "E-31", "e+200"]
            .choose(&mut random)
            .unwrap();
        numbers.push(format!("{sign}{whole}.{decimals}{exponent}"));
    }
    let Some(Value::List(values)) = read(&format!("[{}]", numbers.join(","))) else {
        panic!("the list was not read");
    };
    assert_eq!(values.len(), numbers.len());
    for (value, text) in values.iter().zip(&numbers) {
        let right: f64 = text.parse().unwrap();
        assert_eq!(value.as_f64().unwrap().to_bits(), right.to_bits(), "{text}");
    }
}

/// Valid JSON, as pieces that can be swapped for others.
fn tokens(random: &mut Pcg64Mcg, depth: usize, pieces: &mut Vec<&'static str>) {
    const KEYS: [&str; 4] = [r#""""#, r#""é]""#, r#""\"\\\n""#, r#""\ud83c\udf33""#];
    const OTHERS: [&str; 8] = [
        "null",
        "true",
        "false",
        "0",
        "-0",
        "-12.5E+1",
        "18446744073709551615",
        "18446744073709551616",
    ];
    pieces.push(["", "", " ", "\r\n\t"].choose(random).unwrap());
    let (open, close) = match random.random_range(0..2 + depth.min(3)) {
        0 => return pieces.push(KEYS.choose(random).unwrap()),
        1 => return pieces.push(OTHERS.choose(random).unwrap()),
        2 => ("[", "]"),
        _ => ("{", "}"),
    };
    pieces.push(open);
    for index in 0..random.random_range(0..4) {
        pieces.push(if index > 0 { "," } else { " " });
        if open == "{" {
            pieces.extend([KEYS.choose(random).unwrap(), ":"]);
        }
        tokens(random, depth - 1, pieces);
    }
    pieces.push(close);
}

#[test]
fn kept_and_skipped_values_are_read_as_serde_json_reads_them() {
    const DAMAGE: [&str; 18] = [
        "",
        ",",
        ":",
        "[",
        "]",
        "{",
        "}",
        "01",
        "1.",
        ".5",
        "-",
        "1e",
        "+1",
        "nul",
        "\"\t\"",
        "0 0",
        r#""\q""#,
        r#""\u12x""#,
    ];
    let mut random = Pcg64Mcg::seed_from_u64(2);
    let mut refused = 0;
    for round in 0..3000 {
        let mut pieces = Vec::new();
        tokens(&mut random, 4, &mut pieces);
        if round % 2 == 0 {
            let place = random.random_range(0..pieces.len());
            pieces[place] = DAMAGE.choose(&mut random).unwrap();
        }
        let json = pieces.concat();
        let right = serde_json::from_str(&json).ok().map(value_of);
        let is_well_formed = serde_json::from_str::<serde::de::IgnoredAny>(&json).is_ok();
        // `Debug` tells -0 from 0.
        let found = format!("{:?}", read(&json));
        if is_well_formed && right.is_none() {
            // serde_json refuses a number that is beyond f64.
            assert!(found.contains("inf"), "{json}");
        } else {
            assert_eq!(found, format!("{right:?}"), "{json}");
        }
        assert_eq!(
            with_property("other", &json).is_ok(),
            is_well_formed,
            "{json}"
        );
        refused += usize::from(right.is_none());
    }
    assert!((1000..1500).contains(&refused), "{refused}");
}

#[test]
fn an_error_gives_its_line_and_column() {
    let error = with_property("name", "\"\",\n \"mesh\": true").unwrap_err();
    let message = "nodes[0].mesh: found true, expected a number at line 2 column 10";
    assert!(error.to_string().ends_with(message), "{error}");
}

#[test]
fn a_key_may_be_escaped() {
    let document = with_property(r"n\u0061me", r#""oak""#).unwrap();
    let (scene, _) = document.into_scene().unwrap();
    assert!(scene.find("oak").is_some());
}
