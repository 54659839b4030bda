//! Your own supplier, with a bug that only a crash in the middle of a call shows.

use std::collections::BTreeSet;

use handsim::{Call, Stop, Supplier, Test, policy::WriteKey};

/// Each field stands for a table, which outlives a crash.
#[derive(Default)]
struct Tickets {
    queues: Vec<String>,
    handled: BTreeSet<WriteKey>,
}

impl Supplier for Tickets {
    fn call(&mut self, call: &mut Call) -> Result<String, Stop> {
        let key = call.key.ok_or("A write needs a key.")?;
        if !self.handled.contains(&key) {
            self.queues.push(call.arguments["queue"].to_string());
            call.take_effect();
            // The bug: the ticket and its key are not stored in one transaction.
            call.may_crash()?;
            self.handled.insert(key);
        }
        Ok("Ticket opened.".into())
    }
}

#[test]
#[should_panic(expected = "tickets__create took effect twice")]
fn a_ticket_is_opened_once() {
    Test::load("support-desk").supplier("tickets", Tickets::default).seeds(0..300).assert_holds();
}
