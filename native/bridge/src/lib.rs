//! The JNI library that the Spark shim loads.
