//! What ALTER TABLE makes of a table's columns, and what it refuses.

use ferrolake_core::Condition;
use ferrolake_core::protocol::column_edits::{ColumnEdit, EditedColumns, edit_columns};
use serde_json::{Value, json};

use crate::table::{Table, commit, spec, struct_of};

fn array(element: Value) -> Value {
    json!({"type": "array", "elementType": element, "containsNull": false})
}

fn longs(names: &[&str]) -> Value {
    struct_of(&names.iter().map(|name| (*name, json!("long"))).collect::<Vec<_>>())
}

/// Has `id`, and `m`, a map to arrays of structs of `x` and `y`.
fn nested(mapping: &str, id_metadata: Value) -> Table {
    let map = json!({"type": "map", "keyType": "long", "valueType": array(longs(&["x", "y"])), "valueContainsNull": false});
    let mut schema = struct_of(&[("id", json!("long")), ("m", map)]);
    schema["fields"][0]["metadata"] = id_metadata;
    let table = Table::absent();
    table.create(&schema, &[]);
    table.set("delta.columnMapping.mode", mapping);
    table
}

fn add(path: &str, data_type: Value, place: Value) -> (&str, Value) {
    let column = struct_of(&[(path.rsplit('.').next().unwrap(), data_type)]).to_string();
    (path, json!({"add": {"column": column, "place": place}}))
}

fn dropping(path: &str) -> (&str, Value) {
    (path, json!({"drop": {"ifExists": false}}))
}

fn edit(table: &Table, edits: &[(&str, Value)]) -> Result<EditedColumns, Condition> {
    let edit = |(path, action): &(&str, Value)| {
        spec(json!({"path": path.split('.').collect::<Vec<_>>(), "action": action}))
    };
    let edits: Vec<ColumnEdit> = edits.iter().map(edit).collect();
    let table = &table.latest().unwrap().definition;
    edit_columns(table, table.metadata.schema_string.as_ref().unwrap(), &edits)
        .map_err(|error| error.condition)
}

fn edited(table: &Table, edits: &[(&str, Value)]) -> Value {
    edit(table, edits).unwrap().schema.parse().unwrap()
}

#[test]
fn fields_come_move_and_go_inside_an_array_inside_a_map() {
    let table = nested("name", json!({}));
    let names = |edits: &[(&str, Value)]| -> String {
        let inner = &edited(&table, edits)["fields"][1]["type"]["valueType"]["elementType"];
        inner["fields"].as_array().unwrap().iter().map(|field| field["name"].as_str().unwrap()).collect()
    };
    let new = |place| add("m.value.element.z", json!("date"), place);
    assert_eq!(names(&[new(json!("first"))]), "zxy");
    assert_eq!(names(&[new(json!({"after": "x"}))]), "xzy");
    assert_eq!(names(&[new(json!("last"))]), "xyz");
    assert_eq!(names(&[("m.value.element.x", json!({"move": {"after": "y"}}))]), "yx");
    assert_eq!(names(&[("m.value.element.x", json!({"rename": "w"}))]), "wy");
    let again = ("m.value.element.x", json!({"drop": {"ifExists": true}}));
    assert_eq!(names(&[dropping("m.value.element.x"), again]), "y");
}

#[test]
fn an_edit_changes_only_what_it_names() {
    let table = nested("name", json!({}));
    for (path, action, place, value) in [
        ("id", json!({"setType": r#""double""#}), "/fields/0/type", json!("double")),
        ("m.key", json!({"setType": r#""double""#}), "/fields/1/type/keyType", json!("double")),
        ("id", json!({"setNullable": false}), "/fields/0/nullable", json!(false)),
        ("m.value", json!({"setNullable": true}), "/fields/1/type/valueContainsNull", json!(true)),
        (
            "m.value.element",
            json!({"setNullable": true}),
            "/fields/1/type/valueType/containsNull",
            json!(true),
        ),
    ] {
        let mut wanted = edited(&table, &[]);
        *wanted.pointer_mut(place).unwrap() = value;
        assert_eq!(edited(&table, &[(path, action)]), wanted, "{place}");
    }
    let mut wanted = edited(&table, &[]);
    let set = ("id", json!({"setDefault": "1"}));
    assert_eq!(edited(&table, &[set.clone(), ("id", json!("dropDefault"))]), wanted);
    wanted["fields"][0]["metadata"]["CURRENT_DEFAULT"] = "1".into();
    wanted["fields"][0]["metadata"]["comment"] = "key".into();
    assert_eq!(edited(&table, &[set, ("id", json!({"setComment": "key"}))]), wanted);
}

#[test]
fn each_fault_has_its_condition() {
    use Condition::*;
    let (plain, mapped) = (nested("none", json!({})), nested("name", json!({"delta.identity.start": 1})));
    let new = |data_type| add("n", data_type, json!("last"));
    let new_with = |key: &str, value| {
        let mut column = longs(&["n"]);
        column["fields"][0][key] = value;
        ("n", json!({"add": {"column": column.to_string(), "place": "last"}}))
    };
    let (required, repeating) = (new_with("nullable", json!(false)), new(array(longs(&["a", "A"]))));
    for (table, edits, condition) in [
        (&plain, vec![("id", json!({"rename": "key"}))], RenameNeedsMapping),
        (&plain, vec![dropping("m.key")], DropNeedsMapping),
        (&mapped, vec![dropping("m.key")], DropInCollection),
        (&mapped, vec![dropping("m.value.element.x"), dropping("m.value.element.y")], DropLastField),
        (&mapped, vec![dropping("m"), dropping("m.value.element.y")], FieldNotFound),
        (&mapped, vec![("id", json!({"setType": r#""double""#}))], IdentityAltered),
        (&mapped, vec![dropping("id"), new(json!("long"))], IdentityReplaced),
        (&plain, vec![("m.value", json!({"setComment": ""}))], CommentInCollection),
        (&plain, vec![("m.value", json!({"setDefault": "1"}))], DefaultsNotEnabled),
        (&plain, vec![("m.key", json!({"setNullable": true}))], ChangeColumn),
        (&plain, vec![("m.key", json!({"move": "first"}))], PlaceOutsideStruct),
        (&plain, vec![("id", json!({"move": {"after": "id"}}))], PlaceNotFound),
        (&plain, vec![required.clone(), repeating], DuplicateAddedColumns),
        (&plain, vec![required], NotAllowed),
        (&plain, vec![new_with("metadata", json!({"CURRENT_DEFAULT": "1"}))], DefaultOfAddedColumn),
    ] {
        assert_eq!(edit(table, &edits).unwrap_err(), condition, "{edits:?}");
    }
}

#[test]
fn replace_columns_keeps_the_spelling_and_metadata_of_those_that_stay() {
    let table = Table::absent();
    table.create(&struct_of(&[("list", array(longs(&["x"])))]), &[]);
    table.set("delta.columnMapping.mode", "name");
    let before = table.latest().unwrap().definition.physical.clone();
    let stated = edit(&table, &[dropping("list"), add("LIST", array(longs(&["X"])), json!("last"))]).unwrap();
    assert!(stated.replaces_all);

    let mut transaction = table.begin();
    transaction.define(spec(json!({"kind": "replaceColumns", "schema": stated.schema}))).unwrap();
    commit(&mut transaction).unwrap();
    let after = &table.latest().unwrap().definition;
    assert_eq!((after.schema[0].name.as_str(), &after.physical), ("list", &before));
}
