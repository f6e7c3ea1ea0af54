//! A command's arguments, told apart into options and operands.

pub struct Words<'a> {
    pub operands: Vec<&'a str>,
    options: Vec<(String, Option<&'a str>)>,
}

impl<'a> Words<'a> {
    /// `valued` lists the options that take a value. Like all such lists here, it is parted by spaces.
    pub fn new(arguments: &'a [String], valued: &str) -> Self {
        let (mut operands, mut options) = (Vec::new(), Vec::new());
        let mut rest = arguments.iter().map(String::as_str);
        while let Some(word) = rest.next() {
            if word == "--" {
                operands.extend(&mut rest);
            } else if word.starts_with("--") {
                options.push(match word.split_once('=') {
                    Some((name, value)) => (name.to_owned(), Some(value)),
                    None => (word.to_owned(), if lists(valued, word) { rest.next() } else { None }),
                });
            } else if let Some(letters) = word.strip_prefix('-') {
                for (index, letter) in letters.char_indices() {
                    let (name, joined) = (format!("-{letter}"), &letters[index + letter.len_utf8()..]);
                    if lists(valued, &name) {
                        let value = if joined.is_empty() {
                            rest.next()
                        } else {
                            Some(joined.trim_start_matches('='))
                        };
                        options.push((name, value));
                        break;
                    }
                    options.push((name, None));
                }
            } else {
                operands.push(word);
            }
        }
        Self { operands, options }
    }

    pub fn has(&self, names: &str) -> bool {
        self.options.iter().any(|(name, value)| lists(names, name) && *value != Some("false"))
    }

    pub fn is_given(&self, names: &str) -> bool {
        self.options.iter().any(|(name, _)| lists(names, name))
    }

    pub fn values(&self, names: &str) -> Vec<&'a str> {
        self.options.iter().filter(|(name, _)| lists(names, name)).filter_map(|(_, value)| *value).collect()
    }

    pub fn wants_help(&self) -> bool {
        self.options.iter().any(|(name, value)| lists("-h --help", name) && value.is_none())
    }
}

fn lists(names: &str, name: &str) -> bool {
    names.split_whitespace().any(|listed| listed == name)
}

/// Whether the shell has yet to fill part of it in.
pub fn is_expanded(word: &str) -> bool {
    word.contains(['$', '`'])
}
