//! Gives the shared library the name that it is installed under, and keeps it loaded, since its threads never end.

fn main() {
    match std::env::var("CARGO_CFG_TARGET_OS").as_deref() {
        Ok("linux") => println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libmapfuse.so.0,-z,nodelete"),
        Ok("macos") => println!("cargo::rustc-cdylib-link-arg=-Wl,-install_name,@rpath/libmapfuse.0.dylib"),
        _ => {}
    }
}
