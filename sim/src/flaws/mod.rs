//! Planted bugs, to measure what the simulator can catch. Each decorates a process's ports, so the runtime has
//! no switch for it, and the observers sit beneath it, so it can forge nothing that an invariant sees.

mod admissions;
mod breakers;
mod cautions;
mod context;
mod deadlines;
mod deployment_cache;
mod failures;
mod fallbacks;
mod handoff;
mod leases;
mod leftovers;
mod outside;
mod own_clock;
mod recall;
mod repeats;
mod resumes;
mod retries;
mod revisions;
mod rules;
mod salvage;
mod silences;
mod store;
mod takeovers;

use std::sync::{Arc, Mutex, MutexGuard};

use handsim_actors::Ports;
use handsim_policy::{
    ActionId, Case, CaseId, Commit, CommitId, Context, EligibilityAnswer, Lease, Lookup, ModelInput, Publication, Run,
    RunId, Snapshot, SourceName, ToolName, ToolReply, WriteKey, suggest,
};
use rustc_hash::{FxHashMap, FxHashSet};
use strum::{Display, EnumIter, EnumMessage, EnumString, IntoEnumIterator, IntoStaticStr};

/// A known bug that can be planted.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Display,
    EnumIter,
    EnumMessage,
    EnumString,
    IntoStaticStr,
    serde::Serialize,
    serde::Deserialize,
)]
#[strum(serialize_all = "kebab-case")]
pub enum Flaw {
    /// a handoff ends its source in one commit and creates its target in another
    SplitHandoffCommit,
    /// a message is acknowledged while its commit is still unknown
    AckBeforeCommit,
    /// an answer is acknowledged while its commit is still unknown
    AckBeforeAnswer,
    /// commits do not name their epoch
    NoFencing,
    /// Recovery claims whatever its query found, without looking again
    UnguardedClaim,
    /// leases are never renewed
    NoRenewal,
    /// Recovery waits for notifications and never polls
    NotifyOnlyRecovery,
    /// an unknown commit is sent again under a new id
    NewCommitIdOnRetry,
    /// a resumed Run must pass the eligibility check again
    ReadmitOnResume,
    /// a resumed Run gets the present manifest instead of its own
    RegrantOnResume,
    /// a resumed Run trusts whatever the store holds
    UnverifiedResume,
    /// a resumed Run starts again from its first turn
    RedoOnResume,
    /// a resumed Run gets a full budget of turns
    BudgetResets,
    /// an eligibility answer is used again for the same user
    CachedEligibility,
    /// nobody checks whom an eligibility answer is about
    UnmatchedEligibility,
    /// an admission may land after its eligibility window
    NoWindowGuard,
    /// an admission may land after its deployment was replaced
    NoDeployGuard,
    /// a target does not inherit the restrictions of the message
    RestrictionsDropped,
    /// a Run panics when the eligibility source does not answer
    UnwrapOnTimeout,
    /// each try of a write has a new key
    FreshKeyOnRetry,
    /// a write's key comes from the model's call id
    DedupeByCallId,
    /// the tool client quietly retries a call that got no reply
    HiddenRetry,
    /// a write with an unknown outcome is reported as failed
    UnknownMeansFailed,
    /// a write is sent while the commit of its intent is still unknown
    DispatchBeforeIntent,
    /// a finished answer is published although the case was cancelled
    PublishAfterCancel,
    /// whatever the model cites becomes a citation
    TrustedCitations,
    /// History goes through a column that cannot hold U+0000
    LossyHistory,
    /// a confirmation outlives a correction, and a change of its destination
    StaleConfirmation,
    /// the model's own word is taken for the user's decision
    SelfConfirmation,
    /// a confirmation never expires
    EndlessConfirmation,
    /// a target calls and searches under a service account's scope
    ServiceAccountScope,
    /// a search returns whatever matches, whoever asks
    UnfilteredSearch,
    /// a target may use the sources that its handoff ruled out
    SourcesForgotten,
    /// a target is shown all that the earlier hops did
    FullTranscript,
    /// what a model writes carries no provenance
    LaunderedSummary,
    /// a handoff's note crosses, whatever its author saw
    NoteAlwaysCrosses,
    /// a package leaves out what was gathered
    PackageForgetsResults,
    /// old texts are cut short to fit the input budget
    TruncateToFit,
    /// a process reads a Run's context once, and so misses a delete
    CachedContext,
    /// a deleted request is erased in its first Conversation only
    ShallowDelete,
    /// a legacy Memory record is read by every business
    LegacyMemoryGlobal,
    /// a Memory candidate is read before its user has confirmed it
    UnconfirmedMemory,
    /// a process reads a Run's Memory once, and so misses what is forgotten
    FrozenMemory,
    /// a temporary message reads Memory
    TemporaryIgnored,
    /// an expert may call all of its parent's tools
    ExpertKeepsTools,
    /// a skill takes no tool away
    SkillKeepsTools,
    /// a commit that is sent again and finds its case changed takes the change for its own
    ConflictMeansStored,
    /// when the eligibility source is silent, an admission goes by its earlier answer and a period of grace
    EligibilityGrace,
    /// a claimed Run counts as verified once its read is sent, so a second read is not checked
    RereadUnverified,
    /// an unanswered renewal starts a loop of its own, which outlives the Run's actor
    OrphanHeartbeat,
    /// a process that stops queues its Runs again, whatever has become of them
    RequeueOnStop,
    /// a process publishes the first answer that it drafted for a Run, although another was sealed
    FirstDraftPublished,
    /// a Run that cannot read the store before a retry goes on from its old snapshot
    StaleSnapshotOnRetry,
    /// only the process that gave up on a write knows its key when the model asks again
    UnknownKeyInMemory,
    /// a silent eligibility source is asked again, and nobody checks whom that answer is about
    SecondAnswerUnmatched,
    /// a process that asks the model for a turn again sends the input that it built the first time
    StalePromptOnRetry,
    /// a watchdog on the process's own clock sends a call again when it seems to have outlived its timeout
    WatchdogResend,
    /// an owner that takes over an accepted handoff trusts the last one to have checked that it still binds
    InheritedConfirmation,
    /// a process that takes back a Run resumes from the journal that it had, whoever has owned it since
    StickyJournal,
    /// a fenced owner publishes its answer if its successor has failed the Run
    LateAnswerRevives,
    /// when a Run's actor panics, its unanswered commit is flushed without its guards
    FlushOnPanic,
    /// a process that recalls not having sent a write reports it as denied, although another owner sent it
    UnsentHereMeansUnsent,
    /// while a message's commit is being sent again, whatever comes under its id is taken for the client's retry
    PendingMeansRepeat,
    /// the context that was put aside for a retry stands in whenever the store is silent, however much later
    SpareContext,
    /// a turn that the model was asked for again may have arguments that its tool does not declare
    LenientRetry,
    /// an owner that resumes a Run does not count its unknown writes towards `max_per_case`
    UnknownWritesUncounted,
    /// a process leaves to the others any Run whose lease it once let run out
    LapsedRunShunned,
    /// an admission that was refused twice is sent without its deployment and window, so that it cannot starve
    ThirdAdmissionForced,
    /// an owner that is fenced after a silence adopts the new epoch, if its own clock says that its lease has time left
    LeaseByOwnClock,
    /// a process verifies a Run at its first takeover, and keeps that verdict for later ones
    VerdictCached,
    /// each unanswered renewal doubles the lease that a process asks for from then on
    ElasticLease,
    /// the receipt of an intent that was sent again names the revision from before its first try
    ThinReceipt,
    /// the key that a supplier sees depends on how its source is configured at present
    NamespacedKey,
    /// an eligibility source that has gone silent twice counts as flapping, and is not asked again
    DampedSource,
    /// a Run whose model has been silent three times goes on without History and Memory
    ContextShed,
    /// a process checks an inherited confirmation once for each revision, even if that verdict is never stored
    BindingMemo,
    /// the reply to a cancelled Run's call stays in its tool's mailbox, where the next call that times out finds it
    SharedMailbox,
    /// a process that stops closes the reads that it was trying again as unavailable
    TidyExit,
    /// a Run is poisoned by the number of its epochs, whatever steps were stored in between
    PoisonByEpoch,
    /// the id of a request's commit that was given up on goes to the next request in its case
    RecycledCommitId,
    /// calls to a silent source wait for the one that probes it, even if that has panicked
    StuckProbe,
    /// when two copies of a message are decided differently, the refusal overrules the admission
    RefusalWins,
    /// when the read after a deploy fails, the old deployment is kept under the new revision
    MislabelledDeployment,
    /// a Run that fails as unverifiable reports its open writes as denied, although they may have been sent
    DamageVoidsIntents,
    /// the tries of a read share a deadline, which runs on while the Run waits for the store
    RetryDeadline,
    /// an owner sends an inherited `once` write if its source seems down, since the last owner cannot have reached it
    OutageMeansUnsent,
}

/// One process's ports, with the flaw in front of them.
struct Flawed {
    flaw: Flaw,
    inner: Ports,
    memory: Mutex<Memory>,
}

/// What a flaw remembers. It is lost with its process.
#[derive(Default)]
struct Memory {
    /// How many turns each Run had when this process took it up.
    resumed_at: FxHashMap<Lease, usize>,
    answers: Vec<(CaseId, EligibilityAnswer)>,
    contexts: FxHashMap<Lookup, Arc<Context>>,
    revision: u32,
    unanswered: FxHashSet<CommitId>,
    /// The latest answer about each admission in hand.
    unspent: FxHashMap<CaseId, EligibilityAnswer>,
    /// The Runs that were claimed and are yet to be checked, and whether each passes for checked already.
    verified: FxHashMap<RunId, bool>,
    drafts: FxHashMap<RunId, Arc<Publication>>,
    resting: FxHashMap<RunId, Snapshot>,
    unknown_keys: FxHashSet<WriteKey>,
    /// The first input of each turn.
    inputs: FxHashMap<(RunId, u32), Arc<ModelInput>>,
    journals: FxHashMap<RunId, Arc<Case>>,
    /// The journals of the Runs that were claimed again and are yet to be read.
    reclaimed: FxHashMap<RunId, Arc<Case>>,
    unflushed: Vec<Arc<Commit>>,
    unsent: FxHashSet<ActionId>,
    /// How often the commit of each pending message has gone unanswered.
    pending: FxHashMap<CaseId, u32>,
    spares: FxHashMap<Lookup, Arc<Context>>,
    retried_turns: FxHashSet<(RunId, usize)>,
    /// The tool of each unknown write that an owner inherited.
    uncounted: FxHashMap<Lease, Vec<ToolName>>,
    in_hand: FxHashSet<Lease>,
    shunned: FxHashSet<RunId>,
    /// How often the admission in hand has been refused.
    refusals: FxHashMap<CaseId, u32>,
    lease_timers: FxHashMap<RunId, own_clock::Timer>,
    verdicts: FxHashMap<RunId, bool>,
    missed_renewals: u32,
    /// The revision that was known when each unanswered intent was first sent.
    first_tries: FxHashMap<CommitId, u32>,
    health: cautions::Health,
    model_silences: FxHashMap<RunId, u32>,
    /// Each accepted handoff, with a revision that it was checked under.
    bindings: FxHashSet<(ActionId, u32)>,
    cancelled: FxHashSet<RunId>,
    mailboxes: FxHashMap<ToolName, ToolReply>,
    /// The reads whose latest try got no reply, with the epoch of that try.
    failing: FxHashSet<(ActionId, u32)>,
    /// How often each request's commit has gone unanswered.
    commit_silences: FxHashMap<CommitId, u32>,
    kept_ids: FxHashMap<CaseId, CommitId>,
    breakers: FxHashMap<SourceName, breakers::Breaker>,
    cache: deployment_cache::Cache,
    /// From the first silence of each read, by the epoch of its tries.
    deadlines: FxHashMap<(ActionId, u32), own_clock::Timer>,
}

impl Flaw {
    /// The error suggests the nearest name.
    pub fn named(name: &str) -> Result<Self, String> {
        name.parse().map_err(|_| {
            let near = suggest(name, Self::iter().map(<&str>::from));
            format!(
                "unknown flaw `{name}`{}",
                if near.is_empty() { "; `handsim list flaws` names them" } else { &near }
            )
        })
    }

    pub(crate) fn plant(self, ports: &mut Ports) {
        let flawed = Arc::new(Flawed { flaw: self, inner: ports.clone(), memory: Mutex::default() });
        ports.rules = flawed.clone();
        ports.store = flawed.clone();
        ports.tools = flawed.clone();
        ports.eligibility = flawed.clone();
        ports.monitor = flawed.clone();
        ports.wakeups = flawed;
    }
}

impl Flawed {
    fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().expect("nothing panics while it holds the memory")
    }
}

fn latest_mut(snapshot: &mut Snapshot) -> Option<&mut Run> {
    Arc::make_mut(snapshot.case.as_mut()?).runs.last_mut().map(Arc::make_mut)
}
