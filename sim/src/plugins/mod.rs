//! The user's own code in a run: suppliers, invariants, flaws and a store. Each run gets new ones.

mod blame;
mod invariant;
mod supplier;
mod test;

use std::{
    collections::BTreeMap,
    fmt,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::Arc,
};

use futures_util::future::LocalBoxFuture;
use handsim_actors::Ports;
use handsim_policy::{SourceName, Text};
use handsim_storage::{Store, StoreClock};
pub(crate) use supplier::{CRASH_FORMS, OwnSuppliers};
pub use supplier::{Call, Stop, Supplier};
pub use test::{Test, TestError};

use crate::invariants::Invariant;

type Maker<T> = Arc<dyn Fn() -> Box<T> + Send + Sync>;
type Planter = Arc<dyn Fn(&mut Ports) + Send + Sync>;
pub(crate) type StoreMaker = Arc<dyn Fn(StoreClock) -> LocalBoxFuture<'static, Box<dyn Store>> + Send + Sync>;

/// What a [`Test`] has plugged in. The default is nothing, which costs nothing.
#[derive(Clone, Default)]
pub struct Plugins(Option<Arc<Parts>>);

#[derive(Clone, Default)]
struct Parts {
    suppliers: BTreeMap<SourceName, Maker<dyn Supplier>>,
    invariants: Vec<Maker<dyn Invariant>>,
    flaws: Vec<(Text, Planter)>,
    store: Option<StoreMaker>,
}

impl Plugins {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// As a failure file lists them.
    pub(crate) fn names(&self) -> Vec<Text> {
        let Some(parts) = &self.0 else { return Vec::new() };
        let suppliers = parts.suppliers.keys().map(|name| format!("supplier {name}"));
        let invariants = self.invariants().map(|it| format!("invariant {}", it.about().0));
        let flaws = parts.flaws.iter().map(|(name, _)| format!("flaw {name}"));
        let store = parts.store.iter().map(|_| "store".into());
        suppliers.chain(invariants).chain(flaws).chain(store).map(Text::from).collect()
    }

    pub(crate) fn invariants(&self) -> impl Iterator<Item = Box<dyn Invariant>> {
        self.0.iter().flat_map(|parts| &parts.invariants).map(|make| make())
    }

    /// The sentence of the user's invariant of this name.
    pub(crate) fn rule(&self, invariant: &str) -> Option<&'static str> {
        self.invariants().map(|it| it.about()).find(|(name, _)| *name == invariant).map(|(_, rule)| rule)
    }

    pub(crate) fn has_flaw(&self) -> bool {
        self.0.as_ref().is_some_and(|parts| !parts.flaws.is_empty())
    }

    pub(crate) fn plant(&self, ports: &mut Ports) {
        self.0.iter().flat_map(|parts| &parts.flaws).for_each(|(_, plant)| plant(ports));
    }

    pub(crate) fn store(&self) -> Option<&StoreMaker> {
        self.0.as_ref()?.store.as_ref()
    }

    fn edit(&mut self) -> &mut Parts {
        Arc::make_mut(self.0.get_or_insert_default())
    }
}

impl fmt::Debug for Plugins {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.names().fmt(f)
    }
}

/// Runs the user's code. A panic in it is a finding like any other, so it comes back as its message.
fn guarded<T>(code: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(code)).map_err(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        text.unwrap_or("no message").into()
    })
}
