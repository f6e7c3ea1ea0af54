//! Proofs with the real test runners. cargo is the one that builds this; `TEST_RUNNERS` is a folder with the others.

use std::path::{Path, PathBuf};

use super::claim;
use crate::lab::Lab;

/// The same small project and ticket in one language.
struct Project {
    recipe: &'static str,
    /// What must exist, but plays no part.
    manifest: (&'static str, &'static str),
    source: &'static str,
    tests: &'static str,
    /// With `AMOUNT` for the result, in terms of `rain`.
    code: &'static str,
    /// With `CASES` for the tests.
    suite: &'static str,
    /// With `NAME`, `CALL` and `WANT`.
    case: &'static str,
    /// Runs the tests that match `NAME`.
    filter: &'static str,
}

impl Project {
    fn write(&self, lab: &Lab, folder: &str, amount: &str, cases: &[[&str; 3]]) {
        let case = |[name, call, want]: &[&str; 3]| {
            self.case.replace("NAME", name).replace("CALL", call).replace("WANT", want)
        };
        let suite = self.suite.replace("CASES", &cases.iter().map(case).collect::<String>());
        let code = self.code.replace("AMOUNT", amount);
        lab.write(&format!("{folder}/{}", self.source), &code);
        lab.write(
            &format!("{folder}/{}", self.tests),
            if self.tests == self.source { code + &suite } else { suite },
        );
    }

    fn lab(&self, install: fn(&Lab)) -> Lab {
        let lab = Lab::project();
        install(&lab);
        lab.write(self.manifest.0, self.manifest.1);
        lab.write(".gitignore", "target\nCargo.lock\n__pycache__\nnode_modules\n");
        self.write(&lab, ".", "5", &[["dry", "water(0)", "5"]]);
        lab.ok("git add .; git commit -qm Project");
        let lab = lab.initialized();
        lab.ok(&format!("git config ticket-flow.verify '{}'", self.recipe));
        lab
    }

    /// A new ticket, on which the agent leaves that code and those tests, and checks by `name`.
    fn ticket(&self, lab: &Lab, amount: &str, cases: &[[&str; 3]], name: &str) -> String {
        self.write(lab, "../work", amount, cases);
        lab.agent(&format!("cp -R $LAB/work/. .; {}", claim(&self.filter.replace("NAME", name))));
        lab.out("git tf new Rain --ac 'Less water after rain'")
    }

    fn is_understood(&self, install: fn(&Lab)) {
        let lab = self.lab(install);
        let (dry, wet) = (["dry", "water(0)", "5"], ["wet", "water(1)", "4"]);
        let verify =
            |id: String| lab.run(&format!("git tf pickup {id}; git tf implement {id}; git tf verify {id}"));
        verify(self.ticket(&lab, "4", &[wet], "wet")).says("trunk's versions fail with the new code");
        // Some runners fail when a filter matches nothing, and some pass.
        verify(self.ticket(&lab, "5 - rain", &[dry, wet], "missing"))
            .says("the check of AC1")
            .never_says("would land as done");
        let id = self.ticket(&lab, "5 - rain", &[dry, wet], "wet");
        lab.ok(&format!("git tf flow {id}")).says("and is done").says("before: failed;").says("(1 passed)");
        let id = lab.out(&format!("git tf new Typo --check '{}'", self.filter.replace("NAME", "missing")));
        lab.run(&format!(
            "cd $(git tf pickup {id}); echo >> {}; git commit -qam Edit; git tf verify",
            self.source
        ))
        .says("the check of AC1")
        .never_says("would land as done");
    }
}

const CARGO: Project = Project {
    recipe: "cargo test --lib",
    manifest: ("Cargo.toml", "[package]\nname = 'drip'\nedition = '2021'\n"),
    source: "src/lib.rs",
    tests: "src/lib.rs",
    code: "pub fn water(rain: i32) -> i32 { AMOUNT }\n",
    suite: "#[cfg(test)]\nmod tests {\n    use super::*;\nCASES}\n",
    case: "    #[test]\n    fn NAME() { assert_eq!(CALL, WANT); }\n",
    filter: "cargo test --lib NAME",
};

fn cargo(lab: &Lab) {
    for program in ["cargo", "rustc"] {
        lab.install(program, &Path::new(env!("CARGO")).with_file_name(program));
    }
}

#[test]
fn cargo_with_tests_beside_the_code() {
    CARGO.is_understood(cargo);
}

#[test]
fn a_new_rust_module_fails_to_build_before_and_old_tests_that_do_not_build_go_to_the_reviewer() {
    let lab = CARGO.lab(cargo);
    lab.write(
        "../work/src/rain.rs",
        "pub fn skips() -> bool { true }\n#[test]\nfn wet() { assert!(skips()); }\n",
    );
    lab.write("../work/src/lib.rs", lab.read("src/lib.rs").replace("water", "litres") + "pub mod rain;\n");
    lab.agent(&format!("cp -R $LAB/work/. .; {}", claim("cargo test --lib wet")));
    lab.ok("git tf new Rain --ac 'It skips'; git tf flow 1")
        .says("and is done")
        .says("before: failed to build");
    assert!(lab.read("../review.prompts").contains("trunk's tests no longer build"));
}

#[test]
fn a_new_member_of_a_cargo_workspace_fails_to_build_before() {
    for (members, more_members) in
        [(r#""crates/*""#, r#""crates/*""#), (r#""crates/pump""#, r#""crates/pump", "crates/rain""#)]
    {
        let lab = Lab::project();
        cargo(&lab);
        let workspace = |members| format!("[workspace]\nresolver = \"2\"\nmembers = [{members}]\n");
        let package =
            |name| format!("[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2021\"\n");
        lab.write(".gitignore", "target\nCargo.lock\n");
        lab.write("Cargo.toml", workspace(members));
        lab.write("crates/pump/Cargo.toml", package("pump"));
        lab.write("crates/pump/src/lib.rs", "#[test]\nfn pumps() {}\n");
        lab.write("../new/Cargo.toml", workspace(more_members));
        lab.write("../new/crates/rain/Cargo.toml", package("rain"));
        lab.write("../new/crates/rain/src/lib.rs", "pub fn water() -> u8 { 0 }\n");
        lab.write("../new/crates/rain/tests/wet.rs", "#[test]\nfn wet() { assert_eq!(rain::water(), 0); }\n");
        lab.ok("git add .; git commit -qm Workspace");
        let lab = lab.initialized();
        lab.ok("git config ticket-flow.verify 'cargo test --offline --tests'; git tf new Rain --ac 'No water after rain'");
        lab.agent(&format!("cp -R $LAB/new/. .; {}", claim("cargo test --offline -p rain --test wet")));
        lab.ok("git tf flow 1").says("before: failed to build");
        assert_eq!(lab.landings(1), 1);
    }
}

#[test]
fn a_shared_cargo_target_folder_gives_no_false_green() {
    let lab = CARGO.lab(cargo);
    let id = CARGO.ticket(&lab, "4", &[["dry", "water(0)", "5"]], "dry");
    lab.ok(&format!("export CARGO_TARGET_DIR=$LAB/shared; git tf pickup {id}; git tf implement {id}; touch src/lib.rs; cargo test --lib"));
    lab.exits(3, &format!("CARGO_TARGET_DIR=$LAB/shared git tf finish {id}")).says("the recipe failed");
}

fn others(lab: &Lab) {
    let folder = PathBuf::from(std::env::var_os("TEST_RUNNERS").expect("TEST_RUNNERS is set"));
    for program in [
        "bin/pytest",
        "bin/python",
        "bin/node",
        "node_modules/.bin/jest",
        "node_modules/.bin/vitest",
        "node_modules/.bin/mocha",
    ] {
        lab.install(program.rsplit('/').next().unwrap(), &folder.join(program));
    }
    // Its cache is shared, or each lab would build the standard library.
    lab.ok(&format!("git config --global --add ticket-flow.writable '{}/go-cache'", folder.display()));
    lab.script(
        "../bin/go",
        &format!("CGO_ENABLED=0 GOCACHE='{0}/go-cache' exec '{0}/bin/go' \"$@\"", folder.display()),
    );
}

const PYTEST: Project = Project {
    recipe: "pytest",
    manifest: ("pyproject.toml", ""),
    source: "drip.py",
    tests: "test_drip.py",
    code: "def water(rain):\n    return AMOUNT\n",
    suite: "from drip import water\nCASES",
    case: "def test_NAME():\n    assert CALL == WANT\n",
    filter: "pytest -q -k NAME",
};

const GO: Project = Project {
    recipe: "go test ./...",
    manifest: ("go.mod", "module drip\ngo 1.21\n"),
    source: "drip.go",
    tests: "drip_test.go",
    code: "package drip\nfunc water(rain int) int { return AMOUNT }\n",
    suite: "package drip\nimport \"testing\"\nCASES",
    case: "func Test_NAME(t *testing.T) { if CALL != WANT { t.Fail() } }\n",
    filter: "go test -run NAME ./...",
};

const JEST: Project = Project {
    recipe: "jest",
    manifest: ("package.json", "{}"),
    source: "drip.js",
    tests: "drip.test.js",
    code: "exports.water = rain => AMOUNT;\n",
    suite: "const {water} = require('./drip'), assert = require('assert');\nCASES",
    case: "it('NAME', () => assert.equal(CALL, WANT));\n",
    filter: "jest -t NAME",
};

macro_rules! runners {
    ($($name:ident: $project:expr;)*) => {$(
        #[test]
        #[ignore = "needs TEST_RUNNERS"]
        fn $name() {
            $project.is_understood(others);
        }
    )*};
}

runners! {
    pytest: PYTEST;
    unittest: Project {
        recipe: "python -m unittest",
        suite: "import unittest\nfrom drip import water\nclass T(unittest.TestCase):\nCASES",
        case: "    def test_NAME(self):\n        assert CALL == WANT\n",
        filter: "python -m unittest -k NAME",
        ..PYTEST
    };
    go: GO;
    jest: JEST;
    mocha: Project { recipe: "mocha drip.test.js", filter: "mocha drip.test.js -g NAME", ..JEST };
    vitest: Project { recipe: "vitest run --globals", filter: "vitest run --globals -t NAME", ..JEST };
    node: Project {
        recipe: "node --test",
        suite: "const {water} = require('./drip'), assert = require('assert'), {it} = require('node:test');\nCASES",
        filter: "node --test --test-name-pattern=NAME",
        ..JEST
    };
}

#[test]
fn a_check_that_skips_most_of_its_tests_proves_nothing_and_the_counts_are_shown() {
    let lab = CARGO.lab(cargo);
    let id = CARGO.ticket(&lab, "5 - rain", &[["dry", "water(0)", "5"], ["wet", "water(1)", "4"]], "wet");
    let skipped = "#[test]\n#[ignore]\nfn wet_soil() {}\n#[test]\n#[ignore]\nfn wet_leaves() {}\n";
    lab.write("../work/src/lib.rs", lab.read("../work/src/lib.rs") + skipped);
    lab.run(&format!("git tf flow {id}"))
        .says("not proven: it skipped most of its tests (1 passed, 2 skipped)")
        .never_says("and is done");
    assert!(lab.read("../review.prompts").contains("After, it passed (1 passed, 2 skipped)."));
}

/// The person's `check` exits with 0, and no test passes.
fn proves_nothing(project: &Project, test_file: (&str, &str), check: &str) {
    let lab = project.lab(others);
    lab.write(test_file.0, test_file.1);
    lab.ok(&format!("git add .; git commit -qm Frost; git tf new Frost --check '{check}'"));
    lab.run(&format!(
        "cd $(git tf pickup 1); echo >> {}; git commit -qam Edit; git tf verify",
        project.source
    ))
    .says("(1 skipped)")
    .says("it ran no tests")
    .never_says("git-tf-reports");
}

#[test]
#[ignore = "needs TEST_RUNNERS"]
fn a_skip_that_the_runner_does_not_print_is_seen() {
    let go = "package drip\nimport \"testing\"\nfunc TestFrost(t *testing.T) { t.Skip() }\n";
    proves_nothing(&GO, ("frost_test.go", go), "go test -run Frost");
    let python = "import pytest\ndef test_frost(): pytest.skip()\n";
    proves_nothing(&PYTEST, ("test_frost.py", python), "pytest -qq -o console_output_style=classic -k frost");
    let node = "require('node:test').skip('frost');\n";
    proves_nothing(&PYTEST, ("frost.test.js", node), "node --test --test-reporter=dot");
}

#[test]
#[ignore = "needs TEST_RUNNERS"]
fn go_runs_its_tests_each_time_and_keeps_the_users_saved_flags() {
    let lab = GO.lab(others);
    lab.write(
        "tagged_test.go",
        "//go:build garden\n\npackage drip\nimport \"testing\"\nfunc TestTagged(t *testing.T) {}\n",
    );
    lab.ok("go env -w GOFLAGS=-tags=garden; git add .; git commit -qm Tagged");
    let check = "go test -run Tagged . && ! go test -run Tagged . | grep cached";
    lab.ok(&format!("git tf new Fresh --check '{check}'"));
    lab.ok("git config ticket-flow.verify 'go test -v ./...'");
    lab.ok("cd $(git tf pickup 1); echo >> drip.go; git commit -qam Edit; git tf verify").says("(2 passed)");
}

#[test]
#[ignore = "needs TEST_RUNNERS"]
fn a_new_test_file_cannot_hide_the_old_ones() {
    let mocha = Project { recipe: "mocha *.test.js", ..JEST };
    let lab = mocha.lab(others);
    lab.agent(&format!(
        r#"sed -i s/5/4/ drip.js; sed "s/it(/it.only(/; s/5/4/" drip.test.js > wet.test.js; {}"#,
        claim("mocha wet.test.js")
    ));
    lab.exits(3, "git tf new Rain --ac Less; git tf pickup 1; git tf implement 1; git tf finish 1")
        .says("added wet.test.js, and trunk's versions fail");
}
