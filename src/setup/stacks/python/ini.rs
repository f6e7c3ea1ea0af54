//! Reading `setup.cfg` and `tox.ini`.

use std::collections::BTreeMap;

/// The keys of `section`, each with the lines of its value. An indented line continues the value above it.
pub fn section(source: &str, section: &str) -> BTreeMap<String, Vec<String>> {
    let header = format!("[{section}]");
    let body = source.lines().skip_while(|line| line.trim_end() != header).skip(1);
    let mut values = BTreeMap::<String, Vec<String>>::new();
    let mut key = "";
    for line in body.take_while(|line| !line.starts_with('[')) {
        let mut value = line.split(" #").next().unwrap_or_default();
        if value.trim_start().starts_with(['#', ';']) {
            continue;
        }
        if !line.starts_with([' ', '\t'])
            && let Some(pair) = value.split_once(['=', ':'])
        {
            (key, value) = pair;
        }
        if !value.trim().is_empty() {
            values.entry(key.trim().into()).or_default().push(value.trim().into());
        }
    }
    values
}
