//! The settings that Claude Code is started with.
//!
//! A read-only role runs with `--restricted`, so that the branch under review cannot configure its
//! reviewer. That flag drops the user's own settings too. This puts back those that log in, choose a
//! provider or forbid something, and none that allows something.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Map, Value, json};

use crate::error::{Failure, Hint};
use crate::process::Site;
use crate::repo::{Checkout, Key, Repo};
use crate::text;

/// In the order of rising precedence.
const PROJECT_FILES: [&str; 2] = [".claude/settings.json", ".claude/settings.local.json"];
/// Settings that are passed on as they are.
const PLAIN_KEYS: [&str; 12] = [
    "env",
    "forceLoginMethod",
    "forceLoginOrgUUID",
    "model",
    "modelOverrides",
    "availableModels",
    "effortLevel",
    "alwaysThinkingEnabled",
    "language",
    "claudeMdExcludes",
    "skipWebFetchPreflight",
    "cleanupPeriodDays",
];
/// Settings whose value is a shell command that gets credentials.
const COMMAND_KEYS: [&str; 6] = [
    "apiKeyHelper",
    "proxyAuthHelper",
    "awsAuthRefresh",
    "awsCredentialExport",
    "gcpAuthRefresh",
    "otelHeadersHelper",
];

#[derive(Clone, Copy, PartialEq)]
enum Scope {
    User,
    Project,
}

/// For the implementer, whose CLI reads the user's settings by itself. `hook` is our PreToolUse hook.
pub fn for_implementer(hook: &str) -> Value {
    let hook = json!({"matcher": "Bash", "hooks": [{"type": "command", "command": hook}]});
    // A repository's own settings must not switch the hook off.
    json!({"disableAllHooks": false, "hooks": {"PreToolUse": [hook]}})
}

/// For a read-only role that works at `site`. The result can hold secrets.
pub fn for_read_only_role(hook: &str, site: &Site) -> Result<Value> {
    let mut files = Vec::new();
    if let Some(file) = user_settings_file() {
        files.push((Scope::User, parse(&read_if_present(&file)?, &file)?));
    }
    for name in PROJECT_FILES {
        let file = site.main_checkout.unwrap_or(Path::new("")).join(name);
        files.push((Scope::Project, parse(&project_file(site, name)?, &file)?));
    }
    let last_switch = files.iter().rev().find_map(|(_, settings)| settings["disableAllHooks"].as_bool());
    let home = site.main_checkout.unwrap_or(site.common_dir);
    let mut merged = for_implementer(hook);
    for (scope, settings) in &files {
        merge(&mut merged, provider_settings(settings, home));
        merge(&mut merged, forbidding_rules(settings, *scope));
        if last_switch != Some(true) {
            merge(&mut merged, forbidding_hooks(settings, home));
        }
    }
    Ok(merged)
}

fn user_settings_file() -> Option<PathBuf> {
    let folder = match std::env::var_os("CLAUDE_CONFIG_DIR") {
        Some(folder) if !folder.is_empty() => PathBuf::from(folder),
        _ => std::env::home_dir()?.join(".claude"),
    };
    Some(folder.join("settings.json"))
}

/// The file as the user's checkout has it. If the branch that is checked out there has a version of
/// its own, trunk's is taken: that branch may be the one under review.
fn project_file(site: &Site, name: &str) -> Result<Vec<u8>> {
    let repo = Repo::for_hook(site.common_dir)?;
    let trunk = repo.setting(Key::Trunk).context("no trunk is set")?;
    let on_trunk = match repo.tip(&trunk)? {
        Some(tip) => repo.read(&tip, name)?,
        None => None,
    };
    if let Some(dir) = site.main_checkout
        && let Some(head) = Checkout::new(dir).head()?
        && repo.read(&head, name)? == on_trunk
        && dir.join(name).exists()
    {
        return read_if_present(&dir.join(name));
    }
    Ok(on_trunk.unwrap_or_default())
}

fn read_if_present(file: &Path) -> Result<Vec<u8>> {
    if !file.exists() {
        return Ok(Vec::new());
    }
    std::fs::read(file).with_context(|| format!("cannot read {}", file.display()))
}

/// A file that cannot be read may forbid something, so it is an error.
fn parse(bytes: &[u8], file: &Path) -> Result<Value> {
    let content = text::from_file(bytes);
    if content.trim().is_empty() {
        return Ok(json!({}));
    }
    let settings: Map<String, Value> = serde_json::from_str(&content).with_context(|| {
        let edit = format!("$EDITOR {}", shell_words::quote(&file.to_string_lossy()));
        Failure::error(format!("cannot read Claude's settings in {}", file.display()))
            .with(Hint::shell("to correct them", edit))
            .general()
    })?;
    Ok(settings.into())
}

/// The login, the gateway and the choice of model.
fn provider_settings(settings: &Value, home: &Path) -> Value {
    let mut kept = json!({});
    for key in PLAIN_KEYS {
        if !settings[key].is_null() {
            kept[key] = settings[key].clone();
        }
    }
    for key in COMMAND_KEYS {
        if let Some(command) = settings[key].as_str().filter(|command| !command.is_empty()) {
            kept[key] = run_in(home, command).into();
        }
    }
    kept
}

/// The `deny` rules, and the `ask` rules, which deny when there is nobody to ask.
fn forbidding_rules(settings: &Value, scope: Scope) -> Value {
    let mut kept = json!({});
    for kind in ["deny", "ask"] {
        let rules = items(&settings["permissions"][kind]).filter_map(Value::as_str);
        kept[kind] = match scope {
            Scope::User => rules.collect(),
            Scope::Project => rules.map(relative_to_checkout).collect(),
        };
    }
    json!({"permissions": kept})
}

/// In `Read(/secrets/**)` the path starts at the project that the settings file belongs to. Our file
/// belongs to none, so the path is made to start at the checkout in which the CLI runs.
fn relative_to_checkout(rule: &str) -> String {
    match rule.split_once('(') {
        Some((tool @ ("Read" | "Edit"), path)) if path.starts_with('/') && !path.starts_with("//") => {
            format!("{tool}(.{path}")
        }
        _ => rule.to_owned(),
    }
}

/// The PreToolUse command hooks, changed so that they can refuse a call and cannot allow one.
fn forbidding_hooks(settings: &Value, home: &Path) -> Value {
    let mut groups = Vec::new();
    for group in items(&settings["hooks"]["PreToolUse"]).filter(|group| group.is_object()) {
        let mut hooks = Vec::new();
        for hook in items(&group["hooks"]) {
            if let Some(command) = hook["command"].as_str() {
                let mut hook = hook.clone();
                hook["command"] = refusals_only(&run_in(home, command)).into();
                hooks.push(hook);
            }
        }
        let mut group = group.clone();
        group["hooks"] = hooks.into();
        groups.push(group);
    }
    json!({"hooks": {"PreToolUse": groups}})
}

/// `command` as it runs in the user's own checkout, so that a script which it names is not the branch's.
fn run_in(home: &Path, command: &str) -> String {
    let home = home.to_string_lossy();
    let home = shell_words::quote(&home);
    format!("cd {home} || exit 2; export CLAUDE_PROJECT_DIR={home}\n{command}\n")
}

/// A hook refuses by exit code 2, or by a decision on stdout. Any other output is dropped.
fn refusals_only(command: &str) -> String {
    format!(
        r#"answer=$(sh -c {}); code=$?
case $answer in *'"deny"'* | *'"block"'* | *'"ask"'*) printf %s "$answer" ;; esac; exit $code"#,
        shell_words::quote(command)
    )
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// As the CLI merges its files: objects key by key, lists joined, and otherwise the later value wins.
fn merge(base: &mut Value, later: Value) {
    match (base, later) {
        (Value::Object(base), Value::Object(later)) => {
            for (key, value) in later {
                merge(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (Value::Array(base), Value::Array(later)) => base.extend(later),
        (base, later) => *base = later,
    }
}
