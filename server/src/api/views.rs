//! What the API shows: the runtime's records in camelCase, with times in RFC 3339.

use handsim_policy::{
    self as policy, ActionId, CaseStatus, Content, InputReceipt, InteractionKind, Item, ItemId, Origin, Reason,
    RunStatus, Texts, ToolOutput,
};
use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::http::timestamp;

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    id: Uuid,
    case_id: Uuid,
    conversation_id: Uuid,
    agent_id: String,
    /// `running`, `parked`, `handed-off`, `published`, `refused`, `cancelled` or `failed`.
    state: &'static str,
    reason: Option<&'static str>,
    message: Message,
    facts: Facts,
    /// The Run that handed off to this one, and the one that this one handed off to.
    source: Option<Hop>,
    target: Option<Hop>,
    publication: Option<Publication>,
    /// The id of the open interaction.
    waits_on: Option<Uuid>,
    interactions: Vec<Interaction>,
    denials: Vec<Denial>,
    /// Of the input behind each sealed turn.
    receipts: Vec<Receipt>,
}

/// None implies the next.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Facts {
    created: bool,
    executed: bool,
    published: bool,
    evidence_identified: bool,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Hop {
    run_id: Uuid,
    conversation_id: Uuid,
    agent_id: String,
    state: &'static str,
    facts: Facts,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Message {
    id: Uuid,
    content: String,
    client_message_id: Option<String>,
    /// A handoff opened this Conversation with the text of the user's message.
    application_derived: bool,
    deleted: bool,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Publication {
    content: String,
    revision: u32,
    digest: String,
    citations: Vec<Citation>,
    /// The tools whose supplier stayed down.
    gaps: Vec<String>,
    deleted: bool,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Citation {
    id: String,
    source: String,
    data_date: Option<String>,
    opens: bool,
    /// Of one that opens, in a Run but not in History.
    passage: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Interaction {
    id: Uuid,
    run_id: Uuid,
    /// `question` or `confirmation`.
    kind: &'static str,
    open: bool,
    question: Option<String>,
    binds: Option<Binding>,
    receipt: Option<Response>,
    /// Why nothing came of it.
    reason: Option<&'static str>,
}

/// All that a decision is good for.
#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Binding {
    message_id: Uuid,
    agent_id: String,
    operator: String,
    /// `isolated`, `selective` or `full`.
    context: String,
    /// Items such as `message:RUN`, `reply:RUN/TURN/POSITION` and `publication:RUN`.
    references: Vec<String>,
    package: Vec<PackageItem>,
    configuration_revision: u32,
    correction_revision: u32,
    expires_at: String,
}

#[derive(Serialize, ToSchema)]
pub struct PackageItem {
    item: String,
    texts: Vec<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Response {
    answer: Option<String>,
    confirm: Option<bool>,
    received_at: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Denial {
    /// A tool, or the destination of a handoff.
    name: String,
    reason: &'static str,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Receipt {
    included: Vec<String>,
    left_out: Vec<LeftOut>,
    older_left_out: bool,
    tokens: u64,
}

#[derive(Serialize, ToSchema)]
pub struct LeftOut {
    item: String,
    reason: String,
}

impl Run {
    pub fn of(case: &CaseStatus, id: policy::RunId) -> Result<Self, Reason> {
        let hop = case.runs.iter().position(|run| run.id == id).ok_or(Reason::NotFound)?;
        let run = &case.runs[hop];
        Ok(Self {
            id: id.0,
            case_id: case.case.0,
            conversation_id: run.conversation.0,
            agent_id: run.agent.to_string(),
            state: run.state.name(),
            reason: run.state.reason().map(Into::into),
            message: Message::from(&*run.message),
            facts: run.into(),
            source: case.runs[..hop].last().map(Hop::from),
            target: case.runs.get(hop + 1).map(Hop::from),
            publication: run.publication.as_ref().map(|it| Publication::new(it, &run.passages)),
            waits_on: run.waits_on.map(|id| id.0),
            interactions: run.interactions.iter().map(|it| Interaction::new(run, it)).collect(),
            denials: run
                .denials
                .iter()
                .map(|(name, reason)| Denial { name: name.to_string(), reason: reason.into() })
                .collect(),
            receipts: run.receipts.iter().map(|it| Receipt::from(&**it)).collect(),
        })
    }
}

impl From<&RunStatus> for Facts {
    fn from(run: &RunStatus) -> Self {
        let (executed, published, evidence_identified) =
            (run.executed, run.publication.is_some(), run.evidence_identified);
        Self { created: true, executed, published, evidence_identified }
    }
}

impl From<&RunStatus> for Hop {
    fn from(run: &RunStatus) -> Self {
        Self {
            run_id: run.id.0,
            conversation_id: run.conversation.0,
            agent_id: run.agent.to_string(),
            state: run.state.name(),
            facts: run.into(),
        }
    }
}

impl From<&policy::Message> for Message {
    fn from(it: &policy::Message) -> Self {
        let client_id =
            if let Origin::User { client_id, .. } = &it.origin { Some(client_id.to_string()) } else { None };
        let (application_derived, deleted) = (client_id.is_none(), it.deleted.is_some());
        Self { id: it.id.0, content: it.text.to_string(), client_message_id: client_id, application_derived, deleted }
    }
}

impl Publication {
    pub fn new(it: &policy::Publication, passages: &[(ActionId, ToolOutput)]) -> Self {
        let citation = |cited: &policy::Citation| Citation {
            id: cited.action.reference().into(),
            source: cited.source.to_string(),
            data_date: cited.data_date.clone().map(Into::into),
            opens: cited.opens,
            passage: passages.iter().find(|(action, _)| *action == cited.action).map(|(_, output)| {
                let documents = output.documents.iter().map(|it| format!("{}: {}", it.id, it.text));
                documents.reduce(|all, next| all + "\n\n" + &next).unwrap_or(output.text.to_string())
            }),
        };
        Self {
            content: it.text.to_string(),
            revision: it.revision,
            digest: it.digest.0.to_string(),
            citations: it.citations.iter().map(citation).collect(),
            gaps: it.gaps.iter().map(ToString::to_string).collect(),
            deleted: it.deleted,
        }
    }
}

impl Interaction {
    pub fn of(case: &CaseStatus, id: policy::InteractionId) -> Result<Self, Reason> {
        let mut asked = case.runs.iter().flat_map(|run| run.interactions.iter().map(move |it| (run, it)));
        asked.find(|(_, it)| it.id == id).map(|(run, it)| Self::new(run, it)).ok_or(Reason::NotFound)
    }

    pub fn new(run: &RunStatus, it: &policy::Interaction) -> Self {
        let (kind, question, binds, receipt) = match &it.kind {
            InteractionKind::Question { text, answer } => {
                let receipt = answer.as_ref().map(|it| Response {
                    answer: Some(it.to_string()),
                    confirm: None,
                    received_at: None,
                });
                ("question", Some(text.to_string()), None, receipt)
            }
            InteractionKind::Confirmation { binds, package, consent } => {
                let receipt = consent.map(|it| Response {
                    answer: None,
                    confirm: Some(it.accept),
                    received_at: Some(timestamp(it.received)),
                });
                ("confirmation", None, Some(Binding::new(binds, package)), receipt)
            }
        };
        let (open, reason) = (run.waits_on == Some(it.id), it.void.map(Into::into));
        Self { id: it.id.0, run_id: run.id.0, kind, open, question, binds, receipt, reason }
    }
}

impl Binding {
    fn new(it: &policy::Confirmation, package: &[Item]) -> Self {
        let shown = |Item { id, content }: &Item| {
            let mut texts = Vec::new();
            Content::each_text(content, &mut |text| texts.extend((!text.is_empty()).then(|| text.into())));
            PackageItem { item: name(*id), texts }
        };
        Self {
            message_id: it.message.0,
            agent_id: it.to.to_string(),
            operator: it.operator.to_string(),
            context: it.handover.as_ref().map(|it| it.mode).unwrap_or_default().to_string(),
            references: it.handover.iter().flat_map(|it| &it.references).map(|it| name(it.item)).collect(),
            package: package.iter().map(shown).collect(),
            configuration_revision: it.revision,
            correction_revision: it.corrections,
            expires_at: timestamp(it.expires),
        }
    }
}

impl From<&InputReceipt> for Receipt {
    fn from(it: &InputReceipt) -> Self {
        Self {
            included: it.included.iter().copied().map(name).collect(),
            left_out: it
                .left_out
                .iter()
                .map(|(item, why)| LeftOut { item: name(*item), reason: why.to_string() })
                .collect(),
            older_left_out: it.older_left_out,
            tokens: it.tokens,
        }
    }
}

pub fn name(item: ItemId) -> String {
    let of_action = |kind: &str, id: ActionId| format!("{kind}:{}/{}/{}", id.run, id.turn, id.position);
    match item {
        ItemId::Message(run) => format!("message:{run}"),
        ItemId::Publication(run) => format!("publication:{run}"),
        ItemId::Package(run) => format!("package:{run}"),
        ItemId::Memory(id) => format!("memory:{id}"),
        ItemId::Reply(id) => of_action("reply", id),
        ItemId::Attempt(id) => of_action("attempt", id),
        ItemId::Note(id) => of_action("note", id),
        ItemId::Task(id) => of_action("task", id),
        ItemId::Action(id) => of_action("action", id),
        ItemId::Stub(id) => of_action("stub", id),
    }
}
