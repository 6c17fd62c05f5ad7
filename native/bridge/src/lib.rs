//! The JNI entry points of `io.ferrolake.bridge.Native`.
//!
//! Batches cross through the Arrow C data interface. Everything else is one of the typed `requests`.

mod batches;
mod guard;
mod handles;
mod host;
mod memory;
mod requests;
mod stores;
mod wire;

use std::ffi::c_void;

use jni::objects::{JByteArray, JClass, JObject, JObjectArray, JString, JValue};
use jni::sys::{JNI_ERR, JNI_VERSION_1_8, jboolean, jint, jlong};
use jni::{JNIEnv, JavaVM};

use self::batches::{Receiver, Sender};
use self::guard::{guarded, jni_error};
use self::wire::Call;

#[unsafe(no_mangle)]
pub extern "system" fn JNI_OnLoad(vm: JavaVM, _: *mut c_void) -> jint {
    host::install(vm).map_or(JNI_ERR, |()| JNI_VERSION_1_8)
}

#[unsafe(no_mangle)]
pub extern "system" fn Java_io_ferrolake_bridge_Native_call<'a>(
    mut env: JNIEnv<'a>,
    _: JClass,
    store: JObject,
    request: JString,
    arguments: JByteArray,
    payloads: JObjectArray,
    attachments: JObject,
) -> JByteArray<'a> {
    guarded(&mut env, |env| {
        let request = String::from(env.get_string(&request).map_err(jni_error)?);
        let arguments = env.convert_byte_array(&arguments).map_err(jni_error)?;
        let payloads = byte_arrays(env, &payloads).map_err(jni_error)?;
        let store = (!store.is_null()).then(|| env.new_global_ref(&store)).transpose().map_err(jni_error)?;
        let mut attach = |bytes: &[u8]| {
            let array = env.byte_array_from_slice(bytes).map_err(jni_error)?;
            env.call_method(&attachments, "add", "(Ljava/lang/Object;)Z", &[JValue::Object(&array)])
                .and_then(|_| env.delete_local_ref(array))
                .map_err(jni_error)
        };
        let environment = host::environment(store)?;
        let reply =
            requests::answer(&mut Call::new(&environment, payloads, &mut attach), &request, &arguments)?;
        env.byte_array_from_slice(&reply).map_err(jni_error)
    })
}

fn byte_arrays(env: &mut JNIEnv, arrays: &JObjectArray) -> jni::errors::Result<Vec<Vec<u8>>> {
    let copy = |env: &mut JNIEnv, at| {
        let array = JByteArray::from(env.get_object_array_element(arrays, at)?);
        let bytes = env.convert_byte_array(&array)?;
        env.delete_local_ref(array).map(|()| bytes)
    };
    (0..env.get_array_length(arrays)?).map(|at| copy(env, at)).collect()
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
