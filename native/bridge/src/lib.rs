//! The JNI entry points of `io.ferrolake.bridge.Native`.
//!
//! Batches cross through the Arrow C data interface. Everything else is a JSON request.

mod batches;
mod guard;
mod handles;
mod host;
mod memory;
mod requests;
mod stores;

use std::ffi::c_void;

use jni::objects::{JByteArray, JClass, JObject, JValue};
use jni::sys::{JNI_ERR, JNI_VERSION_1_8, jboolean, jint, jlong};
use jni::{JNIEnv, JavaVM};

use self::batches::{Receiver, Sender};
use self::guard::{guarded, jni_error};

#[unsafe(no_mangle)]
pub extern "system" fn JNI_OnLoad(vm: JavaVM, _: *mut c_void) -> jint {
    host::install(vm).map_or(JNI_ERR, |()| JNI_VERSION_1_8)
}

#[unsafe(no_mangle)]
pub extern "system" fn Java_io_ferrolake_bridge_Native_call<'a>(
    mut env: JNIEnv<'a>,
    _: JClass,
    store: JObject,
    request: JByteArray,
    payload: JByteArray,
    attachments: JObject,
) -> JByteArray<'a> {
    guarded(&mut env, |env| {
        let request = env.convert_byte_array(&request).map_err(jni_error)?;
        let payload = env.convert_byte_array(&payload).map_err(jni_error)?;
        let store = (!store.is_null()).then(|| env.new_global_ref(&store)).transpose().map_err(jni_error)?;
        let mut attach = |bytes: Vec<u8>| {
            let array = env.byte_array_from_slice(&bytes).map_err(jni_error)?;
            env.call_method(&attachments, "add", "(Ljava/lang/Object;)Z", &[JValue::Object(&array)])
                .and_then(|_| env.delete_local_ref(array))
                .map_err(jni_error)
        };
        let reply = requests::answer(&host::environment(store)?, &request, &payload, &mut attach)?;
        env.byte_array_from_slice(reply.to_string().as_bytes()).map_err(jni_error)
    })
}

#[unsafe(no_mangle)]
pub extern "system" fn Java_io_ferrolake_bridge_Native_nextBatch(
    mut env: JNIEnv,
    _: JClass,
    sender: jlong,
) -> jlong {
    guarded(&mut env, |_| handles::with(sender, Sender::next_address))
}

#[unsafe(no_mangle)]
pub extern "system" fn Java_io_ferrolake_bridge_Native_currentUnit(
    mut env: JNIEnv,
    _: JClass,
    sender: jlong,
) -> jint {
    guarded(&mut env, |_| {
        handles::with(sender, |sender: &mut Sender| Ok(sender.reader()?.unit_index() as jint))
    })
}

/// # Safety
/// `address` must hold an `ArrowArray`: a struct of the receiver's columns.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn Java_io_ferrolake_bridge_Native_writeBatch(
    mut env: JNIEnv,
    _: JClass,
    receiver: jlong,
    address: jlong,
) -> jboolean {
    // SAFETY: the caller's promise is passed on.
    guarded(&mut env, |_| {
        handles::with(receiver, |receiver: &mut Receiver| unsafe { receiver.receive(address) })
    })
    .into()
}

#[unsafe(no_mangle)]
pub extern "system" fn Java_io_ferrolake_bridge_Native_close(mut env: JNIEnv, _: JClass, handle: jlong) {
    guarded(&mut env, |_| {
        handles::close(handle);
        Ok(())
    });
}
