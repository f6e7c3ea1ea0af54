//! The manual's examples. The agent is a script.

use std::path::Path;

use crate::lab::Lab;

fn page(name: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(name)).unwrap()
}

fn pages() -> Vec<String> {
    let files = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs").read_dir().unwrap();
    files
        .map(|file| format!("docs/{}", file.unwrap().file_name().display()))
        .filter(|name| name.ends_with(".md"))
        .chain(["README.md".into()])
        .collect()
}

/// The commands in a page's blocks, without what they print.
fn examples(name: &str) -> String {
    let mut commands = String::new();
    for block in page(name).split("```").skip(1).step_by(2) {
        match block.split_once('\n') {
            Some(("sh", script)) => commands += script,
            Some(("console", session)) => {
                let typed = session.lines().filter_map(|line| line.strip_prefix("$ "));
                commands.extend(typed.map(|command| format!("{command}\n")));
            }
            _ => {}
        }
    }
    commands
}

#[test]
fn the_examples_run() {
    const TICKET: &str = "git tf new Rain --check 'test -f rain.txt'";
    let sixth = "for n in 1 2 3 4 5; do git tf new Other; done; git tf new Rain --check 'test -f rain.txt'";
    for (name, prepare, ticket, state) in [
        ("first-ticket", ":", 1, "done"),
        ("done", TICKET, 1, "backlog"),
        ("tickets", ":", 2, "backlog"),
        ("flow", sixth, 6, "done"),
        ("runs", TICKET, 1, "done"),
        ("report", TICKET, 1, "backlog"),
        ("trouble", TICKET, 1, "backlog"),
        ("knowledge", TICKET, 1, "backlog"),
        ("environment", TICKET, 1, "backlog"),
        ("configuration", TICKET, 1, "backlog"),
    ] {
        let lab = Lab::project().initialized();
        lab.agent(r#"touch rain.txt; echo '{"status": "complete", "criteria": [{"id": "AC1", "check": "test -f rain.txt"}]}'"#);
        let examples = examples(&format!("docs/{name}.md"));
        assert!(!examples.is_empty(), "{name} has no example");
        lab.ok(&format!("{prepare}\n{examples}"));
        assert_eq!(lab.state(ticket), state, "{name}");
    }
}

/// For the examples that need GitHub, beads or a file of the reader's.
#[test]
fn every_example_uses_commands_and_options_that_exist() {
    let lab = Lab::folder("docs");
    let mut tried = 0;
    for line in pages().iter().map(|name| examples(name).replace("\\\n", "")).collect::<String>().lines() {
        if let Some(arguments) = line.strip_prefix("git tf ") {
            let words = shell_words::split(arguments)
                .unwrap()
                .into_iter()
                .take_while(|word| !["|", ">", "&&"].contains(&word.as_str()));
            lab.ok(&format!("git-tf {} -h", shell_words::join(words)));
            tried += 1;
        }
    }
    assert!(tried >= 30, "only {tried} examples were found");
}

#[test]
fn every_link_leads_somewhere() {
    for name in pages() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(&name).with_file_name("");
        let text = page(&name);
        for link in text.split("](").skip(1).filter_map(|rest| rest.split(')').next()) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            if file.starts_with("http") || file.eq_ignore_ascii_case("path") {
                continue;
            }
            assert!(folder.join(file).exists(), "{name} links to {link}");
            if !anchor.is_empty() {
                let target = if file.is_empty() {
                    text.clone()
                } else {
                    std::fs::read_to_string(folder.join(file)).unwrap()
                };
                assert!(
                    target.lines().filter_map(anchor_of).any(|own| own == anchor),
                    "{name} links to {link}"
                );
            }
        }
    }
}

/// As a forge makes it from a heading.
fn anchor_of(line: &str) -> Option<String> {
    let words = line.strip_prefix('#')?.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
    Some(words.replace(|c: char| !c.is_alphanumeric() && c != '-', ""))
}
