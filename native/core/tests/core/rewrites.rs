//! Row changes against a model of the table.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::{ArrayRef, Int32Array};
use fastrand::Rng;
use ferrolake_core::Condition;
use ferrolake_core::transaction::Transaction;
use ferrolake_core::write::Rewriter;
use serde_json::{Value, json};

use crate::random::pick;
use crate::table::{Table, commit, everything, long, longs, spec, struct_of};

const UPDATE: i32 = 0;
const DELETE: i32 = 1;
const INSERT: i32 = 2;

/// Unit, position, clause, and then `id`, `value` and the partition column `p`.
type Change = [i64; 6];

fn table() -> Table {
    let mut table = Table::absent();
    table.write_settings = json!({"rowGroupRows": 200, "codec": "none"});
    table.create(&struct_of(&["id", "value", "p"].map(|name| (name, json!("long")))), &["p"]);
    table.append(&[longs(0..3000), longs(0..3000), longs((0..3000).map(|id| id % 2))]);
    table
}

fn rewrite_spec(table: &Table, transaction: &Transaction) -> Value {
    json!({"write": table.write_spec(transaction), "read": {"batchRows": 64}, "zone": "UTC", "valueColumns": [0, 1, 2],
        "clauses": [{"update": [1, 2]}, "delete", "insert"], "allowsRepeats": false, "keyColumns": [0], "writesChanges": false})
}

fn batch(changes: &[Change]) -> Vec<ArrayRef> {
    let mut columns: Vec<_> =
        (0..6).map(|column| longs(changes.iter().map(|change| change[column]))).collect();
    columns[2] = Arc::new(Int32Array::from_iter_values(changes.iter().map(|change| change[2] as i32)));
    columns
}

#[test]
fn changed_rows_change_and_all_others_stay() {
    let addressed =
        struct_of(&["_ferrolake_unit", "_ferrolake_position", "id"].map(|name| (name, json!("long"))))
            .to_string();
    let mut leftovers = 0;
    for seed in 0..8 {
        let (rng, table) = (&mut Rng::with_seed(seed), table());
        let mut model: BTreeMap<i64, [i64; 2]> = (0..3000).map(|id| (id, [id, id % 2])).collect();
        for round in 1..3 {
            let (mut transaction, one_in) = (table.begin(), pick(rng, &[1, 3, 900]));
            for (task, units) in table.tasks(&everything()).unwrap().into_iter().enumerate() {
                let new_id = round * 10_000 + task as i64;
                let mut changes = vec![[0, 0, INSERT.into(), new_id, 0, 5]];
                model.insert(new_id, [0, 5]);
                for row in table.read_task(&addressed, &everything(), task, units.clone()).unwrap() {
                    if rng.u32(..one_in) == 0 {
                        let (id, clause, values) =
                            (long(&row[2]), pick(rng, &[UPDATE, DELETE, -1]), [rng.i64(..), rng.i64(0..3)]);
                        changes.push([long(&row[0]), long(&row[1]), clause.into(), -1, values[0], values[1]]);
                        match clause {
                            UPDATE => model.insert(id, values),
                            DELETE => model.remove(&id),
                            _ => None,
                        };
                    }
                }
                let mut rewriter = Rewriter::new(
                    &table.environment,
                    spec(rewrite_spec(&table, &transaction)),
                    task as u32,
                    units,
                )
                .unwrap();
                changes
                    .chunks(pick(rng, &[1, 37, 5000]))
                    .for_each(|changes| rewriter.apply(&batch(changes)).unwrap());
                transaction.accept(rewriter.finish().unwrap()).unwrap();
            }
            let rewrite = rewrite_spec(&table, &transaction);
            leftovers += table.complete(&mut transaction, &rewrite);
            commit(&mut transaction).unwrap();
            let rows = table.rows(&everything()).unwrap();
            let found: Vec<_> =
                rows.iter().map(|row| (long(&row[0]), [long(&row[1]), long(&row[2])])).collect();
            assert!(found == Vec::from_iter(model.clone()), "seed {seed}, round {round}");
        }
    }
    assert!(leftovers > 0, "no file was changed in only some of its parts");
}

#[test]
fn a_row_matched_twice_is_refused_even_across_batches() {
    let table = table();
    let units = table.tasks(&everything()).unwrap().remove(0);
    let mut rewriter =
        Rewriter::new(&table.environment, spec(rewrite_spec(&table, &table.begin())), 0, units).unwrap();
    rewriter.apply(&batch(&[[0, 3, -1, 0, 0, 0]])).unwrap();
    let error = rewriter.apply(&batch(&[[0, 3, UPDATE.into(), 0, 0, 0]])).unwrap_err();
    assert_eq!(error.condition, Condition::MultipleMatches);
    assert!(error.message.contains("(id = 6)"), "{error}");
}
