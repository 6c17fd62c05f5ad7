//! The process that `integration-tests/long/faults` kills. Nearly all its time goes to files and commits.

use fastrand::Rng;
use ferrolake_core::log::Snapshot;

use super::statements::{Kind, Statement, create};
use crate::table::Table;

/// Version n upserts five keys from 7 n modulo 25 on. Prints each version that is acknowledged.
#[test]
#[ignore = "never ends"]
fn merge_until_killed() {
    let (environment, root) = (Table::absent().environment, std::env::var("FERROLAKE_TABLE").unwrap());
    loop {
        let Some(base) = Snapshot::latest(&environment, &root).unwrap() else {
            create(&environment, &root, &mut Rng::with_seed(root.len() as u64)).unwrap();
            continue;
        };
        let (id, first) = (base.version + 1, (base.version + 1) * 7 % 25);
        let statement = Statement { id, keys: first..first + 5, kind: Kind::Upsert };
        println!("acknowledged {}", statement.run(&environment, base, 0).unwrap().unwrap());
    }
}
