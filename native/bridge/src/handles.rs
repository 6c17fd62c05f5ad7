//! The objects that the JVM holds, by number.
//!
//! A number is never reused and never a pointer, so one that is closed, or of another type, gives an
//! error and not a crash.

use std::any::{Any, type_name};
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ferrolake_core::Result;
use ferrolake_core::error::internal;

type Objects = BTreeMap<i64, Arc<dyn Any + Send + Sync>>;

static OBJECTS: Mutex<Objects> = Mutex::new(BTreeMap::new());
static NEXT: AtomicI64 = AtomicI64::new(1);

fn objects() -> MutexGuard<'static, Objects> {
    OBJECTS.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn open<T: Send + 'static>(object: T) -> i64 {
    let handle = NEXT.fetch_add(1, Ordering::Relaxed);
    objects().insert(handle, Arc::new(Mutex::new(object)));
    handle
}

pub fn with<T: Send + 'static, R>(handle: i64, work: impl FnOnce(&mut T) -> Result<R>) -> Result<R> {
    let object = objects().get(&handle).cloned().and_then(|object| object.downcast::<Mutex<T>>().ok());
    let object =
        object.ok_or_else(|| internal(format!("Handle {handle} is no open {}.", type_name::<T>())))?;
    // A panic may have left the object half changed, so it is never used again.
    let mut object =
        object.lock().map_err(|_| internal(format!("An earlier use of handle {handle} failed.")))?;
    work(&mut object)
}

/// Closing twice is harmless.
pub fn close(handle: i64) {
    // Dropping may delete files, which must not happen under the lock.
    let object = objects().remove(&handle);
    drop(object);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_closed_or_mistyped_handle_is_an_error() {
        let handle = open(7u8);
        assert_eq!(with(handle, |value: &mut u8| Ok(*value)).unwrap(), 7);
        assert!(with(handle, |_: &mut String| Ok(())).is_err());
        close(handle);
        close(handle);
        assert!(with(handle, |_: &mut u8| Ok(())).is_err());
    }
}
