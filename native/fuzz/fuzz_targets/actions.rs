#![no_main]

use ferrolake_core::log::{FileBatch, Wanted};
use ferrolake_core::protocol::{Action, Definition};

libfuzzer_sys::fuzz_target!(|line: &[u8]| {
    let Ok(action) = Action::parse(line) else { return };
    if let Some(add) = action.add {
        let _ = FileBatch::from_adds("file:/t", &[add], &Wanted { leaves: [].into(), text: true });
    }
    if let (Some(protocol), Some(metadata)) = (action.protocol, action.meta_data) {
        let _ = Definition::new("file:/t".into(), protocol, metadata).map(|table| table.check_writable());
    }
});
