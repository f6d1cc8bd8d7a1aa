//! The manual's examples for the command line. `src/lib.rs` runs those in Rust, and the Python tests those in Python.

use std::fs;
use std::path::Path;

use crate::folder::Folder;

/// The page's blocks of code in one language.
fn blocks<'a>(page: &'a str, language: &'a str) -> impl Iterator<Item = &'a str> {
    let fenced = page.split("```").skip(1).step_by(2);
    fenced.filter_map(move |block| block.strip_prefix(language)?.strip_prefix('\n'))
}

/// A shown output may end in `…`, which stands for the rest.
#[test]
fn each_command_prints_what_is_shown() {
    let mut commands = 0;
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("docs")).unwrap() {
        let (page, folder) = (fs::read_to_string(entry.unwrap().path()).unwrap(), Folder::new());
        for example in blocks(&page, "console").flat_map(|block| block.split("$ mapfuse ").skip(1)) {
            let (command, shown) = example.split_once('\n').unwrap();
            let words = shlex::split(command).unwrap();
            let printed = folder.ok(&words.iter().map(String::as_str).collect::<Vec<_>>());
            match shown.strip_suffix("…\n") {
                Some(start) => assert!(printed.starts_with(start), "{command}\n{printed}"),
                None => assert_eq!(printed, shown, "{command}"),
            }
            commands += 1;
        }
    }
    assert!(commands > 10);
}

#[test]
fn the_case_file_passes() {
    let folder = Folder::new();
    folder.write("example.yaml", blocks(include_str!("../../docs/case-files.md"), "yaml").collect::<String>());
    assert!(folder.ok(&["check", "example.yaml"]).ends_with(" passed, 0 failed\n"));
}
