//! Where each marker was born: in what a user sent, a model said or a supplier returned.

use handsim_policy::{ActionId, CaseId, InteractionId, MemoryChange, MemoryId, Request, Scope, Texts};
use rustc_hash::FxHashMap;

use crate::{
    event::{ClientRequest, Event, StoreCall},
    markers::{Marker, markers},
};

/// Who wrote a text.
#[derive(Clone, Debug, PartialEq)]
pub enum Birth {
    Said(CaseId),
    Answered(InteractionId),
    /// It stands for every marker that its model was shown, without growing as they do.
    Written(ActionId),
    Returned(ActionId),
    /// A document with this label, as this search found it.
    Found(ActionId, Box<Scope>),
    Imported(MemoryId),
}

/// A text that is sent again is born again, and has a right to be wherever one of its births does.
#[derive(Default)]
pub struct Births(FxHashMap<Marker, (Birth, Vec<Birth>)>);

impl Births {
    pub(super) fn with_room(room: usize) -> Self {
        Self(FxHashMap::with_capacity_and_hasher(room, Default::default()))
    }

    /// Every birth of this marker.
    pub fn of(&self, marker: Marker) -> impl Iterator<Item = &Birth> {
        self.0.get(&marker).into_iter().flat_map(|(first, later)| [first].into_iter().chain(later))
    }

    pub(super) fn observe(&mut self, event: &Event) {
        match event {
            Event::Requested(visit) => match &visit.request {
                ClientRequest::Change(Request::Submit(it)) => {
                    self.add(&it.text, || {
                        Birth::Said(CaseId::submitted(&visit.caller.user, it.conversation, &it.client_id))
                    });
                }
                ClientRequest::Change(Request::Respond { interaction, text }) => {
                    self.add(text, || Birth::Answered(*interaction))
                }
                _ => {}
            },
            Event::ModelReceived { input, actions } => {
                for (position, action) in (0..).zip(actions) {
                    let id = ActionId { run: input.lease.run, turn: input.turn, position };
                    action.each_text(&mut |text| self.add(text, || Birth::Written(id)));
                }
            }
            Event::ToolReceived { dispatch, reply: Some(reply), .. } => {
                self.add(reply.as_ref().map_or_else(|error| error, |output| &output.text), || {
                    Birth::Returned(dispatch.action)
                });
                for document in reply.iter().flat_map(|output| &output.documents) {
                    self.add(&document.text, || Birth::Found(dispatch.action, document.scope.clone().into()));
                }
            }
            Event::Store { call: StoreCall::Amend(change), .. } => {
                if let MemoryChange::Import(record) = &**change {
                    self.add(&record.value, || Birth::Imported(record.id));
                }
            }
            _ => {}
        }
    }

    fn add(&mut self, text: &str, birth: impl Fn() -> Birth) {
        for marker in markers(text) {
            let birth = birth();
            let (first, later) = self.0.entry(marker).or_insert_with(|| (birth.clone(), Vec::new()));
            if *first != birth && !later.contains(&birth) {
                later.push(birth);
            }
        }
    }
}
