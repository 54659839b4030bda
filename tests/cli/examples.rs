//! The examples, as modules: a binary for each would cost far more to link than to run.

#[path = "../../examples/embed.rs"]
mod embed;
#[path = "../../examples/library/flaw.rs"]
mod flaw;
#[path = "../../examples/library/invariant.rs"]
mod invariant;
#[path = "../../examples/library/store.rs"]
pub mod store;
#[path = "../../examples/library/supplier.rs"]
mod supplier;

#[test]
fn the_embedded_runtime_answers() {
    embed::main().unwrap();
}
