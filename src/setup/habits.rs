//! What a project's history and layout say about how tickets should land, and where specs should go.

use anyhow::Result;

use super::stacks::Found;
use crate::repo::{Land, Oid, Repo};
use crate::ticket::spec;

const FEWEST_COMMITS: usize = 20;
const COMMITS_READ: usize = 100;
/// Any of these shows that all the Markdown under `docs/` is published.
const SIGNS_OF_A_SITE: &str = "mkdocs.yml mkdocs.yaml zensical.toml docs/conf.py docs/_config.yml docs/CNAME docs/index.html
    docs/book.toml docs/docs.json docs/.vitepress/config.ts docs/.vitepress/config.mts docs/.vitepress/config.js
    docs/.vitepress/config.mjs docs/.vuepress/config.js docusaurus.config.js docusaurus.config.ts
    website/docusaurus.config.js website/docusaurus.config.ts";

/// A squash, for a trunk whose history is one line.
pub fn land(repo: &Repo, trunk: &Oid) -> Result<Option<Found>> {
    let commits = repo.headlines(trunk, &[], COMMITS_READ)?;
    let is_linear = commits.len() >= FEWEST_COMMITS && commits.iter().all(|commit| !commit.is_merge);
    let because = format!("the last {} commits have no merge", commits.len());
    Ok(is_linear.then(|| Found { command: Land::Squash.to_string(), because }))
}

/// A folder outside `docs/`, if a site is made of that and has no specs yet.
pub fn spec_dir(repo: &Repo, trunk: &Oid) -> Result<Option<Found>> {
    for sign in SIGNS_OF_A_SITE.split_whitespace() {
        if repo.has_file(trunk, sign.as_ref())? && repo.names_in(trunk, spec::FOLDER)?.is_empty() {
            return Ok(Some(Found { command: "specs".into(), because: format!("{sign} publishes docs/") }));
        }
    }
    Ok(None)
}
