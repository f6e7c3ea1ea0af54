//! What the manifests say: languages, libraries, and the commands to build, test and lint.

use anyhow::Result;
use regex::Regex;
use serde_json::Value;

use super::Files;

const MOST_LIBRARIES: usize = 12;
/// A manifest further down than this belongs to a part, of which a large project has hundreds.
const DEEPEST_MANIFEST: usize = 2;

/// A manifest's name, what it shows, and the commands that come with that.
const MANIFESTS: [(&str, &str, &[&str]); 15] = [
    (
        "Cargo.toml",
        "Rust",
        &["Build: `cargo build`", "Test: `cargo test`", "Lint: `cargo clippy`", "Format: `cargo fmt`"],
    ),
    ("package.json", "Node.js", &[]),
    ("tsconfig.json", "TypeScript", &[]),
    ("pyproject.toml", "Python", &[]),
    ("setup.py", "Python", &[]),
    ("requirements.txt", "Python", &[]),
    ("go.mod", "Go", &["Build: `go build ./...`", "Test: `go test ./...`", "Lint: `go vet ./...`"]),
    ("Package.swift", "Swift", &["Build: `swift build`", "Test: `swift test`"]),
    ("pom.xml", "Java, with Maven", &["Build and test: `mvn verify`"]),
    ("build.gradle", "the JVM, with Gradle", &["Build and test: `gradle build`"]),
    ("build.gradle.kts", "the JVM, with Gradle", &["Build and test: `gradle build`"]),
    ("Gemfile", "Ruby", &[]),
    ("composer.json", "PHP", &[]),
    ("mix.exs", "Elixir", &["Test: `mix test`"]),
    ("CMakeLists.txt", "C or C++, with CMake", &["Build: `cmake -B build && cmake --build build`"]),
];
/// A tool of Python's, which its config names, and how it is run.
const PYTHON_TOOLS: [(&str, &str); 5] = [
    ("pytest", "Test: `pytest`"),
    ("ruff", "Lint: `ruff check`"),
    ("flake8", "Lint: `flake8`"),
    ("mypy", "Check types: `mypy .`"),
    ("black", "Format: `black .`"),
];
const STYLE_FILES: [&str; 11] = [
    ".editorconfig",
    "rustfmt.toml",
    ".rustfmt.toml",
    "clippy.toml",
    ".eslintrc",
    "eslint.config.",
    ".prettierrc",
    "biome.json",
    "ruff.toml",
    ".golangci.",
    ".clang-format",
];

pub fn stack(files: &Files) -> Vec<String> {
    let mut paths: Vec<_> =
        files.paths.iter().filter(|path| path.matches('/').count() <= DEEPEST_MANIFEST).collect();
    paths.sort_by_key(|path| path.matches('/').count());
    let describe = |path: &String| {
        let (name, language, _) =
            MANIFESTS.iter().find(|(name, ..)| path.rsplit('/').next() == Some(name))?;
        let libraries = libraries(name, &files.text(path));
        let more = if libraries.len() > MOST_LIBRARIES { " and more" } else { "" };
        let uses = libraries.into_iter().take(MOST_LIBRARIES).collect::<Vec<_>>().join(", ");
        let uses = if uses.is_empty() { uses } else { format!(": {uses}{more}") };
        Some(format!("{} (`{path}`){uses}", crate::text::capitalized(language)))
    };
    let styles = files.paths.iter().filter(|path| STYLE_FILES.iter().any(|start| path.starts_with(start)));
    let styles = styles.map(|path| format!("`{path}`")).collect::<Vec<_>>().join(", ");
    paths
        .into_iter()
        .filter_map(describe)
        .chain((!styles.is_empty()).then(|| format!("Style is set in {styles}")))
        .collect()
}

fn libraries(manifest: &str, source: &str) -> Vec<String> {
    let tree: Value = match manifest.rsplit('.').next() {
        Some("json") => serde_json::from_str(source).unwrap_or_default(),
        Some("toml") => toml::from_str(source).unwrap_or_default(),
        _ => Value::Null,
    };
    let tables = [
        "/dependencies",
        "/devDependencies",
        "/workspace/dependencies",
        "/tool/poetry/dependencies",
        "/require",
    ];
    let keys =
        tables.iter().filter_map(|table| tree.pointer(table)?.as_object()).flat_map(|table| table.keys());
    let listed: Vec<_> = match manifest {
        "requirements.txt" => source.lines().collect(),
        "go.mod" => {
            source.lines().filter(|line| line.contains(" v") && !line.contains("// indirect")).collect()
        }
        _ => tree["project"]["dependencies"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
            .collect(),
    };
    let name = |line: &str| {
        let line = line.trim().trim_start_matches("require ");
        let name = line.split(|c: char| !c.is_alphanumeric() && !"-_./".contains(c)).next()?;
        name.starts_with(char::is_alphanumeric).then(|| name.to_owned())
    };
    keys.cloned().chain(listed.into_iter().filter_map(name)).collect()
}

pub fn commands(files: &Files) -> Result<Vec<String>> {
    let by_manifest =
        MANIFESTS.iter().filter(|(name, ..)| files.has(name)).flat_map(|(.., commands)| *commands);
    let mut commands: Vec<_> = by_manifest.map(|&command| command.to_owned()).collect();

    let configs =
        ["pyproject.toml", "setup.cfg", "tox.ini", "requirements.txt", "requirements-dev.txt", "pytest.ini"];
    let python: String = configs.iter().map(|name| files.text(name)).collect();
    commands.extend(
        PYTHON_TOOLS.iter().filter(|(tool, _)| python.contains(tool)).map(|(_, command)| (*command).into()),
    );

    let is_usual = Regex::new(r"^(build|test|tests|check|ci|lint|fmt|format|typecheck|dev|start)($|[-:_])")?;
    let package: Value = serde_json::from_str(&files.text("package.json")).unwrap_or_default();
    let managers =
        [("pnpm-lock.yaml", "pnpm"), ("yarn.lock", "yarn"), ("bun.lock", "bun"), ("bun.lockb", "bun")];
    let manager = managers.iter().find(|(lock, _)| files.has(lock)).map_or("npm", |(_, manager)| manager);
    for (name, script) in
        package["scripts"].as_object().into_iter().flatten().filter(|(name, _)| is_usual.is_match(name))
    {
        commands.push(format!("`{manager} run {name}` runs `{}`", script.as_str().unwrap_or_default()));
    }

    let target = Regex::new(r"(?m)^([\w-]+)[^:=\n]*:($|[^=])")?;
    for (file, program) in
        [("Makefile", "make"), ("GNUmakefile", "make"), ("justfile", "just"), ("Justfile", "just")]
    {
        let source = files.text(file);
        let targets = target.captures_iter(&source).map(|rule| rule[1].to_owned());
        commands
            .extend(targets.filter(|name| is_usual.is_match(name)).map(|name| format!("`{program} {name}`")));
    }
    commands.dedup();
    Ok(commands)
}
