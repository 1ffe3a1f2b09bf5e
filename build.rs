//! Compiles the catalog of translations, so that no run has to parse it.
//!
//! On Linux, also has the linker put the functions that an ordinary run needs side by side.
//!
//! The kernel maps code in blocks of 64 KiB, so a run that is scattered over the binary maps most of it.
//! `benches/hot_functions.rs` records the list. A list that is out of date costs memory, and nothing else.

use std::collections::BTreeSet;
use std::error::Error;
use std::path::Path;
use std::{env, fs, io};

const CATALOG: &str = "locales/zh.po";
const LIST: &str = "benches/hot_functions.txt";
/// What runs before `main`, which has no section by its name.
const BEFORE_MAIN: &str = "*crt*.o(.text) *(.text.startup .text.startup.*)";
/// These read only a small part of the script language.
const SIMPLER_LINKERS: [&str; 3] = ["mold", "gold", "wild"];

fn main() -> Result<(), Box<dyn Error>> {
    compile_catalog()?;
    Ok(order_functions()?)
}

/// Writes a `match` from each English message to its translation, for `src/locale.rs`.
fn compile_catalog() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={CATALOG}");
    let mut arms = String::new();
    for message in polib::po_file::parse(Path::new(CATALOG))?.messages().filter(|message| message.is_translated()) {
        arms += &format!("{:?} => {:?},\n", message.msgid(), message.msgstr()?);
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("zh.rs"), format!("match english {{\n{arms}_ => english }}"))?)
}

fn order_functions() -> io::Result<()> {
    println!("cargo::rerun-if-changed={LIST}");
    let setting = |name: &str| env::var(name).unwrap_or_default();
    let linking = setting("CARGO_ENCODED_RUSTFLAGS") + &setting("RUSTC_LINKER");
    let is_linux_release = setting("CARGO_CFG_TARGET_OS") == "linux" && setting("PROFILE") == "release";
    if !is_linux_release || SIMPLER_LINKERS.iter().any(|linker| linking.contains(linker)) {
        return Ok(());
    }
    let list = fs::read_to_string(LIST)?;
    // A name ends in a hash that depends on the compiler and on the source's origin. Where the hashes differ, each
    // function of the same name comes along, which still gives half of the gain.
    let unhashed: BTreeSet<String> =
        list.lines().filter_map(|name| Some(format!("{}17h*", name.rsplit_once("17h")?.0))).collect();
    let names = list.lines().chain(unhashed.iter().map(String::as_str));
    let sections: String = names.map(|name| format!("*(.text.{name} .text.unlikely.{name})\n")).collect();
    let script = Path::new(&setting("OUT_DIR")).join("hot_functions.ld");
    fs::write(&script, format!("SECTIONS {{ .text.hot : {{\n{BEFORE_MAIN}\n{sections}}} }} INSERT BEFORE .text;\n"))?;
    println!("cargo::rustc-link-arg-bins=-Wl,-T,{}", script.display());
    Ok(())
}
