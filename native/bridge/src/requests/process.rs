//! Requests about the library itself.

use ferrolake_core::Result;
use schemars::JsonSchema;
use serde::Serialize;

use crate::memory;
use crate::wire::{Call, requests};

/// The bytes that the library has allocated.
#[derive(Serialize, JsonSchema)]
struct NativeMemory {
    held: u64,
    peak: u64,
}

requests!(
    fn native_memory(_: &mut Call) -> Result<NativeMemory> {
        Ok(NativeMemory { held: memory::held() as u64, peak: memory::peak() as u64 })
    }

    fn clear_cache(call: &mut Call) -> Result<()> {
        call.environment.cache.clear();
        Ok(())
    }
);
