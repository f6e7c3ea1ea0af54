//! The test items of a Rust source file.

use std::ops::Range;

use syn::spanned::Spanned;
use syn::{Attribute, Item, Meta};

/// A test item, and the inline modules that it lies in.
struct Test {
    modules: Vec<String>,
    range: Range<usize>,
}

#[derive(Default)]
struct Outline {
    tests: Vec<Test>,
    /// Where each inline module's closing brace is.
    ends: Vec<(Vec<String>, usize)>,
}

impl Outline {
    fn of(source: &str) -> Option<Self> {
        let mut outline = Self::default();
        if source.contains("test") || source.contains("mod ") {
            outline.add(&syn::parse_str::<syn::File>(source).ok()?.items, &[]);
        }
        Some(outline)
    }

    fn add(&mut self, items: &[Item], modules: &[String]) {
        for item in items {
            if attributes(item).iter().any(marks_test) {
                self.tests.push(Test { modules: modules.to_vec(), range: item.span().byte_range() });
            } else if let Item::Mod(syn::ItemMod { ident, content: Some((brace, items)), .. }) = item {
                let modules = [modules, &[ident.to_string()]].concat();
                self.add(items, &modules);
                self.ends.push((modules, brace.span.close().byte_range().start));
            }
        }
    }

    fn texts<'s>(&self, source: &'s str) -> Vec<&'s str> {
        self.tests.iter().map(|test| &source[test.range.clone()]).collect()
    }
}

fn attributes(item: &Item) -> &[Attribute] {
    match item {
        Item::Const(item) => &item.attrs,
        Item::Enum(item) => &item.attrs,
        Item::ExternCrate(item) => &item.attrs,
        Item::Fn(item) => &item.attrs,
        Item::Impl(item) => &item.attrs,
        Item::Macro(item) => &item.attrs,
        Item::Mod(item) => &item.attrs,
        Item::Static(item) => &item.attrs,
        Item::Struct(item) => &item.attrs,
        Item::Trait(item) => &item.attrs,
        Item::Type(item) => &item.attrs,
        Item::Use(item) => &item.attrs,
        _ => &[],
    }
}

/// `#[test]`, `#[tokio::test]`, `#[cfg(test)]` or `#[cfg(all(test, …))]`.
fn marks_test(attribute: &Attribute) -> bool {
    match &attribute.meta {
        Meta::List(list) if list.path.is_ident("cfg") => {
            let condition = list.tokens.to_string().replace(' ', "");
            let mut all = condition.strip_prefix("all(").unwrap_or_default().trim_end_matches(')').split(',');
            condition == "test" || all.any(|term| term == "test")
        }
        meta => {
            meta.path().segments.last().is_some_and(|last| last.ident == "test" || last.ident == "rstest")
        }
    }
}

/// `host` with the test items of `donor` in place of its own. None if they are the same.
pub fn graft_tests(host: &str, donor: &str) -> Option<String> {
    let (own, given) = (Outline::of(host)?, Outline::of(donor)?);
    if own.texts(host) == given.texts(donor) {
        return None;
    }
    // In place where it can be, so that a recipe that checks formatting still passes.
    let (mut unused, mut edits) = (own.tests.iter().collect::<Vec<_>>(), Vec::new());
    for (test, text) in given.tests.iter().zip(given.texts(donor)).rev() {
        if let Some(index) = unused.iter().rposition(|own| own.modules == test.modules) {
            edits.insert(0, (unused.remove(index).range.clone(), text.to_owned()));
        } else {
            // In a module that the host lacks, it fails to build, as it would for any missing item.
            let end = own
                .ends
                .iter()
                .find(|(modules, _)| *modules == test.modules)
                .map_or(host.len(), |(_, end)| *end);
            edits.insert(0, (end..end, format!("\n{text}\n")));
        }
    }
    edits.extend(
        unused.iter().map(|test| (host[..test.range.start].trim_end().len()..test.range.end, String::new())),
    );
    edits.sort_by_key(|(range, _)| range.start);
    let mut grafted = host.to_owned();
    edits.into_iter().rev().for_each(|(range, text)| grafted.replace_range(range, &text));
    Some(grafted)
}

/// The names in its `mod name;` items that are no test items.
pub fn declared_modules(source: &str) -> Vec<String> {
    let items = syn::parse_str::<syn::File>(source).map(|file| file.items).unwrap_or_default();
    let name = |item: Item| match item {
        Item::Mod(module) if module.content.is_none() && !module.attrs.iter().any(marks_test) => {
            Some(module.ident.to_string())
        }
        _ => None,
    };
    items.into_iter().filter_map(name).collect()
}

#[cfg(test)]
mod tests {
    use super::graft_tests;

    #[test]
    fn tests_move_and_code_stays() {
        let host = "fn é() { 1 }\nmod inner { #[test] fn old() {} }\n#[cfg(not(test))] fn live() {}\n";
        let donor = "fn é() { 2 }\nmod inner { #[test] fn new() {} }\n/// Doc.\n#[cfg(all(test, unix))]\nmod tests { const S: &str = \"\n}\n\"; }";
        let grafted = graft_tests(host, donor).unwrap();
        assert_eq!(
            grafted.split_whitespace().collect::<Vec<_>>().join(" "),
            "fn é() { 1 } mod inner { #[test] fn new() {} } #[cfg(not(test))] fn live() {} \
             /// Doc. #[cfg(all(test, unix))] mod tests { const S: &str = \" } \"; }"
        );
        assert_eq!(graft_tests(host, &host.replace('1', "3")), None);
    }

    #[test]
    fn mangled_source_is_left_alone_or_still_parses() {
        let sample = "#!/bin/é\nfn a() {}\nmod b { #[test] fn c() { \"}\" } }\n#[cfg(test)]\nmod tests { fn d() {} } // end";
        for source in crate::mangle::mangled(sample, 500).chain(crate::mangle::mangled(&sample[10..], 500)) {
            for grafted in [graft_tests(&source, &sample[10..]), graft_tests(&sample[10..], &source)]
                .into_iter()
                .flatten()
            {
                assert!(syn::parse_file(&grafted).is_ok() || syn::parse_file(&source).is_err(), "{source}");
            }
        }
    }

    #[test]
    fn formatting_survives() {
        let file = |code: &str, tests: &str| format!("fn {code}() {{}}\n{tests}");
        let [old, new] =
            ["old", "new"].map(|name| format!("\n#[cfg(test)]\nmod tests {{\n    fn {name}() {{}}\n}}\n"));
        for (own, given) in [(&*new, &*old), (&new, ""), ("", &old)] {
            assert_eq!(graft_tests(&file("a", own), &file("b", given)), Some(file("a", given)));
        }
    }
}
