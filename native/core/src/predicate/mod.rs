//! Pushed-down filters.
//!
//! A predicate only ever rules rows out. Spark or an `expression` evaluates the real condition on those that
//! remain, so whatever cannot be expressed here is simply true.

mod bounds;
mod filter;
mod rows;
mod set;

use std::ops::{Bound, RangeBounds};

pub use bounds::Bounds;
pub use filter::Filter;
pub use set::ValueSet;

use crate::protocol::Scalar;
use crate::protocol::definition::Leaf;

type Value = Scalar<'static>;

/// A condition on one column. Only `IsNull` accepts a null.
#[derive(Clone, Debug, PartialEq)]
pub enum Test {
    IsNull,
    IsNotNull,
    Range(Bound<Value>, Bound<Value>),
    In(ValueSet),
    NotIn(ValueSet),
}

impl Test {
    pub fn accepts(&self, value: &Scalar) -> bool {
        match self {
            Self::IsNull => false,
            Self::IsNotNull => true,
            Self::Range(low, high) => (low.as_ref(), high.as_ref()).contains(value),
            Self::In(values) => values.binary_search(value).is_ok(),
            Self::NotIn(values) => values.binary_search(value).is_err(),
        }
    }
}

/// Has no negation: that was pushed into the tests, where a null stays rejected.
#[derive(Clone, Debug, PartialEq)]
pub enum Node {
    All(Vec<Node>),
    Any(Vec<Node>),
    /// A test of the column at this position in [`Predicate::columns`].
    Test(usize, Test),
}

impl Node {
    pub const TRUE: Self = Self::All(Vec::new());
    pub const FALSE: Self = Self::Any(Vec::new());

    /// Whether some row may pass, given whether some row may pass each test.
    pub fn may_match(&self, may_pass: &mut dyn FnMut(usize, &Test) -> bool) -> bool {
        match self {
            Self::All(nodes) => nodes.iter().all(|node| node.may_match(may_pass)),
            Self::Any(nodes) => nodes.iter().any(|node| node.may_match(may_pass)),
            Self::Test(column, test) => may_pass(*column, test),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Predicate {
    pub columns: Vec<Leaf>,
    pub root: Node,
}

impl Predicate {
    pub const TRUE: Self = Self { columns: Vec::new(), root: Node::TRUE };

    pub fn any_present(columns: Vec<Leaf>) -> Self {
        let root = Node::Any((0..columns.len()).map(|column| Node::Test(column, Test::IsNotNull)).collect());
        Self { columns, root }
    }

    /// Also asks that a column passes one of the tests.
    pub fn and_any(&self, column: &Leaf, tests: Vec<Test>) -> Self {
        let mut narrower = self.clone();
        let column = narrower.position(column);
        let any = filter::any(tests.into_iter().map(|test| Node::Test(column, test)).collect());
        Self { root: filter::all(vec![narrower.root, any]), columns: narrower.columns }
    }

    /// What is left once `decide` has answered the tests that it can answer for every row.
    pub fn simplify(&self, decide: &mut dyn FnMut(&Leaf, &Test) -> Option<bool>) -> Self {
        let mut simpler = Self::TRUE;
        simpler.root = simpler.adopt(&self.root, &self.columns, decide);
        simpler
    }

    fn adopt(
        &mut self,
        node: &Node,
        columns: &[Leaf],
        decide: &mut dyn FnMut(&Leaf, &Test) -> Option<bool>,
    ) -> Node {
        match node {
            Node::All(nodes) => {
                filter::all(nodes.iter().map(|node| self.adopt(node, columns, decide)).collect())
            }
            Node::Any(nodes) => {
                filter::any(nodes.iter().map(|node| self.adopt(node, columns, decide)).collect())
            }
            Node::Test(column, test) => match decide(&columns[*column], test) {
                Some(true) => Node::TRUE,
                Some(false) => Node::FALSE,
                None => Node::Test(self.position(&columns[*column]), test.clone()),
            },
        }
    }

    fn position(&mut self, leaf: &Leaf) -> usize {
        self.columns.iter().position(|known| known == leaf).unwrap_or_else(|| {
            self.columns.push(leaf.clone());
            self.columns.len() - 1
        })
    }
}
