//! Case files. Whatever is read can be written and read again, and fills its memory exactly.
#![no_main]

use adamant_triage::Case;
use adamant_triage::case::Contents;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(case) = Case::read(bytes).map_err(|error| error.to_string()) else { return };
    let text = case.to_text();
    assert_eq!(Case::read(text.as_bytes()).as_ref(), Ok(&case), "{text}");
    for object in case.memory.values().filter(|object| object.bytes() <= 4096) {
        if let Contents::Own(data) = &object.contents {
            assert_eq!(data.bytes(object.scalar(), object.cells()).len() as u64, object.bytes());
        }
    }
});
