use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{Tree, reached_by};

/// A project whose source is `calc.sh`, `bin/calc` and `src/cli.js`.
struct Project {
    names: Vec<PathBuf>,
    texts: Vec<String>,
}

impl Tree for Project {
    fn has(&self, file: &Path) -> Result<bool> {
        Ok(self.names.iter().any(|name| name == file))
    }

    fn text(&self, file: &Path) -> Result<String> {
        let index = self.names.iter().position(|name| name == file);
        Ok(index.map(|index| self.texts[index].clone()).unwrap_or_default())
    }

    fn all(&self) -> Result<&[PathBuf]> {
        Ok(&self.names)
    }
}

const COMMON_FILES: [(&str, &str); 5] = [
    ("calc.sh", "add() { echo $(($1 + $2)); }"),
    ("bin/calc", "#!/bin/sh\n. ./calc.sh; \"$@\""),
    ("src/cli.js", ""),
    ("t/mul", ". \"$(dirname \"$0\")/../calc.sh\"; [ \"$(mul 2 3)\" = 6 ]"),
    ("t/other", "true"),
];

/// The scripts of `command`, sorted and separated by spaces. `files` are added to the common ones.
fn scripts(command: &str, files: &[(&str, &str)]) -> String {
    let (names, texts) =
        files.iter().chain(&COMMON_FILES).map(|(name, text)| (name.into(), text.to_string())).unzip();
    let reached = reached_by(command, &Project { names, texts }).expect("the project is in memory");
    let all: Vec<_> =
        reached.direct.union(&reached.indirect).map(|file| file.display().to_string()).collect();
    all.join(" ")
}

#[test]
fn a_script_is_found_however_the_command_line_spells_it() {
    for command in [
        "sh t/mul",
        "cd t && sh mul",
        "(cd src; cd ../t; ./mul)",
        "bash -c 'cd t; exec sh -eu ./mul'",
        "env -C t X=1 timeout 5 bash mul",
        ". t/mul",
        "sh < t/mul",
        "cat t/mul | sh",
        "eval \"$(cat t/mul)\"",
        "sh t/mul 2>&1 | tee log",
        "sh t/mul > log || { cat log; exit 1; }",
        "f=t/mul; sh \"$f\"",
        "d=t; cd $d; ${SH:-sh} mul",
        "$SHELL \"$PWD/t/mul\"",
        "sh \"$(git rev-parse --show-toplevel)/t/mul\"",
        "for f in t/m*; do sh $f || exit; done",
        "if sh t/mul; then echo ok; else exit 1; fi",
        "python3 -u t/mul",
    ] {
        assert_eq!(scripts(command, &[]), "t/mul", "{command}");
    }
}

#[test]
fn make_is_followed_to_the_targets_that_run() {
    let other = "\nother:\n\tsh t/other\n";
    for (command, makefile) in [
        ("make mul", "mul:\n\t@sh t/mul"),
        ("make -s -j 2", ".PHONY: mul\nmul: ; -sh t/mul"),
        ("make", ".DEFAULT_GOAL := mul\nfirst:\n\tsh t/other\nmul:\n\tsh t/mul"),
        ("make all", "all: build | mul # both\nbuild:\n\ttrue\nmul:\r\n\tcd t && \\\r\n\t  sh mul\r"),
        ("make mul", "DIR = t\nRUN := $(SHELL) ${DIR}/mul\nmul:\n\tcd src\n\t$(RUN)"),
        ("make mul F=mul", "F ?= other\nmul:\n\tsh t/$(F)"),
        ("make all", "all:\n\t$(MAKE) mul\nmul: t/mul\n\tsh $<"),
        ("make run-mul", "run-%:\n\tsh t/$*"),
        ("make mul", "mul:\n\tfor f in $(wildcard t/m*); do sh $$f; done"),
        ("make mul", ".ONESHELL:\nmul:\n\t@cd t\n\tsh mul"),
        ("make mul", "define run\n\t@sh t/$(1)\nendef\nmul:\nifeq ($(A),b:c)\n\t$(call run,mul)\nendif"),
    ] {
        assert_eq!(
            scripts(command, &[("Makefile", &format!("{makefile}{other}"))]),
            "Makefile t/mul",
            "{makefile}"
        );
    }
    assert_eq!(scripts("make -C t mul", &[("t/Makefile", "mul:\n\tsh mul")]), "t/Makefile t/mul");
    assert_eq!(scripts("cd t; make -f rules", &[("t/rules", "mul:\n\tsh mul")]), "t/mul t/rules");
    let included = [("Makefile", "-include t/r* Makefile"), ("t/rules", "mul:\n\tsh t/mul")];
    assert_eq!(scripts("make mul", &included), "Makefile t/mul t/rules");
}

#[test]
fn just_is_followed_to_the_recipes_that_run() {
    let other = "\nother:\n  sh t/other\n";
    for (command, justfile) in [
        ("just mul", "mul:\n    @sh t/mul"),
        ("just", "# All\n[private]\nall x='a:b': (mul x)\nmul y:\n  sh t/mul {{y}}"),
        ("cd src && just m", "alias m := mul\ndir := 't'\nmul:\n  sh {{ dir }}/mul"),
        ("just mul", "mul:\n  #!/bin/sh\n  cd {{justfile_directory()}}/t\n  sh mul"),
    ] {
        assert_eq!(
            scripts(command, &[("justfile", &format!("{justfile}{other}"))]),
            "justfile t/mul",
            "{justfile}"
        );
    }
    assert_eq!(scripts("just -f t/rules mul", &[("t/rules", "mul:\n  sh mul")]), "t/mul t/rules");
    let imported = [("justfile", "import 't/rules'"), ("t/rules", "mul:\n  sh t/mul")];
    assert_eq!(scripts("just mul", &imported), "justfile t/mul t/rules");
    let module = [("justfile", "mod t"), ("t/mod.just", "mul:\n  sh mul")];
    assert_eq!(scripts("just t::mul", &module), "justfile t/mod.just t/mul");
}

#[test]
fn package_scripts_are_followed() {
    for (command, entries) in [
        ("npm run -s mul -- other", r#""mul": "sh t/mul""#),
        ("cd src && npm t", r#""test": "yarn mul", "mul": "cd t && node mul""#),
        ("pnpm mul", r#""premul": "sh t/mul", "mul": "node src/cli.js --mul""#),
        ("npm test", r#""test": "run-s 'test:*'", "test:mul": "cross-env A=1 sh t/mul""#),
    ] {
        let manifest = format!(r#"{{"scripts": {{"other": "sh t/other", {entries}}}}}"#);
        assert_eq!(scripts(command, &[("package.json", &manifest)]), "t/mul", "{command}");
    }
    for command in ["npm --prefix t run mul", "yarn --cwd t mul", "pnpm -r mul", "yarn workspace x mul"] {
        assert_eq!(
            scripts(command, &[("t/package.json", r#"{"scripts": {"mul": "sh mul"}}"#)]),
            "t/mul",
            "{command}"
        );
    }
}

#[test]
fn scripts_are_followed_into_the_scripts_that_they_run_or_source() {
    for text in [
        "sh t/mul",
        "cd \"$(dirname \"$0\")\"\n./mul --all\ntest -f done",
        "here=$(cd \"$(dirname \"$0\")\" && pwd)\nexec \"$here/mul\"",
        "#!/usr/bin/env bash\nsource \"${BASH_SOURCE%/*}/mul\"\n[[ $(add 1 1) = 2 ]]",
        "sh t/run; sh t/mul",
    ] {
        assert_eq!(scripts("./t/run", &[("t/run", text)]), "t/mul t/run", "{text}");
    }
    let library =
        [("run", ". ./calc.sh; . ./lib.sh; assert_is 6 $(mul 2 3)"), ("lib.sh", "assert_is() { :; }")];
    assert_eq!(scripts("sh run", &library), "lib.sh run");
    let python = [("tools/run.py", "import calc, util"), ("tools/util.py", ""), ("tools/release.py", "")];
    assert_eq!(scripts("python3 -m tools.run", &python), "tools/run.py tools/util.py");
}

#[test]
fn a_file_with_a_tests_name_counts_wherever_its_output_goes() {
    for command in ["sh accept | grep -q PASS", "out=$(./accept)", "some-runner accept"] {
        assert_eq!(scripts(command, &[("accept", "")]), "accept", "{command}");
    }
    assert_eq!(scripts("grep -q mul accept; sh -n accept", &[("accept", "")]), "");
}

#[test]
fn the_source_under_test_is_no_script() {
    for text in [
        ". ./calc.sh; [ \"$(mul 2 3)\" = 6 ]",
        "source calc.sh\nis_even 4",
        "bin/calc mul 2 3 | grep -x 6",
        "sh t/other > out; diff out want",
        "test \"$(sh t/other)\" = 6",
    ] {
        assert_eq!(scripts(text, &[]), "", "{text}");
        assert_eq!(scripts("sh u/run", &[("u/run", text)]), "u/run", "{text}");
    }
    for text in ["bin/calc --new-flag", "sh calc.sh; test -f saved", "node src/cli.js mul"] {
        assert_eq!(scripts("sh u/run", &[("u/run", text)]), "u/run", "{text}");
    }
    assert_eq!(scripts("make run | grep 6", &[("Makefile", "run:\n\tsh calc.sh")]), "Makefile");
}

#[test]
fn circles_and_damaged_files_end() {
    let circles = [
        ("Makefile", "A = $(A)$(A)$(A)$(A)\nall: all\n\tsh t/run; cd x; make -C .. $(A)\n%: %.in\n\ttrue"),
        ("t/run", "A=$A/x; sh $A; cd $B/x; sh $B/run; make"),
    ];
    assert_eq!(scripts("make all x", &circles), "Makefile t/run");
    for text in crate::mangle::mangled("V := t\nall: é\n\t@cd $(V) && sh \"$$PWD/mul\" {{x}} | tee\n", 200) {
        let files = [("Makefile", &*text), ("justfile", &text), ("package.json", &text), ("run", &text)];
        assert!(scripts("make; just; npm t; sh run", &files).starts_with("Makefile justfile run"), "{text}");
    }
}
