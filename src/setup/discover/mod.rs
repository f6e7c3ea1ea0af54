//! `discover`: the project's conventions, as far as its tracked files show them.

mod layout;
mod rules;
mod stack;

use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::stacks::{self, Survey};
use crate::error::Failure;
use crate::repo::{Checkout, Config, Key, Repo};
use crate::text;

pub const FILE: &str = ".claude/rules/project-conventions.md";
/// Every session of an agent reads the file, so each of its six sections is kept short.
const MOST_ITEMS: usize = 36;
const LONGEST_ITEM: usize = 300;
const LARGEST_SOURCE: u64 = 1 << 20;
/// What is in these follows other projects' conventions.
const FOREIGN_FOLDERS: [&str; 6] =
    ["node_modules", "vendor", "third_party", "fixtures", "testdata", "examples"];

/// The project's own files, by their paths from its top.
struct Files<'a> {
    top: &'a Path,
    paths: Vec<String>,
}

impl Files<'_> {
    fn has(&self, path: &str) -> bool {
        self.paths.iter().any(|known| known == path)
    }

    /// Empty unless it is a file of the project's. A link may lead anywhere, and the result gets committed.
    fn text(&self, path: &str) -> String {
        let mut bytes = Vec::new();
        let real = self
            .top
            .join(path)
            .canonicalize()
            .ok()
            .filter(|real| real.starts_with(self.top) && self.has(path));
        if let Some(file) = real.and_then(|real| std::fs::File::open(real).ok()) {
            let _ = file.take(LARGEST_SOURCE).read_to_end(&mut bytes);
        }
        text::from_file(&bytes).replace("\r\n", "\n")
    }
}

pub struct Conventions {
    path: PathBuf,
    pub markdown: String,
}

impl Conventions {
    pub fn discover() -> Result<Self> {
        let repo = Repo::discover()?;
        let top = repo.here.as_deref().context(Failure::error("this is a bare repository").with(
            crate::error::Hint::git("run it in one of its worktrees; to list them", ["worktree", "list"]),
        ))?;
        let checkout = Checkout::new(top);
        let listed = checkout
            .git(["ls-files", "-z", "--cached", "--others", "--exclude-standard", "--deduplicate"])
            .paths()?;
        let mut paths: Vec<_> = listed.iter().filter_map(|path| path.to_str()).map(str::to_owned).collect();
        paths.retain(|path| path != FILE && !path.split('/').any(|part| FOREIGN_FOLDERS.contains(&part)));
        paths.sort();
        let files = Files { top, paths };
        let recipe = match (Config::read(&repo)?.get(Key::Verify), checkout.head()?) {
            (None, Some(head)) => {
                stacks::find(&Survey::of(&repo, head, Some(top))?, None)?.recipe.map(|found| found.command)
            }
            (recipe, _) => recipe,
        };
        let recipe = recipe.map(|command| format!("Before finishing, this must pass: `{command}`"));
        let sections = [
            ("Stack", stack::stack(&files)),
            ("Commands", recipe.into_iter().chain(stack::commands(&files)?).collect()),
            ("Layout", layout::folders(&files)),
            ("File names", layout::naming(&files)),
            ("Tests", layout::tests(&files)),
            ("Do not", rules::prohibitions(&files)?),
        ];
        let mut markdown =
            "# Project conventions\n\nWritten by `git tf discover` from what the repository shows. Edit it freely.\n".to_owned();
        for (heading, items) in sections.into_iter().filter(|(_, items)| !items.is_empty()) {
            markdown += &format!("\n## {heading}\n\n");
            for item in items.iter().take(MOST_ITEMS) {
                markdown +=
                    &format!("- {}\n", text::printable(&text::shorten(&text::one_line(item), LONGEST_ITEM)));
            }
            if items.len() > MOST_ITEMS {
                markdown += &format!("- and {} more\n", items.len() - MOST_ITEMS);
            }
        }
        Ok(Self { path: top.join(FILE), markdown })
    }

    pub fn write(&self, force: bool) -> Result<()> {
        if !force && self.path.symlink_metadata().is_ok() {
            bail!(
                Failure::limit(format!("{FILE} exists, and may hold your edits"))
                    .hint("to see what it would say now", ["discover", "--stdout"])
                    .hint("to replace it", ["discover", "--force"])
            );
        }
        let write = || {
            self.path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
            std::fs::write(&self.path, &self.markdown)
        };
        write().with_context(|| format!("cannot write {FILE}"))
    }
}
