//! The files that say which dependencies a project has.

use std::path::Path;

const NAMES: &str = "package.json npm-shrinkwrap.json pnpm-workspace.yaml .npmrc .yarnrc .yarnrc.yml bunfig.toml deno.json
    deno.jsonc bower.json pyproject.toml setup.py setup.cfg Pipfile tox.ini noxfile.py environment.yml uv.toml
    Cargo.toml go.mod go.work Gemfile composer.json mix.exs rebar.config Podfile Package.swift Package.resolved
    pom.xml build.gradle build.gradle.kts settings.gradle settings.gradle.kts libs.versions.toml pubspec.yaml
    .python-version .nvmrc .node-version .ruby-version .tool-versions .gitmodules";
const EXTENSIONS: [&str; 4] = ["gemspec", "csproj", "fsproj", "cabal"];

/// A manifest or a lockfile, in any folder.
pub fn is_manifest(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let extension = path.extension().unwrap_or_default();
    let is_requirements = (extension == "txt" || extension == "in")
        && path.iter().any(|part| {
            ["requirements", "constraints"].iter().any(|word| part.to_string_lossy().contains(word))
        });
    is_requirements
        || is_lock_file(path)
        || NAMES.split_whitespace().any(|known| known == name)
        || EXTENSIONS.iter().any(|known| extension == *known)
}

pub fn is_lock_file(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let endings = [
        ".lock",
        ".lockb",
        ".lockfile",
        "-lock.json",
        "-lock.yaml",
        ".lock.json",
        "go.sum",
        "npm-shrinkwrap.json",
    ];
    endings.iter().any(|ending| name.ends_with(ending))
}
