//! The parts of a package's manifest that are about tests.

use serde_json::{Map, Value};

use super::Part;

/// Each part is a list of JSON pointers.
#[derive(PartialEq)]
pub struct Manifest {
    pub name: &'static str,
    dependencies: &'static str,
    test_code: &'static str,
    yardstick: &'static str,
    lint_settings: &'static str,
    pub lock_files: &'static str,
}

pub static ALL: [Manifest; 3] = [
    Manifest {
        name: "package.json",
        dependencies: "/dependencies /optionalDependencies /peerDependencies /workspaces",
        test_code: "/devDependencies",
        yardstick: "/scripts /jest /mocha /ava /vitest /workspaces",
        lint_settings: "/scripts/lint /eslintConfig /prettier",
        lock_files: "package-lock.json yarn.lock pnpm-lock.yaml bun.lock",
    },
    Manifest {
        name: "pyproject.toml",
        dependencies: "/project/dependencies /tool/poetry/dependencies",
        test_code: "/dependency-groups /project/optional-dependencies /tool/poetry/group /tool/poetry/dev-dependencies",
        yardstick: "/tool/pytest /tool/tox",
        lint_settings: "/tool/ruff /tool/mypy /tool/black /tool/pylint",
        lock_files: "uv.lock poetry.lock pdm.lock",
    },
    Manifest {
        name: "Cargo.toml",
        dependencies: "/dependencies /workspace/dependencies /workspace/members",
        test_code: "/dev-dependencies /test",
        yardstick: "/test /package/autotests /lib/test /lib/doctest /lib/harness /workspace/members
            /workspace/default-members /workspace/exclude",
        lint_settings: "/lints /workspace/lints",
        lock_files: "Cargo.lock",
    },
];

impl Manifest {
    pub fn graft(&self, part: Part, host: &str, donor: &str) -> Option<String> {
        let is_json = self.name.ends_with(".json");
        let parse = |text: &str| -> Option<Value> {
            if is_json { serde_json::from_str(text).ok() } else { toml::from_str(text).ok() }
        };
        let (host, donor) = (parse(host)?, parse(donor)?);
        let mut grafted = host.clone();
        match part {
            Part::TestCode => copy(self.test_code, &donor, &mut grafted),
            Part::AddedDependencies => {
                for pointer in self.dependencies.split_whitespace() {
                    if only_adds(host.pointer(pointer), donor.pointer(pointer)) {
                        copy(pointer, &donor, &mut grafted);
                    }
                }
            }
            Part::LintSettings => copy(self.lint_settings, &donor, &mut grafted),
            Part::Yardstick => {
                copy(self.yardstick, &donor, &mut grafted);
                copy(self.lint_settings, &host, &mut grafted);
            }
        }
        (grafted != host)
            .then(|| if is_json { Some(format!("{grafted:#}\n")) } else { toml::to_string(&grafted).ok() })?
    }
}

/// Whether the list or table `new` has all that `old` has.
fn only_adds(old: Option<&Value>, new: Option<&Value>) -> bool {
    match (old, new) {
        (None, _) => true,
        (Some(Value::Array(old)), Some(Value::Array(new))) => old.iter().all(|entry| new.contains(entry)),
        (Some(Value::Object(old)), Some(new)) => old.iter().all(|(name, entry)| new.get(name) == Some(entry)),
        _ => false,
    }
}

fn copy(pointers: &str, from: &Value, to: &mut Value) {
    for pointer in pointers.split_whitespace() {
        let (parent, key) = pointer.rsplit_once('/').unwrap_or_default();
        match from.pointer(pointer) {
            Some(value) => drop(table_at(parent, to).map(|table| table.insert(key.into(), value.clone()))),
            None => drop(
                to.pointer_mut(parent).and_then(Value::as_object_mut).map(|table| table.shift_remove(key)),
            ),
        }
    }
}

fn table_at<'v>(pointer: &str, root: &'v mut Value) -> Option<&'v mut Map<String, Value>> {
    let mut keys = pointer.split('/').skip(1);
    keys.try_fold(root.as_object_mut()?, |table, key| {
        table.entry(key).or_insert(Map::new().into()).as_object_mut()
    })
}
