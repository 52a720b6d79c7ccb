//! The table of folders in `docs/architecture.md` is complete, and the imports follow its order.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use regex::Regex;

#[test]
fn a_folder_imports_only_from_the_folders_below_it() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let page = fs::read_to_string(root.join("docs/architecture.md")).unwrap();
    let row = Regex::new(r"(?m)^\| `([a-z]+)` \|").unwrap();
    let folders: Vec<&str> = row.captures_iter(&page).map(|row| row.extract::<1>().1[0]).collect();
    let on_disk = fs::read_dir(root.join("src")).unwrap().map(|entry| entry.unwrap().path());
    let on_disk: BTreeSet<_> = on_disk.filter(|path| path.is_dir()).collect();
    assert_eq!(on_disk, folders.iter().map(|folder| root.join("src").join(folder)).collect());

    let import = Regex::new(r"crate::(\{[^}]*\}|\w+)").unwrap();
    for (index, folder) in folders.iter().enumerate() {
        for file in walkdir::WalkDir::new(root.join("src").join(folder)) {
            let path = file.unwrap().into_path();
            if path.extension().is_none_or(|extension| extension != "rs") {
                continue;
            }
            for found in import.find_iter(&fs::read_to_string(&path).unwrap()) {
                let mut names = found.as_str().split(|c: char| !c.is_alphanumeric());
                let higher = names.find(|name| folders[..index].contains(name));
                assert_eq!(higher, None, "{} imports from a folder above it", path.display());
            }
        }
    }
}
