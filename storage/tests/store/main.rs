//! Both stores, against a real PostgreSQL.

mod alike;
mod concurrent;
mod convoys;
mod format;

use std::sync::LazyLock;

use handsim_storage::{
    Database, ManualClock, MemoryStore, PrivateServer, Scratch,
    conformance::{self, CHECKS},
};

/// One server for all the tests. It goes when this process does.
fn database() -> Database {
    static SERVER: LazyLock<PrivateServer> =
        LazyLock::new(|| PrivateServer::start().unwrap_or_else(|error| panic!("{error}")));
    SERVER.database()
}

#[test]
fn the_memory_store_conforms() {
    tokio_test::block_on(conformance::check(async |clock| MemoryStore::new(clock)));
}

#[tokio::test]
async fn the_postgres_store_conforms() {
    for (name, check) in CHECKS {
        println!("{name}");
        let clock = ManualClock::default();
        let scratch = Scratch::create(&database(), Some(clock.reader())).await.unwrap();
        check(&scratch.store, &clock).await;
        scratch.remove().await.unwrap();
    }
}
