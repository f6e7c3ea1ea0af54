//! What the paths say: where the code and its tests are, and how files are named.

use std::collections::BTreeMap;

use super::Files;
use crate::text;

const SOURCE_ENDINGS: &str =
    "c cc cpp cs ex exs go h hpp java js jsx kt mjs php py rb rs scala sh svelte swift ts tsx vue";
const TEST_FOLDERS: [&str; 5] = ["test", "tests", "__tests__", "spec", "e2e"];
/// Fewer files than this show no habit.
const FEWEST_FOR_A_HABIT: usize = 2;

struct Source<'a> {
    path: &'a str,
    /// The name up to its first dot.
    stem: &'a str,
    ending: &'a str,
}

fn sources<'a>(files: &'a Files) -> impl Iterator<Item = Source<'a>> {
    files.paths.iter().filter_map(|path| {
        let name = path.rsplit('/').next()?;
        let (stem, ending) = (name.split('.').next()?, name.rsplit_once('.')?.1);
        SOURCE_ENDINGS.split(' ').any(|known| known == ending).then_some(Source { path, stem, ending })
    })
}

/// Each key with its count and its first example, the most frequent first.
fn tally<K: Ord, E>(items: impl IntoIterator<Item = (K, E)>) -> Vec<(K, usize, E)> {
    let mut counts = BTreeMap::new();
    for (key, example) in items {
        counts.entry(key).or_insert((0, example)).0 += 1;
    }
    let mut counts: Vec<_> =
        counts.into_iter().map(|(key, (count, example))| (key, count, example)).collect();
    counts.sort_by_key(|(_, count, _)| std::cmp::Reverse(*count));
    counts
}

pub fn folders(files: &Files) -> Vec<String> {
    let tops = || {
        sources(files).map(|source| (source.path.split_once('/').map_or(".", |(top, _)| top), source.ending))
    };
    let endings = tally(tops().map(|pair| (pair, ())));
    let describe = |(top, count, _): (&str, usize, _)| {
        let usual =
            endings.iter().find(|((folder, _), ..)| *folder == top).map_or("", |((_, ending), ..)| ending);
        format!("`{top}/`: {}, mostly `.{usual}`", text::count(count, "source file"))
    };
    tally(tops()).into_iter().map(describe).collect()
}

/// None for a single word in lower case, which fits most styles.
fn style(stem: &str) -> Option<&'static str> {
    let stem = stem.trim_matches('_');
    match stem {
        _ if stem.contains('-') => Some("kebab-case"),
        _ if stem.starts_with(char::is_uppercase) && stem.contains(char::is_lowercase) => Some("PascalCase"),
        _ if stem.contains('_') => Some("snake_case"),
        _ => {
            (stem.starts_with(char::is_lowercase) && stem.contains(char::is_uppercase)).then_some("camelCase")
        }
    }
}

pub fn naming(files: &Files) -> Vec<String> {
    let styles =
        tally(sources(files).filter_map(|source| Some(((source.ending, style(source.stem)?), source.path))));
    let describe = |((ending, style), count, example): &((&str, &str), usize, &str)| {
        let all: usize =
            styles.iter().filter(|((other, _), ..)| other == ending).map(|(_, count, _)| count).sum();
        (*count >= FEWEST_FOR_A_HABIT && 2 * count > all)
            .then(|| format!("`.{ending}` files are {style}, like `{example}` ({count} of the {all} names that show a style)"))
    };
    styles.iter().filter_map(describe).collect()
}

/// The pattern of its name, if that marks it as a test.
fn test_pattern(Source { path, stem, ending }: &Source) -> Option<String> {
    let without_ending = path.strip_suffix(ending)?.trim_end_matches('.');
    let suffixes = [".test", ".spec", "_test", "_spec", "Tests", "Test"];
    let by_suffix =
        suffixes.iter().find(|suffix| without_ending.ends_with(*suffix)).map(|suffix| format!("*{suffix}"));
    by_suffix
        .or((stem.starts_with("test_") && *ending != "rs").then(|| "test_*".into()))
        .map(|pattern| format!("{pattern}.{ending}"))
}

pub fn tests(files: &Files) -> Vec<String> {
    let place = |source: Source| {
        let folders = source.path.rsplit_once('/').map_or("", |(folders, _)| folders);
        let folder = folders.split('/').find(|folder| TEST_FOLDERS.contains(&folder.to_lowercase().as_str()));
        let place = match (folder, test_pattern(&source)) {
            (Some(folder), pattern) => {
                format!("In `{folder}/`, as `{}`", pattern.unwrap_or(format!("*.{}", source.ending)))
            }
            (None, Some(pattern)) => format!("Beside the code, as `{pattern}`"),
            (None, None) if source.ending == "rs" && files.text(source.path).contains("#[cfg(test)]") => {
                "In `#[cfg(test)]` modules inside the code".into()
            }
            (None, None) => return None,
        };
        Some((place, source.path.to_owned()))
    };
    let describe =
        |(place, count, example)| format!("{place}: {}, like `{example}`", text::count(count, "file"));
    tally(sources(files).filter_map(place)).into_iter().map(describe).collect()
}
