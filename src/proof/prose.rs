//! Which files are documentation that no program reads.

use std::path::Path;

use anyhow::Result;

use crate::exec::is_manifest;
use crate::repo::{Oid, Repo};

const FORMATS: [&str; 5] = ["md", "markdown", "rst", "adoc", "asciidoc"];
/// These are prose as plain text too, and in any folder.
const NAMES: [&str; 10] = [
    "readme",
    "changelog",
    "changes",
    "history",
    "news",
    "contributing",
    "authors",
    "license",
    "notice",
    "copying",
];
const AGENT_FILES: [&str; 5] = ["agents", "agent", "claude", "gemini", "skill"];
/// A file or folder with one of these in its name steers an agent or lists what to install.
const STEERING_WORDS: [&str; 4] = ["prompt", "instructions", "requirements", "constraints"];
/// What lies in these is run, shipped or obeyed.
const PRODUCT_FOLDERS: [&str; 10] =
    ["src", "lib", "app", "pkg", "internal", "templates", "skills", "agents", "commands", "rules"];

/// Whether `path` is prose in `commit`.
pub fn is_prose(repo: &Repo, commit: &Oid, path: &Path) -> Result<bool> {
    Ok(has_prose_name(path) && !is_embedded(repo, commit, path)?)
}

fn has_prose_name(path: &Path) -> bool {
    let whole = path.to_string_lossy().to_lowercase();
    let mut folders: Vec<_> = whole.split('/').collect();
    let name = folders.pop().unwrap_or_default();
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    let is_in_docs = matches!(folders.first(), Some(&"docs" | &"doc"));
    let has_known_name = NAMES.contains(&stem);
    let is_prose_format =
        FORMATS.contains(&extension) || (has_known_name && (extension.is_empty() || extension == "txt"));
    let is_for_agents = AGENT_FILES.contains(&stem.split('.').next().unwrap_or_default())
        || STEERING_WORDS.iter().any(|word| whole.contains(word));
    // Tools keep their rules in hidden folders; only GitHub's also holds documents.
    let is_hidden = folders.iter().any(|folder| folder.starts_with('.')) && folders != [".github"];
    let is_in_product = !is_in_docs && folders.iter().any(|folder| PRODUCT_FOLDERS.contains(folder));
    is_prose_format && !is_for_agents && !is_hidden && (has_known_name || !is_in_product)
}

/// Whether source code has the file's name at the end of a string, or embeds its folder.
fn is_embedded(repo: &Repo, commit: &Oid, path: &Path) -> Result<bool> {
    let name = regex::escape(&path.file_name().unwrap_or_default().to_string_lossy());
    let mut pattern = format!(r#"["'`/]{name}["'`]|go:embed.*{name}"#);
    if let Some(folder) = path.parent().and_then(Path::file_name) {
        let folder = regex::escape(&folder.to_string_lossy());
        pattern += &format!(r#"|(go:embed|include_dir!|#\[folder).*{folder}"#);
    }
    let search = repo.git(["grep", "-I", "--null", "-E", "-e", &pattern, commit.as_str()]);
    for found in search.optional()?.unwrap_or_default().lines() {
        let Some((place, line)) = found.split_once('\0') else { continue };
        let file = Path::new(place.split_once(':').map_or(place, |(_, file)| file));
        if is_code(file) && !is_comment(line) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Manifests, a documentation site's settings and CI name the README and the changelog without running them.
fn is_code(file: &Path) -> bool {
    const NOT_CODE: [&str; 8] = ["json", "yml", "yaml", "toml", "ini", "cfg", "html", "txt"];
    let extension = file.extension().unwrap_or_default();
    let is_elsewhere = file.starts_with("docs") || file.starts_with("doc") || file.starts_with(".github");
    !is_elsewhere && !is_manifest(file) && !FORMATS.iter().chain(&NOT_CODE).any(|other| extension == *other)
}

fn is_comment(line: &str) -> bool {
    ["// ", "/// ", "//! ", "# ", "* "].iter().any(|mark| line.trim_start().starts_with(mark))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prose_is_a_short_list() {
        for name in
            "README.md Readme.MD CHANGELOG LICENSE.txt docs/usage.rst docs/commands/run.md guide.adoc \
            src/README.md .github/CONTRIBUTING.md"
                .split_whitespace()
        {
            assert!(has_prose_name(Path::new(name)), "{name}");
        }
        for name in "notes.txt requirements.txt docs/requirements.md CMakeLists.txt AGENTS.md sub/CLAUDE.md \
            CLAUDE.local.md .claude/commands/ship.md .cursor/rules/a.md .github/copilot-instructions.md \
            skills/x/SKILL.md prompts/review.md system_prompt.md src/help.md docs/page.mdx docs/conf.py readme.py"
            .split_whitespace()
        {
            assert!(!has_prose_name(Path::new(name)), "{name}");
        }
    }
}
