//! From the arguments that give inputs to their values: which are named, and which members of an archive are read.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use clap_lex::OsStrExt;
use mapfuse::{Expr, Variable};

use crate::failure::{Outcome, bad};
use crate::files::{Archive, ArrayFile, InputArchive};
use crate::values::{self, Data, Value};

#[derive(Default)]
struct Reader {
    variables: Vec<Variable>,
    values: Vec<Value>,
    /// The members of archives that the program doesn't name. They stay unread, so they may hold anything.
    unused: Vec<String>,
    archives: Vec<InputArchive>,
    /// Each value that is a file without a name, and that file's stem.
    stems: Vec<(usize, String)>,
}

pub fn read_all(arguments: &[OsString], expr: &Expr) -> Outcome<(Vec<Value>, Vec<InputArchive>)> {
    let mut reader = Reader { variables: expr.variables(), ..Reader::default() };
    for argument in arguments {
        let argument = argument.to_str().map_or(argument.as_os_str(), |text| text.trim().as_ref());
        reader
            .read(argument)
            .map_err(|failure| failure.within(format_args!("`{:.200}`", argument.to_string_lossy())))?;
    }
    reader.name_files_by_their_stems();
    reader.finish()
}

impl Reader {
    fn read(&mut self, argument: &OsStr) -> Outcome {
        let (name, rest) = self.split_name(argument);
        let name = name.as_deref();
        if let Some(text) = rest.to_str().filter(|text| values::is_number_or_type(text) || !is_path(text)) {
            self.values.push(values::inline(name, text)?);
            return Ok(());
        }
        let path = Path::new(rest);
        match (ArrayFile::open(path)?, name) {
            (ArrayFile::Single(file), _) => {
                let stem = path.file_stem().and_then(OsStr::to_str).filter(|_| name.is_none());
                self.stems.extend(stem.map(|stem| (self.values.len(), stem.into())));
                self.values.push(Value::of(name, Data::File(file)));
            }
            (ArrayFile::Archive(archive), None) => {
                self.archives.push(InputArchive { path: path.canonicalize()?, entries: archive.entries() });
                self.read_members(archive)?;
            }
            (ArrayFile::Archive(_), Some(name)) => {
                let refusal = bad!("an archive names its own members, so it can't be called `{name}`");
                return Err(refusal.with_help("give the file alone"));
            }
        }
        Ok(())
    }

    /// Splits `NAME=` off. A name that is no identifier must be in backticks, or be one that the program reads.
    fn split_name<'a>(&self, argument: &'a OsStr) -> (Option<String>, &'a OsStr) {
        if let Some((name, rest)) = argument.strip_prefix("`").and_then(|quoted| quoted.split_once("`=")) {
            return (Some(name.to_string_lossy().replace("``", "`")), rest);
        }
        let is_name = |name: &&str| is_identifier(name) || self.variables.iter().any(|known| known.name == *name);
        match argument.split_once("=") {
            Some((name, rest)) if let Some(name) = name.to_str().filter(is_name) => (Some(name.into()), rest),
            _ => (None, argument),
        }
    }

    fn read_members(&mut self, mut archive: Archive) -> Outcome {
        let mut members = archive.names();
        let spellings = self.variables.iter().filter(|variable| !is_placeholder(&variable.name));
        let named = spellings.filter_map(|variable| spellings_of(variable).find(|name| members.contains(name)));
        let placeholders = members.iter().filter(|member| is_placeholder(member));
        for wanted in named.chain(placeholders).cloned().collect::<Vec<_>>() {
            // Two spellings may mean one member.
            if members.contains(&wanted) {
                members.retain(|member| *member != wanted);
                self.values.push(Value::of(Some(&wanted), Data::File(archive.member(&wanted)?)));
            }
        }
        self.unused.extend(members);
        Ok(())
    }

    /// A variable that no input is named for takes the one file that spells it, as `red.npy` does `red`.
    fn name_files_by_their_stems(&mut self) {
        for variable in
            self.variables.iter().filter(|variable| !variable.is_optional && !is_placeholder(&variable.name))
        {
            let spells = |name: &String| spellings_of(variable).any(|spelling| spelling == name);
            let files: Vec<_> = self.stems.iter().filter(|(_, stem)| spells(stem)).collect();
            if let [(index, stem)] = files[..]
                && !self.values.iter().any(|value| value.name.as_ref().is_some_and(spells))
            {
                self.values[*index].name = Some(stem.clone());
            }
        }
    }

    /// The library would report a missing name too, but it doesn't know what else the archives hold.
    fn finish(self) -> Outcome<(Vec<Value>, Vec<InputArchive>)> {
        let may_give = |value: &Value, variable| {
            value.name.as_ref().is_none_or(|own| spellings_of(variable).any(|name| name == own))
        };
        let mut needed =
            self.variables.iter().filter(|variable| !variable.is_optional && !is_placeholder(&variable.name));
        match needed.find(|variable| !self.values.iter().any(|value| may_give(value, variable))) {
            Some(missing) if !self.unused.is_empty() => {
                let members = self.unused[..self.unused.len().min(20)].join(", ");
                Err(bad!("unknown name `{}`", missing.name).with_help(format!("the unused members are {members}")))
            }
            _ => Ok((self.values, self.archives)),
        }
    }
}

/// The names that an input for the variable may have, the better one first.
fn spellings_of(variable: &Variable) -> impl Iterator<Item = &String> {
    [&variable.name].into_iter().chain(&variable.normal_name)
}

fn is_identifier(name: &str) -> bool {
    let is_letter = |c: char| c == '_' || c.is_alphanumeric() || !c.is_ascii();
    name.starts_with(|first: char| !first.is_ascii_digit()) && name.chars().all(is_letter)
}

fn is_placeholder(name: &str) -> bool {
    name.strip_prefix('_').is_some_and(|number| number.parse::<usize>().is_ok())
}

fn is_path(text: &str) -> bool {
    let lower = text.to_ascii_lowercase();
    let is_there = Path::new(text).metadata().is_ok_and(|found| !found.is_dir());
    lower.ends_with(".npy") || lower.ends_with(".npz") || text.contains('/') || is_there
}
