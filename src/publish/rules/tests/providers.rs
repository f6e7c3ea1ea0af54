//! Tests that are generated from the tables of providers.

use fastrand::Rng;
use regex_syntax::hir::{Class, Hir, HirKind};

use super::samples::{engine, rules_matching};
use crate::publish::rules::dialect::Dialect;
use crate::publish::rules::pattern::Pattern;
use crate::publish::rules::providers::{prefixed, unprefixed};
use crate::publish::search::Engine;

/// A random text that `regex` matches.
fn sample(regex: &str, random: &mut Rng) -> String {
    let mut text = Vec::new();
    write_sample(&Pattern::new(regex, Dialect::Rust).parse().unwrap(), random, &mut text);
    String::from_utf8(text).unwrap()
}

fn write_sample(pattern: &Hir, random: &mut Rng, text: &mut Vec<u8>) {
    match pattern.kind() {
        HirKind::Literal(literal) => text.extend(&literal.0),
        HirKind::Class(Class::Bytes(class)) => {
            let bytes: Vec<_> = class.iter().flat_map(|range| range.start()..=range.end()).collect();
            text.extend(random.choice(bytes));
        }
        HirKind::Class(Class::Unicode(class)) => {
            write_sample(&Hir::class(Class::Bytes(class.to_byte_class().unwrap())), random, text);
        }
        HirKind::Repetition(repeated) => {
            for _ in 0..random.u32(repeated.min..=repeated.max.unwrap_or(repeated.min + 20)) {
                write_sample(&repeated.sub, random, text);
            }
        }
        HirKind::Capture(group) => write_sample(&group.sub, random, text),
        HirKind::Concat(parts) => parts.iter().for_each(|part| write_sample(part, random, text)),
        HirKind::Alternation(parts) => write_sample(random.choice(parts).unwrap(), random, text),
        HirKind::Empty | HirKind::Look(_) => {}
    }
}

/// Each hit's rule, and the text that it covers.
fn found<'a>(engine: &'a Engine, text: &'a str) -> Vec<(&'a str, &'a str)> {
    let hits = engine.searcher().search(text.as_bytes()).unwrap();
    hits.into_iter().map(|hit| (engine.rules.all[hit.secret.rule].id.as_str(), &text[hit.span])).collect()
}

#[test]
fn each_prefixed_token_is_found_whole_and_once_wherever_it_stands() {
    let engine = engine();
    let mut random = Rng::with_seed(1);
    for shape in prefixed() {
        for prefix in &shape.words {
            for place in ["@", "client = Client(\"@\")\n", "export API_KEY=@\n", r#""output": "one\n@\ntwo""#]
            {
                let token = format!("{prefix}{}", sample(shape.regex, &mut random));
                let text = place.replace('@', &token);
                assert_eq!(found(&engine, &text), [(shape.id, token.as_str())], "{text}");
            }
        }
    }
}

#[test]
fn a_prefix_with_a_placeholder_after_it_is_no_token() {
    let engine = engine();
    for prefix in prefixed().flat_map(|shape| shape.words) {
        for rest in ["x".repeat(48), "0".repeat(64), "put_the_token_from_the_settings_page_in_here".into()] {
            assert_eq!(
                rules_matching(&engine, &format!("Client('{prefix}{rest}')")),
                [""; 0],
                "{prefix}{rest}"
            );
        }
    }
}

#[test]
fn an_unprefixed_token_is_found_only_after_its_providers_name() {
    let engine = engine();
    let mut random = Rng::with_seed(2);
    for shape in unprefixed() {
        for name in &shape.words {
            let token = sample(shape.regex, &mut random);
            for text in
                [format!("{name}.Client('{token}')"), format!("{}_KEY={token}\n", name.to_uppercase())]
            {
                assert_eq!(found(&engine, &text), [(shape.id, token.as_str())], "{text}");
            }
            assert_eq!(found(&engine, &format!("{name}\nopen('{token}')")), []);
        }
    }
}
