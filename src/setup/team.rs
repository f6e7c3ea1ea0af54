//! Adopting the settings that a team keeps on trunk, and writing them for the team.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use crate::repo::{Config, Key, Repo, TeamSettings};
use crate::store::Store;

/// A key among the store's metadata: the team's values as they were last seen.
const LAST_SEEN: &str = "team_settings";

/// One of the team's settings, and whether this clone takes it.
#[derive(Serialize)]
pub struct Shared {
    #[serde(skip)]
    pub key: Key,
    pub name: String,
    /// None if the team has dropped it.
    pub values: Vec<String>,
    /// False if the user has set a value of their own.
    pub is_adopted: bool,
}

/// A setting follows the team's for as long as the user has not changed it.
pub fn plan(team: &TeamSettings, config: &Config, store: Option<&Store>) -> Result<Vec<Shared>> {
    let last_seen = store.map(|store| store.meta(LAST_SEEN)).transpose()?.flatten();
    let last_seen: BTreeMap<String, Vec<String>> =
        last_seen.map_or(Ok(BTreeMap::new()), |json| serde_json::from_str(&json))?;
    let own = TeamSettings { values: TeamSettings::values_in(config), ignored: Vec::new() };
    let mut shared = Vec::new();
    for key in TeamSettings::KEYS {
        let (name, values, own) = (key.to_string(), team.get(key), own.get(key));
        let follows = own == last_seen.get(&name).map_or(&[][..], Vec::as_slice);
        if !values.is_empty() || follows && !own.is_empty() {
            shared.push(Shared { key, name, values: values.to_vec(), is_adopted: follows || own == values });
        }
    }
    Ok(shared)
}

pub fn adopt(repo: &Repo, store: &Store, shared: &[Shared]) -> Result<()> {
    for setting in shared.iter().filter(|setting| setting.is_adopted) {
        store.vouch_for_setting(&setting.name)?;
        replace(repo, &["--local"], &setting.name, &setting.values)?;
    }
    let seen: BTreeMap<_, _> = shared.iter().map(|setting| (&setting.name, &setting.values)).collect();
    store.set_meta(LAST_SEEN, &serde_json::to_string(&seen)?)
}

/// Writes this clone's values to the team's file in `checkout`. What else the file holds stays.
pub fn share(repo: &Repo, store: &Store, checkout: &Path) -> Result<()> {
    store.vouch_for_file(TeamSettings::FILE)?;
    let file = checkout.join(TeamSettings::FILE);
    let own = TeamSettings { values: TeamSettings::values_in(&Config::read(repo)?), ignored: Vec::new() };
    for key in TeamSettings::KEYS {
        replace(repo, &["--file", &file.to_string_lossy()], &key.to_string(), own.get(key))?;
    }
    Ok(())
}

fn replace(repo: &Repo, place: &[&str], name: &str, values: &[String]) -> Result<()> {
    let config = || repo.git(["config"]).args(place);
    let Some((first, more)) = values.split_first() else {
        // It fails if there is none.
        return config().args(["--unset-all", name]).output().map(drop);
    };
    config().args(["--replace-all", "--", name, first]).run()?;
    more.iter().try_for_each(|value| config().args(["--add", "--", name, value]).run())
}
