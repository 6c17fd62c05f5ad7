//! The types of what crosses the boundary beside batches. The shim's classes are generated from them.
//!
//! Arguments and replies are JSON. An object that stays in Rust crosses as a [`Handle`], and bulk that the shim only
//! carries between the driver and its tasks as [`Packed`] bytes beside the JSON.

#[cfg(test)]
mod generate;

use std::borrow::Cow;
use std::marker::PhantomData;

use ferrolake_core::error::internal;
use ferrolake_core::{Environment, Result};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

#[cfg(test)]
pub use self::generate::Signature;
use crate::handles;

/// A type that the shim knows only by this name.
pub trait Opaque {
    const NAME: &str;
}

#[derive(Serialize, Deserialize)]
#[serde(transparent, bound = "")]
pub struct Handle<T>(i64, #[serde(skip)] PhantomData<T>);

impl<T: Send + 'static> Handle<T> {
    /// The shim closes it.
    pub fn open(object: T) -> Self {
        Self(handles::open(object), PhantomData)
    }

    pub fn id(&self) -> i64 {
        self.0
    }

    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> Result<R>) -> Result<R> {
        handles::with(self.0, work)
    }

    /// For work that cannot fail.
    pub fn map<R>(&self, work: impl FnOnce(&mut T) -> R) -> Result<R> {
        self.with(|object| Ok(work(object)))
    }
}

/// The position of a value among the byte arrays that come with a request or go with its reply.
#[derive(Serialize, Deserialize)]
#[serde(transparent, bound = "")]
pub struct Packed<T>(usize, #[serde(skip)] PhantomData<T>);

/// An argument that the driver turns into JSON once, for all of its tasks to pass on.
#[derive(Deserialize)]
#[serde(transparent)]
pub struct Encoded<T>(pub T);

impl<T: Opaque> JsonSchema for Handle<T> {
    fn schema_name() -> Cow<'static, str> {
        format!("{}Handle", T::NAME).into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"crosses": "handle"})
    }
}

impl<T: Opaque> JsonSchema for Packed<T> {
    fn schema_name() -> Cow<'static, str> {
        T::NAME.into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"crosses": "packed"})
    }
}

impl<T: JsonSchema> JsonSchema for Encoded<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        format!("Encoded{}", T::schema_name()).into()
    }

    fn json_schema(types: &mut SchemaGenerator) -> Schema {
        json_schema!({"encoded": types.subschema_for::<T>()})
    }
}

/// One request that is being answered.
pub struct Call<'a> {
    pub environment: &'a Environment,
    payloads: Vec<Vec<u8>>,
    /// Hands bytes to the JVM at once, so that the tasks of a large table are never all held here.
    attach: &'a mut dyn FnMut(&[u8]) -> Result<()>,
    attached: usize,
}

impl<'a> Call<'a> {
    pub fn new(
        environment: &'a Environment,
        payloads: Vec<Vec<u8>>,
        attach: &'a mut dyn FnMut(&[u8]) -> Result<()>,
    ) -> Self {
        Self { environment, payloads, attach, attached: 0 }
    }

    pub fn pack<T: Serialize>(&mut self, value: &T) -> Result<Packed<T>> {
        (self.attach)(&encode(value))?;
        self.attached += 1;
        Ok(Packed(self.attached - 1, PhantomData))
    }

    pub fn pack_each<T: Serialize>(&mut self, values: impl IntoIterator<Item = T>) -> Result<Vec<Packed<T>>> {
        values.into_iter().map(|value| self.pack(&value)).collect()
    }

    pub fn bytes_of<T>(&self, packed: &Packed<T>) -> Result<&[u8]> {
        self.payloads.get(packed.0).map(Vec::as_slice).ok_or_else(|| internal("A request lacks its payload."))
    }

    pub fn unpack<T: DeserializeOwned>(&self, packed: &Packed<T>) -> Result<T> {
        decode(self.bytes_of(packed)?)
    }
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    serde_json::from_slice(bytes)
        .map_err(|error| internal(format!("A message of the shim is not valid: {error}")))
}

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("messages have text keys")
}

pub struct Request {
    pub name: &'static str,
    pub answer: fn(&mut Call, &[u8]) -> Result<Vec<u8>>,
    #[cfg(test)]
    pub signature: fn(&mut SchemaGenerator) -> Signature,
}

/// Makes each function a request, and lists them all as `REQUESTS`.
///
/// In the shim, one whose first argument is named `this` is a method of that handle, and any other one of `Core`.
macro_rules! requests {
    ($($(#[doc = $doc:literal])*
    fn $name:ident($call:tt: &mut Call $(, $argument:ident: $type:ty)* $(,)?) -> $reply:ty $body:block)*) => {
        $($(#[doc = $doc])* fn $name($call: &mut Call $(, $argument: $type)*) -> $reply $body)*

        pub const REQUESTS: &[$crate::wire::Request] = &[$($crate::wire::Request {
            name: concat!(module_path!(), "::", stringify!($name)),
            answer: |call, json| {
                #[derive(serde::Deserialize)]
                #[serde(deny_unknown_fields)]
                struct Arguments { $($argument: $type,)* }
                let Arguments { $($argument,)* } = $crate::wire::decode(json)?;
                Ok($crate::wire::encode(&$name(call $(, $argument)*)?))
            },
            #[cfg(test)]
            signature: |types| $crate::wire::Signature {
                doc: concat!($($doc),*),
                arguments: vec![$((stringify!($argument), types.subschema_for::<$type>())),*],
                reply: $crate::wire::Signature::reply(types, std::marker::PhantomData::<$reply>),
            },
        },)*];
    };
}

pub(crate) use requests;
