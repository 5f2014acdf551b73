//! Compiles the .proto files. Their enums are `plenum_api`'s own, so that each word has one type.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=proto");
    let files = protox::compile(["link.proto"], ["proto"])?;
    let mut builder = tonic_prost_build::configure().bytes(".plenum.link");
    for shared in files.file.iter().flat_map(|file| &file.enum_type) {
        let name = shared.name();
        builder = builder.extern_path(format!(".plenum.{name}"), format!("::plenum_api::{name}"));
    }
    builder.compile_fds(files)?;
    Ok(())
}
