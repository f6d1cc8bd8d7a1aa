//! Any text is refused with a valid span, or gives a program that parses and types.

#![no_main]

libfuzzer_sys::fuzz_target!(|name: &str| {
    match mapfuse::demangle(name) {
        Err(error) => assert!(error.span().is_none_or(|span| name.get(span).is_some()), "{error:?}"),
        Ok(mapfuse::Demangled { program: Some(program), signature, .. }) => {
            let reparsed = program.to_string().parse().unwrap();
            mapfuse::explain(&reparsed, &signature, &Default::default()).unwrap().codelets(false);
        }
        Ok(_) => {}
    }
});
