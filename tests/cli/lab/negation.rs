//! Makes `! command` an assertion. `sh -e` ignores its status, so without this it could never fail a test.

use tree_sitter::{Node, Parser};

/// `script` with `|| false` after each negated pipeline. That keeps its status, and lets `sh -e` see it.
pub fn enforce(script: &str) -> String {
    if !script.contains("! ") {
        return script.to_owned();
    }
    let mut parser = Parser::new();
    parser.set_language(&tree_sitter_bash::LANGUAGE.into()).unwrap();
    let tree = parser.parse(script, None).unwrap();
    let mut ends = Vec::new();
    let mut nodes = vec![tree.root_node()];
    while let Some(node) = nodes.pop() {
        if node.kind() == "negated_command" {
            let statement = statement_around(node);
            let text = &script[statement.byte_range()];
            assert!(
                !text.contains("<<") || !text.contains('\n'),
                "`!` cannot be enforced with a here-document: {text}"
            );
            ends.push(statement.end_byte());
        }
        nodes.extend(node.named_children(&mut node.walk()));
    }
    ends.sort();
    let mut enforced = script.to_owned();
    for end in ends.into_iter().rev() {
        enforced.insert_str(end, " || false");
    }
    enforced
}

/// The whole list that a negation is part of, with its pipes and redirects.
fn statement_around(mut node: Node) -> Node {
    while let Some(parent) = node.parent()
        && ["pipeline", "redirected_statement", "list"].contains(&parent.kind())
    {
        node = parent;
    }
    node
}

#[test]
fn a_negated_command_that_succeeds_stops_the_script() {
    let lab = super::Lab::folder("anywhere");
    for script in
        ["! true", "! echo a | grep -q a", "true && ! true > out", "! true && true", "(! true; true)"]
    {
        assert_eq!(lab.exits(1, &format!("{script}; echo went on")).stdout, "", "{script}");
    }
    let script = "! false; if ! true; then exit 1; fi; ! true || echo '! true'; test ! -e x && echo went on";
    assert_eq!(lab.out(script), "! true\nwent on");
}
