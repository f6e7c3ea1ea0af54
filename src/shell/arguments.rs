//! A command's arguments, sorted into options and operands.
//!
//! Every list of option names here is one string, separated by spaces: `"-f --file"`.

pub struct Arguments<'a> {
    pub operands: Vec<&'a str>,
    /// Each option's name and value. `-xy` is listed as `-x` and `-y`.
    options: Vec<(String, Option<&'a str>)>,
}

impl<'a> Arguments<'a> {
    /// For a program whose options may stand anywhere. `with_value` lists those that take a value.
    pub fn parse(words: &'a [String], with_value: &str) -> Self {
        let mut parsed = Self { operands: Vec::new(), options: Vec::new() };
        let mut rest = words.iter().map(String::as_str);
        while let Some(word) = rest.next() {
            if word == "--" {
                parsed.operands.extend(&mut rest);
            } else if word.starts_with('-') && word != "-" {
                parsed.add_options(word, &mut rest, with_value);
            } else {
                parsed.operands.push(word);
            }
        }
        parsed
    }

    /// For a program whose options end at its first operand, as a shell's do. A shell's `+x` is an option too.
    pub fn parse_leading(words: &'a [String], with_value: &str) -> Self {
        let mut parsed = Self { operands: Vec::new(), options: Vec::new() };
        let mut rest = words.iter().map(String::as_str);
        while let Some(word) = rest.next() {
            if word == "--" {
                break;
            } else if word.starts_with(['-', '+']) && word.len() > 1 {
                parsed.add_options(word, &mut rest, with_value);
            } else {
                parsed.operands.push(word);
                break;
            }
        }
        parsed.operands.extend(rest);
        parsed
    }

    /// Adds the options in `word`. A value that is not part of it is taken from `rest`.
    fn add_options(&mut self, word: &'a str, rest: &mut impl Iterator<Item = &'a str>, with_value: &str) {
        if word.starts_with("--") {
            self.options.push(match word.split_once('=') {
                Some((name, value)) => (name.to_owned(), Some(value)),
                None if is_listed(word, with_value) => (word.to_owned(), rest.next()),
                None => (word.to_owned(), None),
            });
            return;
        }
        for (index, letter) in word.char_indices().skip(1) {
            let name = format!("-{letter}");
            if is_listed(&name, with_value) {
                let attached = &word[index + letter.len_utf8()..];
                let value =
                    if attached.is_empty() { rest.next() } else { Some(attached.trim_start_matches('=')) };
                self.options.push((name, value));
                return;
            }
            self.options.push((name, None));
        }
    }

    /// Whether one of these flags is on. `--flag=false` is off.
    pub fn has(&self, names: &str) -> bool {
        self.options.iter().any(|(name, value)| is_listed(name, names) && *value != Some("false"))
    }

    /// Whether one of these options is there, with whatever value.
    pub fn is_given(&self, names: &str) -> bool {
        self.options.iter().any(|(name, _)| is_listed(name, names))
    }

    /// Whether there is no option besides these.
    pub fn has_only(&self, names: &str) -> bool {
        self.options.iter().all(|(name, _)| is_listed(name, names))
    }

    pub fn values(&self, names: &str) -> Vec<&'a str> {
        self.options
            .iter()
            .filter(|(name, _)| is_listed(name, names))
            .filter_map(|(_, value)| *value)
            .collect()
    }

    pub fn wants_help(&self) -> bool {
        self.options.iter().any(|(name, value)| is_listed(name, "-h --help") && value.is_none())
    }
}

fn is_listed(name: &str, names: &str) -> bool {
    names.split_whitespace().any(|listed| listed == name)
}
