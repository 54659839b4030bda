//! The store: typed reads and one atomic, guarded commit. It knows no rule of the contract.
//!
//! [`MemoryStore`] and [`PostgresStore`] behave alike, and [`conformance`] holds them to that.
//!
//! ```
//! use std::sync::Arc;
//!
//! use handsim_policy::Time;
//! use handsim_storage::{MemoryStore, Query, Store, conformance::fixture};
//!
//! # tokio_test::block_on(async {
//! let store = MemoryStore::new(Arc::new(|| Time(0)));
//! store.deploy(fixture::deployment()).await?;
//! let submit = fixture::submit(&store, "Hello.").await;
//!
//! // Sending a commit again is safe: the store answers with its first receipt.
//! let receipt = store.commit(submit.clone()).await?;
//! assert_eq!(store.commit(submit.clone()).await?, receipt);
//!
//! let snapshot = store.read(Query::Run(submit.change.case.first_run())).await?;
//! assert_eq!(snapshot.case.unwrap().version, 1);
//! # Ok::<(), handsim_storage::StoreError>(()) }).unwrap();
//! ```

pub mod conformance;
mod memory;
mod postgres;
mod store;

pub use memory::MemoryStore;
pub use postgres::{
    Attention, Database, DatabaseError, Fields, Finding, Installed, Notices, Overheard, PostgresStore, PrivateServer,
    Scratch, Subject,
};
pub use store::*;
