//! Turns each request into a Scala method: of its handle if it has one, and else of `Requests`.

use heck::ToLowerCamelCase;
use serde_json::{Map, Value};

use super::messages::Type;
use super::{Signature, scaladoc};

pub fn classes(types: &Map<String, Value>, requests: &[(&str, Signature)]) -> Vec<String> {
    let methods_of = |owner: Option<&String>| -> String {
        let own = requests.iter().filter(|(_, signature)| handle_of(signature).as_ref() == owner);
        own.map(|(path, signature)| method(path, signature)).collect()
    };
    let handle = |(name, _): (&String, &Value)| {
        format!(
            "class {name}(id: Long, core: Core) extends Handle(id, core) {{\n{}}}\nobject {name} {{\n  \
             def read(in: Reply): {name} = new {name}(in.long, in.core)\n}}\n",
            methods_of(Some(name))
        )
    };
    let handles = types.iter().filter(|(_, schema)| schema["crosses"] == "handle").map(handle);
    [format!("trait Requests extends Caller {{\n{}}}\n", methods_of(None))]
        .into_iter()
        .chain(handles)
        .collect()
}

fn handle_of(signature: &Signature) -> Option<String> {
    let (_, schema) = signature.arguments.first().filter(|(name, _)| *name == "this")?;
    Some(Type::of(schema.as_value()).name)
}

fn method(path: &str, Signature { doc, arguments, reply }: &Signature) -> String {
    let parameters: Vec<_> = (arguments.iter().filter(|(name, _)| *name != "this"))
        .map(|(name, schema)| Type::of(schema.as_value()).parameter(name))
        .collect();
    let fields: String =
        arguments.iter().map(|(name, _)| format!(", \"{name}\" -> {}", name.to_lower_camel_case())).collect();
    let reply = Type::of(reply.as_value());
    format!(
        "{}  def {}({}): {} =\n    {}\n",
        scaladoc("  ", doc),
        path.rsplit("::").next().unwrap().to_lower_camel_case(),
        parameters.join(", "),
        reply.name,
        reply.read(&format!("call(\"{path}\"{fields})"))
    )
}
