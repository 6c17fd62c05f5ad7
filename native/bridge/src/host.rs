//! The JVM as the core's host: the static methods of `io.ferrolake.bridge.Host`.

use std::sync::{Arc, OnceLock};
use std::time::{SystemTime, UNIX_EPOCH};

use ferrolake_core::error::internal;
use ferrolake_core::log::LogCache;
use ferrolake_core::{Environment, Host, Result};
use jni::objects::{GlobalRef, JClass, JObject, JValue};
use jni::{JNIEnv, JavaVM};
use uuid::Uuid;

use crate::guard::jni_error;
use crate::stores::Stores;

static JVM: OnceLock<Arc<Jvm>> = OnceLock::new();

struct Jvm {
    vm: JavaVM,
    class: GlobalRef,
    cache: Arc<LogCache>,
}

/// Must run while the library loads: only then are classes found with our jar's class loader.
pub fn install(vm: JavaVM) -> jni::errors::Result<()> {
    let mut env = vm.get_env()?;
    let class = env.find_class("io/ferrolake/bridge/Host")?;
    let jvm = Arc::new(Jvm { class: env.new_global_ref(class)?, vm, cache: Arc::default() });
    JVM.get_or_init(|| jvm);
    Ok(())
}

fn jvm() -> Result<&'static Arc<Jvm>> {
    JVM.get().ok_or_else(|| internal("The library was not loaded by a JVM."))
}

pub fn current_thread() -> Result<JNIEnv<'static>> {
    jvm()?.vm.get_env().map_err(jni_error)
}

/// The environment of one request. `store` reaches files as its caller would.
pub fn environment(store: Option<GlobalRef>) -> Result<Environment> {
    let jvm = jvm()?;
    Ok(Environment {
        storage: Arc::new(Stores::new(store, jvm.clone())),
        host: jvm.clone(),
        cache: jvm.cache.clone(),
    })
}

impl Jvm {
    fn call<T>(&self, work: impl FnOnce(&mut JNIEnv, &JClass) -> jni::errors::Result<T>) -> Result<T> {
        let mut env = self.vm.get_env().map_err(jni_error)?;
        let result = env.with_local_frame(4, |env| work(env, self.class.as_obj().into()));
        // The core may call again before it returns, which JNI forbids while an exception is pending.
        if env.exception_check().map_err(jni_error)? {
            env.exception_describe().and_then(|()| env.exception_clear()).map_err(jni_error)?;
        }
        result.map_err(jni_error)
    }

    fn convert(&self, method: &str, zone: Option<&str>, micros: i64) -> Result<i64> {
        self.call(|env, class| {
            let zone = zone.map_or(Ok(JObject::null()), |zone| env.new_string(zone).map(JObject::from))?;
            env.call_static_method(
                class,
                method,
                "(Ljava/lang/String;J)J",
                &[(&zone).into(), JValue::Long(micros)],
            )?
            .j()
        })
    }
}

impl Host for Jvm {
    fn now_millis(&self) -> i64 {
        SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as i64)
    }

    fn new_id(&self) -> Uuid {
        Uuid::new_v4()
    }

    fn instant_in_zone(&self, zone: &str, local_micros: i64) -> Result<i64> {
        self.convert("instantInZone", Some(zone), local_micros)
    }

    fn rebase_julian_micros(&self, zone: Option<&str>, micros: i64) -> Result<i64> {
        self.convert("rebaseJulianMicros", zone, micros)
    }

    fn rebase_gregorian_micros(&self, zone: &str, micros: i64) -> Result<i64> {
        self.convert("rebaseGregorianMicros", Some(zone), micros)
    }

    fn warn(&self, message: &str) {
        let _ = self.call(|env, class| {
            let message = env.new_string(message)?;
            env.call_static_method(class, "warn", "(Ljava/lang/String;)V", &[(&message).into()]).map(drop)
        });
    }

    fn is_cancelled(&self) -> bool {
        self.call(|env, class| env.call_static_method(class, "isCancelled", "()Z", &[])?.z()).unwrap_or(false)
    }
}
