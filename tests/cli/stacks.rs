//! The recipe and the setup that `init` finds for each stack.

use crate::init::with_files;

type Files<'a> = &'a [(&'a str, &'a str)];

/// The recipe and the setup, each empty if none is found.
fn found(files: Files, flags: &str) -> (String, String) {
    let chosen = with_files(files).json(&format!("git tf init --dry-run --json {flags}"));
    let value = |key: &str| chosen[key]["value"].as_str().unwrap_or_default().to_owned();
    (value("verify"), value("setup"))
}

#[track_caller]
fn assert_finds(files: Files, recipe: &str, setup: &str) {
    assert_eq!(found(files, ""), (recipe.into(), setup.into()));
}

const PIP: &str = "python3 -m venv .venv && .venv/bin/python -m pip install -q";
const PYTEST: &str = ".venv/bin/python -m pytest";
const TEST_FILE: (&str, &str) = ("tests/test_rain.py", "");
const PYPROJECT: (&str, &str) = (
    "pyproject.toml",
    "[project]\nname = 'drip'\n[project.optional-dependencies]\ntests = ['pytest']\ndocs = ['sphinx']\ndev = ['ruff']\n",
);
const PACKAGE: (&str, &str) =
    ("package.json", r#"{"scripts": {"test": "tape"}, "devDependencies": {"tape": "5"}}"#);

#[test]
fn javascript_is_installed_from_its_lockfile_and_none_is_written() {
    assert_finds(&[PACKAGE], "npm test", "npm install --no-package-lock --no-audit --no-fund");
    assert_finds(
        &[PACKAGE, ("package-lock.json", "")],
        "npm test",
        "npm ci --no-audit --no-fund --prefer-offline",
    );
    assert_finds(&[PACKAGE, ("yarn.lock", ""), (".yarnrc.yml", "")], "yarn test", "yarn install --immutable");
    assert_finds(&[PACKAGE, ("bun.lock", "")], "bun run test", "bun install --frozen-lockfile");
    assert_finds(&[("package.json", "{}"), ("bunfig.toml", ""), ("a.test.ts", "")], "bun test", "");
    let no_dependency_yet = ("package.json", r#"{"scripts": {"test": "node --test"}}"#);
    assert_finds(&[no_dependency_yet, ("yarn.lock", "")], "yarn test", "yarn install --frozen-lockfile");
    let watcher = r#"{"scripts": {"test": "jest --watch", "test:ci": "jest"}}"#;
    assert_finds(&[("package.json", watcher)], "npm run test:ci", "");
    let tasks =
        "{\n// Ours\n\"imports\": {\"a\": \"https://a.invalid\"}, \"tasks\": {\"test\": \"deno test\",},\n}";
    assert_finds(&[("deno.jsonc", tasks), ("deno.lock", "")], "deno task test", "deno install --frozen");
    assert_finds(&[("deno.json", r#"{"test": {"include": ["src"]}}"#)], "deno test --allow-all", "");
}

#[test]
fn python_gets_its_test_dependencies_wherever_they_are_declared() {
    assert_finds(&[PYPROJECT], PYTEST, &format!("{PIP} -e '.[tests]'"));
    assert_finds(
        &[PYPROJECT, ("uv.lock", "")],
        "uv run --frozen python -m pytest",
        "uv sync --locked --extra tests",
    );
    assert_finds(
        &[("pyproject.toml", "[dependency-groups]\ndev = ['pytest']")],
        PYTEST,
        &format!("{PIP} 'pip>=25.1' && .venv/bin/python -m pip install -q --group dev"),
    );
    let config = ("setup.cfg", "[options.extras_require]\r\ntesting =\r\n  pytest\r\ndocs = sphinx\r\n");
    assert_finds(&[("setup.py", ""), config], PYTEST, &format!("{PIP} -e '.[testing]'"));
    let script = ("setup.py", "setup(extras_require={'test': TESTS})");
    assert_finds(&[script, TEST_FILE], PYTEST, &format!("{PIP} -e '.[test]' pytest"));
    let tox = (
        "tox.ini",
        "[testenv]\ndeps =\n  pytest>=8 # runner\n  old: six\n  -r{toxinidir}/requirements/x.txt\n",
    );
    assert_finds(
        &[tox, ("requirements/x.txt", ""), ("requirements/docs.txt", ""), ("requirements.txt", "")],
        PYTEST,
        &format!("{PIP} -r requirements.txt -r requirements/x.txt 'pytest>=8'"),
    );
    assert_finds(
        &[("manage.py", ""), ("requirements.txt", "django"), TEST_FILE],
        ".venv/bin/python manage.py test --noinput",
        &format!("{PIP} -r requirements.txt"),
    );
    let (recipe, setup) =
        found(&[("pyproject.toml", "[tool.poetry.group.test.dependencies]\npytest = '*'")], "");
    assert_eq!(recipe, PYTEST);
    assert!(setup.ends_with("IN_PROJECT=true poetry install --no-interaction --with test"), "{setup}");
}

#[test]
fn a_virtualenv_is_built_only_for_a_recipe_that_uses_it() {
    let setup = format!("{PIP} -e '.[dev,tests]'");
    assert_finds(&[PYPROJECT, ("Makefile", "test:\n")], ". .venv/bin/activate && make test", &setup);
    assert_eq!(found(&[PYPROJECT], "--verify .venv/bin/pytest").1, setup);
    assert_eq!(found(&[PYPROJECT], "--verify pytest").1, "");
    assert_finds(&[TEST_FILE], "python3 -m pytest", "");
}

#[test]
fn java_ruby_php_dotnet_and_elixir_are_known() {
    assert_finds(&[("pom.xml", "")], "mvn --batch-mode test -DfailIfNoTests=true", "");
    assert_finds(
        &[("pom.xml", "<module>"), ("mvnw", ""), ("build.gradle", "")],
        "sh mvnw --batch-mode test",
        "",
    );
    assert_finds(&[("build.gradle.kts", "")], "gradle --no-daemon test", "");
    let locked = [("Gemfile", ""), ("Gemfile.lock", ""), (".rspec", "")];
    assert_finds(&locked, "bundle exec rspec", "BUNDLE_FROZEN=true bundle install");
    assert_finds(
        &[("Gemfile", ""), ("Rakefile", ""), ("test/test_a.rb", "")],
        "bundle exec rake test",
        "bundle install",
    );
    for (versions, flag) in [("^9.6 || ^10", " --fail-on-empty-test-suite"), ("^8.5|^9", "")] {
        let composer = format!(r#"{{"require-dev": {{"phpunit/phpunit": "{versions}"}}}}"#);
        assert_finds(
            &[("composer.json", &composer), ("phpunit.xml.dist", "")],
            &format!("vendor/bin/phpunit{flag}"),
            "composer install --no-interaction --no-progress",
        );
    }
    assert_finds(
        &[("My App.sln", ""), ("My App.Samples.sln", "")],
        "dotnet test 'My App.sln' -- RunConfiguration.TreatNoTestsAsError=true",
        "",
    );
    assert_finds(&[("mix.exs", "")], "mix test", "mix deps.get");
}

#[test]
fn cmake_turns_the_tests_on_and_fails_without_any() {
    let lists = "option(DRIP_BUILD_TESTS \"\" OFF)\noption(DRIP_CUDA_TEST \"\" OFF)\ninclude(CTest)\n";
    let (recipe, _) = found(&[("CMakeLists.txt", lists), ("tools/test_format.py", "")], "");
    assert!(recipe.starts_with("cmake -S . -B build -DDRIP_BUILD_TESTS=ON && "), "{recipe}");
    assert!(recipe.ends_with("--no-tests=error"), "{recipe}");
    assert_finds(&[("CMakeLists.txt", "project(drip)")], "", "");
}

#[test]
fn every_stack_is_tested_but_not_the_helpers_of_one() {
    let (recipe, _) = found(&[PACKAGE, ("Gemfile", ""), (".rspec", "")], "");
    assert_eq!(recipe, "npm test && bundle exec rspec");
    let helpers = [("go.mod", ""), ("Gemfile", ""), ("tools/test_a.py", ""), ("requirements.txt", "")];
    assert_finds(&helpers, "go test ./...", "");
}

#[test]
fn a_given_setup_replaces_the_one_that_is_set() {
    let lab = with_files(&[PACKAGE]);
    lab.ok("git tf init").says("git tf verify --trunk");
    lab.ok("git tf init --setup 'make deps'").says("make deps  (as given)");
    assert_eq!(lab.out("git config ticket-flow.setup"), "make deps");
}
