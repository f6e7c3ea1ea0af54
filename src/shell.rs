//! The one shell parser: the simple commands of a script, as far as they can be known without running it.

mod arguments;
mod syntax;
mod wrappers;

use std::path::{Path, PathBuf};

use tree_sitter::Node;

pub use arguments::Arguments;

/// How many levels of `sh -c` and `eval` are followed.
const MAX_DEPTH: u8 = 8;
pub const SHELLS: [&str; 5] = ["sh", "bash", "zsh", "dash", "ksh"];
/// Programs that show or save what is piped into them, and do not judge it.
const PAGERS: [&str; 4] = ["tee", "cat", "head", "tail"];

#[derive(Debug, Default)]
pub struct Script {
    /// In the order of the text, except that a substitution comes before the command that uses it.
    /// `sh -c` and `eval` are replaced by the commands in their text.
    pub commands: Vec<Command>,
    /// Each value that it gives a variable, in an assignment, through `env` or in a `for` loop.
    pub variables: Vec<Variable>,
    /// The names of the functions that it defines.
    pub functions: Vec<String>,
    /// Whether it may run commands that are not listed, because part of it could not be read.
    pub has_gaps: bool,
}

/// A simple command, without wrappers such as `env` and `timeout`. Words are unquoted; expansions stay as written.
#[derive(Debug)]
pub struct Command {
    /// `[` stands for every test in brackets, with no arguments.
    pub program: String,
    pub arguments: Vec<String>,
    /// Where it runs, relative to where the script starts. It may be absolute, or hold an expansion.
    pub folder: PathBuf,
    /// The file after `<`.
    pub input_file: Option<String>,
    pub output: Output,
}

/// Where a command's standard output goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    /// To the script's own output, or to `/dev/null`.
    Shown,
    /// To a file, or through a program such as `tee`.
    Saved,
    /// To another command, through a pipe or a substitution.
    Read,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    pub name: String,
    pub value: String,
}

impl Script {
    pub fn parse(source: &str) -> Self {
        let mut reader = Reader::default();
        reader.read(source, Output::Shown);
        reader.script
    }
}

impl Command {
    /// The program without its folder: `git` for `/usr/bin/git`.
    pub fn name(&self) -> &str {
        program_name(&self.program)
    }

    pub fn is_shell(&self) -> bool {
        SHELLS.contains(&self.name())
    }

    /// The options and operands of a shell. What follows its first operand belongs to the script.
    pub fn shell_arguments(&self) -> Arguments<'_> {
        Arguments::parse_leading(&self.arguments, "-o -O --rcfile --init-file")
    }
}

/// Whether the shell has yet to fill in part of `word`.
pub fn is_expanded(word: &str) -> bool {
    word.contains(['$', '`'])
}

/// `path` as seen from `folder`. One that starts with an expansion or `~` is taken to be absolute.
pub fn join(folder: &Path, path: &str) -> PathBuf {
    if path.starts_with(['$', '`', '~']) { path.into() } else { folder.join(path) }
}

fn program_name(program: &str) -> &str {
    program.rsplit('/').next().unwrap_or(program)
}

/// Walks syntax trees in the order in which they run, and collects a [`Script`].
#[derive(Default)]
struct Reader {
    script: Script,
    /// Where the latest `cd` went.
    folder: PathBuf,
    /// How many `sh -c` and `eval` enclose the text that is being read.
    depth: u8,
}

/// What is left to do. The walk keeps its own stack, because a long `a && b && …` is a very deep tree.
enum Step<'t> {
    Visit(Node<'t>, Streams<'t>),
    AddCommand(Node<'t>, Streams<'t>),
    /// The end of a subshell, which undoes any `cd` inside it.
    ReturnTo(PathBuf),
}

/// What the statements around a node do with the input and output of its last command.
/// The grammar hangs the redirect and the pipe of `a && b > file | c` on the whole list.
#[derive(Clone)]
struct Streams<'t> {
    output: Output,
    has_piped_input: bool,
    redirects: Vec<Node<'t>>,
    /// Where the output of a list's earlier commands goes.
    earlier_output: Output,
}

impl Streams<'_> {
    fn new(output: Output) -> Self {
        Self { output, has_piped_input: false, redirects: Vec::new(), earlier_output: output }
    }
}

impl Reader {
    fn read(&mut self, source: &str, output: Output) {
        let tree = if self.depth > MAX_DEPTH { None } else { syntax::parse(source) };
        let Some(tree) = tree else {
            self.script.has_gaps = true;
            return;
        };
        self.script.has_gaps |= tree.root_node().has_error();
        self.depth += 1;
        let mut steps = vec![Step::Visit(tree.root_node(), Streams::new(output))];
        while let Some(step) = steps.pop() {
            match step {
                Step::Visit(node, streams) => {
                    self.note_definitions(node, source);
                    steps.extend(self.steps_for(node, streams, source).into_iter().rev());
                }
                Step::AddCommand(node, streams) => self.add_command(node, &streams, source),
                Step::ReturnTo(folder) => self.folder = folder,
            }
        }
        self.depth -= 1;
    }

    fn note_definitions(&mut self, node: Node, source: &str) {
        let words = |field| syntax::field_words(node, field, source);
        let (name, mut values) = match node.kind() {
            "variable_assignment" => (words("name").concat(), words("value")),
            "for_statement" => (words("variable").concat(), words("value")),
            "function_definition" => return self.script.functions.extend(words("name")),
            _ => return,
        };
        if values.is_empty() {
            values.push(String::new());
        }
        for value in values {
            self.script.variables.push(Variable { name: name.clone(), value });
        }
    }

    /// What it takes to read `node`, first step first.
    fn steps_for<'t>(&self, node: Node<'t>, mut streams: Streams<'t>, source: &str) -> Vec<Step<'t>> {
        let children = syntax::children(node);
        let visit_all = |output| -> Vec<Step<'t>> {
            children.iter().map(|child| Step::Visit(*child, Streams::new(output))).collect()
        };
        let end_of_subshell = || Step::ReturnTo(self.folder.clone());
        let mut steps = Vec::new();
        match node.kind() {
            "command" | "test_command" => {
                steps = visit_all(Output::Shown);
                steps.push(Step::AddCommand(node, streams));
            }
            "command_substitution" | "process_substitution" => {
                steps = visit_all(Output::Read);
                steps.push(end_of_subshell());
            }
            "redirected_statement" => {
                let body = node.child_by_field_name("body");
                streams.redirects.extend(syntax::field(node, "redirect"));
                steps.extend(body.map(|body| Step::Visit(body, streams.clone())));
                for child in children.iter().filter(|child| Some(**child) != body) {
                    steps.push(Step::Visit(*child, Streams::new(streams.output)));
                }
            }
            "pipeline" => {
                let is_pager = |stage: &Node| PAGERS.contains(&syntax::program(*stage, source).as_str());
                let last_reader = children.iter().rposition(|stage| !is_pager(stage)).unwrap_or(0);
                for (index, stage) in children.iter().enumerate() {
                    let mut own = streams.clone();
                    own.has_piped_input |= index > 0;
                    if index + 1 < children.len() {
                        let is_read = index < last_reader || streams.output == Output::Read;
                        own.output = if is_read { Output::Read } else { Output::Saved };
                        own.redirects.clear();
                    }
                    steps.push(Step::Visit(*stage, own));
                }
            }
            "list" | "negated_command" => {
                steps = visit_all(streams.earlier_output);
                if let Some(Step::Visit(_, last)) = steps.last_mut() {
                    *last = streams;
                }
            }
            kind => {
                let saves = streams.redirects.iter().any(|redirect| syntax::saves_output(*redirect, source));
                steps = visit_all(if saves { Output::Saved } else { streams.output });
                if kind == "subshell" || kind == "function_definition" {
                    steps.push(end_of_subshell());
                }
            }
        }
        steps
    }

    fn add_command(&mut self, node: Node, streams: &Streams, source: &str) {
        let redirects = [syntax::field(node, "redirect"), streams.redirects.clone()].concat();
        let unwrapped = wrappers::unwrap(syntax::command_words(node, &redirects, source));
        self.script.variables.extend(unwrapped.variables);
        self.script.has_gaps |= unwrapped.is_uncertain;
        let Some((program, arguments)) = unwrapped.words.split_first() else { return };
        let saves = redirects.iter().any(|redirect| syntax::saves_output(*redirect, source));
        let command = Command {
            program: program.clone(),
            arguments: arguments.to_vec(),
            folder: unwrapped.folders.iter().fold(self.folder.clone(), |folder, next| join(&folder, next)),
            input_file: redirects.iter().find_map(|redirect| syntax::input_file(*redirect, source)),
            output: if saves { Output::Saved } else { streams.output },
        };

        if command.name() == "eval" {
            return self.read(&command.arguments.join(" "), command.output);
        }
        if command.is_shell() {
            let arguments = command.shell_arguments();
            let mut text = None;
            if arguments.has("-c") {
                text = arguments.operands.first().map(|text| text.to_string());
            } else if arguments.has("-s") || matches!(arguments.operands[..], [] | ["-" | "/dev/stdin", ..]) {
                text = redirects.iter().find_map(|redirect| syntax::here_text(*redirect, source));
                self.script.has_gaps |= text.is_none() && streams.has_piped_input;
            }
            if let Some(text) = text {
                let outer_folder = std::mem::replace(&mut self.folder, command.folder.clone());
                self.read(&text, command.output);
                self.folder = outer_folder;
                return;
            }
        }
        if ["cd", "pushd", "popd"].contains(&command.name()) {
            self.folder = match Arguments::parse(&command.arguments, "").operands[..] {
                [] if command.name() == "cd" => "~".into(),
                [] | ["-", ..] => "$OLDPWD".into(),
                [folder, ..] => join(&self.folder, folder),
            };
        }
        self.script.commands.push(command);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each command other than `cd`, as `FOLDER: WORDS`.
    fn commands(source: &str) -> Vec<String> {
        let mut lines = Vec::new();
        for command in Script::parse(source).commands.iter().filter(|command| command.name() != "cd") {
            let words = [vec![command.program.clone()], command.arguments.clone()].concat();
            lines.push(format!("{}: {}", command.folder.display(), words.join("|")));
        }
        lines
    }

    fn output_of_a(source: &str) -> Output {
        Script::parse(source).commands.iter().find(|command| command.program == "a").expect(source).output
    }

    #[test]
    fn words_are_unquoted_and_redirects_are_left_out() {
        assert_eq!(commands("X=1 a 'b c' \"d\"e 2>/dev/null f # g"), [": a|b c|de|f"]);
        assert_eq!(commands("echo 'a; b' \"$(c $D)\""), [": c|$D", ": echo|a; b|$(c $D)"]);
    }

    #[test]
    fn each_command_knows_its_folder() {
        assert_eq!(commands("cd x && a; cd y; b"), ["x: a", "x/y: b"]);
        assert_eq!(commands("(cd x; a); b $(cd y; c)"), ["x: a", "y: c", ": b|$(cd y; c)"]);
        assert_eq!(commands("cd x && a 2>&1 | b; c"), ["x: a", "x: b", "x: c"]);
        assert_eq!(commands("cd x; sh -c 'cd y; a'; b; eval 'cd z'; c"), ["x/y: a", "x: b", "x/z: c"]);
        assert_eq!(commands("env -C x a; b; cd x; cd \"$TOP\"/y; c"), ["x: a", ": b", "$TOP/y: c"]);
    }

    #[test]
    fn wrappers_and_inner_shells_are_seen_through() {
        for source in [
            "env -u X Y=1 timeout -k 1 5s nice -n 3 a b",
            "env -S 'a b'",
            "env - a b",
            "sudo -u me -- a b",
            "exec /bin/bash -o pipefail -lc 'a b' name",
            "bash +e +o posix -c 'a b'",
            "sh <<'END'\na b\nEND",
            "bash <<< 'a b'",
            "time ! a b",
            "xargs -I{} -n1 a b",
            "uv run --with x a b",
        ] {
            assert_eq!(commands(source), [": a|b"], "{source}");
        }
        assert_eq!(commands("command -v a"), [": command|-v|a"]);
        assert_eq!(commands("sh a -c b"), [": sh|a|-c|b"]);
    }

    #[test]
    fn output_is_followed() {
        for source in ["a", "b | a", "a >/dev/null 2>&1", "a 2>log", "a >&2", "a && b > f", "a && b 2>&1 | c"]
        {
            assert_eq!(output_of_a(source), Output::Shown, "{source}");
        }
        for source in ["a > f", "b && a &>> f", "{ a; b; } > f", "a 2>&1 | tee f | tail -1"] {
            assert_eq!(output_of_a(source), Output::Saved, "{source}");
        }
        for source in ["a | b", "a | tee f | b", "[ \"$(a | head)\" = 5 ]", "sh -c a | b", "b <(a)", "x=`a`"]
        {
            assert_eq!(output_of_a(source), Output::Read, "{source}");
        }
    }

    #[test]
    fn definitions_are_listed() {
        let script = Script::parse("export A=1; f() { env B=2 x; }; for c in 3 4; do :; done; D=");
        let pairs: Vec<_> = script.variables.iter().map(|v| format!("{}={}", v.name, v.value)).collect();
        assert_eq!(pairs, ["A=1", "B=2", "c=3", "c=4", "D="]);
        assert_eq!(script.functions, ["f"]);
    }

    #[test]
    fn what_cannot_be_read_is_a_gap() {
        for source in ["if then (((", "echo a | sh", "sudo --new x a", &format!("{}a", "eval ".repeat(20))] {
            assert!(Script::parse(source).has_gaps, "{source}");
        }
        assert!(!Script::parse("echo a | sh b").has_gaps);
    }

    #[test]
    fn a_very_long_list_does_not_overflow_the_stack() {
        assert_eq!(Script::parse(&format!("{}a", "a && ".repeat(20_000))).commands.len(), 20_001);
    }
}
