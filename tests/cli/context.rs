//! What crosses a handoff, what fits an input, and what the summary makes of that.

use handsim::storage::PrivateServer;
use sqlx::Connection;

use super::*;

#[test]
fn over_eight_hops_the_package_stays_level_and_the_transcript_grows() {
    let report = Folder::new().json("run eight-hops --seeds 0", 0);
    let column = |key: &str| -> Vec<u64> {
        report["handoffs"]["hops"].as_array().unwrap().iter().map(|hop| hop[key].as_u64().unwrap()).collect()
    };
    let (passed, whole) = (column("tokens"), column("transcript_tokens"));
    assert_eq!(column("handoffs"), [1; 8]);
    assert!(passed.iter().all(|tokens| tokens.abs_diff(passed[0]) <= 5), "{passed:?}");
    assert!(whole.windows(2).all(|pair| pair[1] > pair[0] + 100), "{whole:?}");
}

#[test]
fn a_question_or_a_read_that_an_earlier_hop_had_made_is_counted() {
    let steps = r#"say = "Hello."
        model.orders = [[{ call = "catalog__find", args.sku = "AAA-001" }, { ask = "Which?" }], { handoff = "desk" }]
        model.desk = [
          [{ call = "catalog__find", args.sku = "AAA-001" }, { call = "catalog__find", args.sku = "AAA-002" }],
          [{ ask = "Which?" }, { ask = "When?" }],
        ]
        [[stories.steps]]
        reply = "This."
        [[stories.steps]]
        reply = "This, I said.""#;
    let folder = Folder::new();
    folder.write("twice.toml", story(steps));
    folder
        .handsim("run twice.toml --seeds 0")
        .with_status(0)
        .saying("1 repeated question,")
        .saying("1 repeated retrieval");
}

/// `faithful-context` judges each input. This gives it every budget at which something more goes in.
#[test]
fn every_input_budget_from_tiny_to_ample_holds() {
    let folder = Folder::new();
    for budget in (0..=420).step_by(4) {
        let steps = r#"say = "An earlier message."
            [[stories.steps]]
            say = "The request."
            model.orders = [{ call = "catalog__find", args.sku = "AAA-001" }, { call = "ledger__get_order" }]
            expect = { outcome = "published", sees.orders = ["The request."] }"#;
        folder.write(
            &format!("all/{budget}.toml"),
            story(&format!("{steps}\n[agents.orders.budget]\ninput_tokens = {budget}")),
        );
    }
    let report = folder.json("run all --seeds 3", 0);
    assert!(report["probes"]["input-over-budget"].as_u64() > Some(100));
    assert_eq!(folder.json("run all/420.toml --seeds 0", 0)["probes"]["input-over-budget"], Value::Null);
}

#[test]
fn a_long_history_is_read_as_far_back_as_fits_however_much_was_deleted() {
    let mut steps = String::from("say = \"The very first.\"\n");
    for number in 0..60 {
        steps += &format!("[[stories.steps]]\nid = \"{number}\"\nsay = \"Filler.\"\n");
        steps +=
            &format!("[[stories.steps]]\ndelete = \"{number}\"\n[[stories.steps]]\ndelete = \"{number}.answer\"\n");
    }
    steps += "[[stories.steps]]\nsay = \"Well?\"\nexpect = { sees.orders = [\"very first\"], never_sees.orders = [\"Filler.\"] }\n";
    steps += &"[[stories.steps]]\nsay = \"More.\"\n".repeat(100);
    steps += "expect.never_sees.orders = [\"very first\"]\n[agents.orders.budget]\ninput_tokens = 600";
    Folder::new().write("long.toml", story(&steps)).handsim("run long.toml --seeds 3").with_status(0);
}

#[test]
fn a_supplier_that_forgets_keys_is_found_with_no_flaw_planted() {
    let steps = "say = \"Reserve.\"\nmodel.orders = [{ call = \"ledger__reserve\", args.count = 1 }]\n";
    let folder = Folder::new();
    folder.write("forgetful.toml", story(&format!("{steps}[suppliers.ledger]\nremembers_keys = \"10s\"")));
    folder.handsim("run forgetful.toml").with_status(1).saying(": one-effect").saying("the supplier forgot the key");
}

#[tokio::test(flavor = "multi_thread")]
async fn what_was_deleted_is_in_no_table() {
    let steps = r#"say = "Kept request."
        id = "kept"
        model.orders = [{ answer = "Erased answer." }]
        [[stories.steps]]
        say = "Erased request."
        id = "erased"
        model.orders = [{ handoff = "desk" }]
        model.desk = [{ answer = "Kept answer." }]
        [[stories.steps]]
        delete = "erased"
        [[stories.steps]]
        delete = "kept.answer""#;
    let (folder, server) = (Folder::new(), PrivateServer::start().unwrap());
    folder.write("gone.toml", story(steps));
    folder.handsim(&format!("replay gone.toml --keep --database-url '{}'", server.url())).with_status(0);
    let mut session = sqlx::PgConnection::connect(&server.url()).await.unwrap();
    let everything = "select string_agg(schema_to_xml(nspname, true, false, '')::text, '') from pg_namespace where nspname like 'handsim%'";
    let stored: String = sqlx::query_scalar(everything).fetch_one(&mut session).await.unwrap();
    assert!(
        stored.contains("Kept request.") && stored.contains("Kept answer.") && !stored.contains("Erased"),
        "{stored}"
    );
}
