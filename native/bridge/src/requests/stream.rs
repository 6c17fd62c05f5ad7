//! Requests on a table that is read as a stream.

use ferrolake_core::Result;
use ferrolake_core::scan::Packing;
use ferrolake_core::stream::{Limits, Offset, Stream};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Attach, bytes};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Request {
    EndAfter { start: Offset, resumes: bool, limits: Limits },
    Plan { start: Offset, end: Offset, packing: Packing },
}

impl Request {
    pub fn answer(self, stream: &mut Stream, attach: Attach) -> Result<Value> {
        Ok(match self {
            Self::EndAfter { start, resumes, limits } => json!(stream.end_after(start, resumes, limits)?),
            Self::Plan { start, end, packing } => {
                stream.plan(start, end, &packing)?.iter().try_for_each(|units| attach(bytes(units)))?.into()
            }
        })
    }
}
