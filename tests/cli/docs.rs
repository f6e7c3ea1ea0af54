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
        .chain(["README.md".into()])
        .collect()
}

fn examples(name: &str) -> String {
    page(name).split("```sh\n").skip(1).map(|block| block.split("```").next().unwrap()).collect()
}

#[test]
fn the_examples_run() {
    const TICKET: &str = "git tf new Rain --check 'test -f rain.txt'";
    for (name, prepare, state) in [
        ("first-ticket", ":", "done"),
        ("specs", ":", "done"),
        ("done", ":", "done"),
        ("tickets", ":", "backlog"),
        ("flow", TICKET, "done"),
        ("runs", TICKET, "done"),
        ("environment", TICKET, "backlog"),
        ("guard", TICKET, "backlog"),
        ("configuration", TICKET, "backlog"),
    ] {
        let lab = Lab::project().initialized();
        lab.agent(r#"touch rain.txt; echo '{"status": "complete", "criteria": [{"id": "AC1", "check": "test -f rain.txt"}]}'"#);
        lab.role("spec", r#"echo '{"criteria": ["Rain is skipped"]}'"#);
        let examples = examples(&format!("docs/{name}.md"));
        assert!(!examples.is_empty(), "{name} has no example");
        lab.ok(&format!("{prepare}\n{examples}"));
        assert_eq!(lab.state(1), state, "{name}");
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
        for target in text
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split([')', '#']).next())
            .filter(|target| target.ends_with(".md"))
        {
            assert!(folder.join(target).exists() || target.contains("specs/"), "{name} links to {target}");
        }
    }
}
