use crate::lab::Lab;

#[test]
fn the_man_pages_match_the_command_line() {
    let committed = shell_words::quote(concat!(env!("CARGO_MANIFEST_DIR"), "/man"));
    let ran = Lab::folder("man").run(&format!("git tf man .; diff -ru {committed} ."));
    assert_eq!(ran.code, 0, "run `cargo run -- man man`\n{}{}", ran.stdout, ran.stderr);
}
