//! Splicing and deletion vectors against decoding and rewriting, and all three against a model.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::{ArrayRef, Int32Array};
use fastrand::Rng;
use ferrolake_core::protocol::{DataType, Field};
use ferrolake_core::write::Rewriter;
use serde_json::{Value, json};

use crate::cells::{self, Row};
use crate::random::{self, pick};
use crate::table::{Table, commit, everything, long, longs, spec, struct_of};

const ROWS: usize = 300;

/// One file whose first column is the position of each row.
fn table_of(rng: &mut Rng, fields: &[Field], columns: &[ArrayRef]) -> Table {
    let mut table = Table::absent();
    table.write_settings = json!({"rowGroupRows": pick(rng, &[40, 1000]), "pageRows": pick(rng, &[7, 1000])});
    table.create(&random::json_of(&DataType::Struct(fields.to_vec())), &[]);
    table.set("delta.enableDeletionVectors", "true");
    table.append_by_any_writer(rng, columns);
    table
}

/// The statistics and sizes of the files that it leaves.
fn change(seed: u64, way: &Value, memory_bytes: usize) -> (Vec<Option<String>>, Vec<i64>) {
    let rng = &mut Rng::with_seed(seed);
    let fields = [vec![Field::new("id", DataType::Long)], random::fields(rng, 2)].concat();
    let draw = |rng: &mut Rng| -> Vec<ArrayRef> {
        [longs(0..ROWS as i64)]
            .into_iter()
            .chain(fields[1..].iter().map(|field| random::column(rng, &field.data_type, ROWS)))
            .collect()
    };
    let old = draw(rng);
    let table = table_of(rng, &fields, &old);
    let mut model: BTreeMap<i64, Row> = (0..).zip(cells::rows(&old)).collect();
    let addressed =
        struct_of(&["_ferrolake_unit", "_ferrolake_position", "id"].map(|name| (name, json!("long"))))
            .to_string();
    let all = Vec::from_iter(0..fields.len());

    // Only vectors take a second round, because the ways leave rows in different units.
    for round in 0..if way["writesVectors"] == true { 2 } else { 1 } {
        let new: Vec<_> = draw(rng)
            .into_iter()
            .zip(&old)
            .map(|(new, old)| if rng.bool() { new } else { old.clone() })
            .collect();
        let assigned: Vec<_> = all.iter().copied().filter(|_| rng.u8(..4) > 0).collect();
        let (new_rows, one_in, deletes) = (cells::rows(&new), pick(rng, &[1, 5, 100]), rng.u8(..3) == 0);
        let mut transaction = table.begin();
        let mut settings = json!({"write": table.write_spec(&transaction), "read": {"batchRows": 32}, "zone": "UTC", "valueColumns": all,
            "clauses": [{"update": assigned}, "delete"], "allowsRepeats": false, "writesChanges": false});
        settings["write"]["memoryBytes"] = memory_bytes.into();
        settings.as_object_mut().unwrap().extend(way.as_object().unwrap().clone());
        if round == 1 && rng.bool() {
            settings["writesVectors"] = false.into();
        }
        for (task, units) in table.tasks(&everything()).unwrap().into_iter().enumerate() {
            let mut rows = table.read_task(&addressed, &everything(), task, units.clone()).unwrap();
            rows.retain(|_| rng.u32(..one_in) == 0);
            let mut rewriter =
                Rewriter::new(&table.environment, spec(settings.clone()), task as u32, units).unwrap();
            for rows in rows.chunks(pick(rng, &[3, 1000])) {
                let clauses: Vec<_> = rows.iter().map(|_| i32::from(deletes && rng.bool())).collect();
                let [units, positions, ids] =
                    [0, 1, 2].map(|column| longs(rows.iter().map(|row| long(&row[column]))));
                let values = arrow_select::take::take_arrays(&new, &ids, None).unwrap();
                rewriter
                    .apply(
                        &[vec![units, positions, Arc::new(Int32Array::from(clauses.clone()))], values]
                            .concat(),
                    )
                    .unwrap();
                for (id, clause) in rows.iter().map(|row| long(&row[2])).zip(clauses) {
                    assigned.iter().for_each(|column| {
                        model.get_mut(&id).unwrap()[*column] = new_rows[id as usize][*column].clone()
                    });
                    model.retain(|known, _| clause == 0 || *known != id);
                }
            }
            transaction.accept(rewriter.finish().unwrap()).unwrap();
        }
        table.complete(&mut transaction, &settings);
        commit(&mut transaction).unwrap();
        assert!(
            table.rows(&everything()).unwrap() == Vec::from_iter(model.values().cloned()),
            "seed {seed}, {way}"
        );
    }
    let selection = table.select(&everything()).unwrap();
    assert_eq!(selection.summary().rows, Some(model.len() as u64), "seed {seed}, {way}");
    selection.files().map(|(batch, row)| batch.add(row).unwrap()).map(|file| (file.stats, file.size)).unzip()
}

#[test]
fn every_way_leaves_the_same_rows_and_a_splice_the_same_statistics() {
    let mut spliced = 0;
    for seed in 0..80 {
        let memory_bytes = if seed % 3 == 0 { 20_000 } else { 1 << 26 };
        let [reference, splice, _] =
            [json!({"neverSplices": true}), json!({}), json!({"writesVectors": true})]
                .map(|way| change(seed, &way, memory_bytes));
        // With little memory, each way ends its files at other rows.
        if memory_bytes > 20_000 {
            assert_eq!(splice.0, reference.0, "seed {seed}");
            spliced += usize::from(splice.1 != reference.1);
        }
    }
    assert!(spliced > 5, "only {spliced} files were laid out differently by a splice");
}
