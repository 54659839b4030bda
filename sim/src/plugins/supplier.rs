//! A supplier that is the user's own code, and how it is crashed.

use std::collections::BTreeMap;

use handsim_policy::{Dispatch, Period, Scope, SourceName, Text, Time, ToolName, ToolOutput, ToolReply, WriteKey};
use rustc_hash::FxHashSet;
use serde_json::Value;

use super::{Plugins, guarded};
use crate::{
    event::Impact,
    invariants::{NO_PANIC, ONE_EFFECT},
    markers::{mark, without_markers},
};

/// A crash comes at the end of a call, or at one of its first seven [`Call::may_crash`].
pub const CRASH_FORMS: u32 = 8;

/// Stands in for one source of the deployment. Each run has a new one, which keeps its state until the run ends.
pub trait Supplier {
    /// Handles one call that has arrived, and returns the text of its result. The same call may arrive again.
    fn call(&mut self, call: &mut Call) -> Result<String, Stop>;

    /// It has crashed or was down, and is about to take a call again. Drop here whatever it held only in memory.
    fn restart(&mut self) {}
}

/// One call, as its supplier receives it.
pub struct Call<'a> {
    /// The tool's name without its source.
    pub method: &'a str,
    /// A JSON object that meets the tool's schemas.
    pub arguments: Value,
    /// A write has one, and it is the same for every try of that write.
    pub key: Option<WriteKey>,
    /// Only if the source `receives` it.
    pub user: Option<&'a str>,
    /// Only if the source `receives` it.
    pub scope: Option<&'a Scope>,
    /// The simulated time, which starts at zero.
    pub now: Time,
    effects: u32,
    /// How many more marks it passes, if it is to crash at one.
    marks_left: Option<u32>,
}

/// Why a call has no result. A text converts into a refusal: `Err("No such queue.".into())`.
#[derive(Debug)]
pub struct Stop(Option<String>);

/// The user's suppliers in one run.
#[derive(Default)]
pub struct OwnSuppliers(BTreeMap<SourceName, Running>);

struct Running {
    code: Box<dyn Supplier>,
    must_restart: bool,
    /// The next call kills it, in this form and for this long.
    doom: Option<(u32, Period)>,
    down_until: Time,
    applied: FxHashSet<WriteKey>,
}

/// What came of a call.
pub struct Handled {
    pub reply: Option<ToolReply>,
    pub effect: Impact,
    /// An invariant that no event would show to be broken.
    pub breach: Option<(&'static str, String)>,
}

impl Call<'_> {
    /// Says that the write has just happened: the ticket is open, the money has moved. `one-effect` counts these.
    pub fn take_effect(&mut self) {
        self.effects += 1;
    }

    /// Marks a place where the supplier could die, such as between two things that it stores. Follow it with `?`.
    pub fn may_crash(&mut self) -> Result<(), Stop> {
        match &mut self.marks_left {
            Some(0) => return Err(Stop(None)),
            Some(left) => *left -= 1,
            None => {}
        }
        Ok(())
    }
}

impl<T: ToString> From<T> for Stop {
    fn from(refusal: T) -> Self {
        Self(Some(refusal.to_string()))
    }
}

impl OwnSuppliers {
    pub fn new(plugins: &Plugins) -> Self {
        let Some(parts) = &plugins.0 else { return Self::default() };
        let start = |code| Running {
            code,
            must_restart: false,
            doom: None,
            down_until: Time(0),
            applied: FxHashSet::default(),
        };
        Self(parts.suppliers.iter().map(|(name, make)| (name.clone(), start(make()))).collect())
    }

    pub fn serves(&self, tool: &ToolName) -> bool {
        !self.0.is_empty() && tool.parts().is_some_and(|(source, _)| self.0.contains_key(source))
    }

    /// It goes down between two calls. `None` is every supplier.
    pub fn crash(&mut self, source: Option<&SourceName>) {
        let hit = self.0.iter_mut().filter(|(name, _)| source.is_none_or(|source| source == *name));
        hit.for_each(|(_, running)| running.must_restart = true);
    }

    /// It is to die during its next call.
    pub fn doom(&mut self, tool: &ToolName, form: u32, down_for: Period) {
        self.of(tool).doom = Some((form % CRASH_FORMS, down_for));
    }

    /// `birth` is what the marker of the reply is made from.
    pub fn receive(&mut self, dispatch: &Dispatch, birth: u64, now: Time, is_down: bool) -> Handled {
        let (running, (source, method)) =
            (self.of(&dispatch.call.tool), dispatch.call.tool.parts().unwrap_or_default());
        let doom = running.doom.take();
        let is_down = is_down || now < running.down_until;
        running.down_until = running.down_until.max(doom.map_or(Time(0), |(_, down_for)| now + down_for));
        if is_down {
            return Handled { reply: None, effect: Impact::None, breach: None };
        }
        // It gets the texts as the scenario has them, so that it can compare them, and may say them back.
        let arguments = serde_json::to_string(&dispatch.call.arguments).expect("every map has text keys");
        let mut call = Call {
            method,
            arguments: serde_json::from_str(&without_markers(&arguments)).expect("markers stand inside strings"),
            key: dispatch.key,
            user: dispatch.user.as_deref(),
            scope: dispatch.scope.as_deref(),
            now,
            effects: 0,
            marks_left: doom.and_then(|(form, _)| form.checked_sub(1)),
        };
        let answer = guarded(|| {
            if std::mem::replace(&mut running.must_restart, doom.is_some()) {
                running.code.restart();
            }
            running.code.call(&mut call)
        });
        let marked = |text: &str| -> Text { mark(text, &birth) };
        let reply = match answer.as_ref().ok().filter(|_| doom.is_none()) {
            Some(Ok(text)) => Some(Ok(ToolOutput { text: marked(text), ..ToolOutput::default() })),
            Some(Err(Stop(refusal))) => refusal.as_deref().map(marked).map(Err),
            None => None,
        };
        let effect = match dispatch.key {
            key if call.effects > 0 => {
                running.applied.extend(key);
                Impact::Applied { forgot: None }
            }
            Some(key) if matches!(reply, Some(Ok(_))) && running.applied.contains(&key) => Impact::Repeated,
            _ => Impact::None,
        };
        let tool = &dispatch.call.tool;
        let breach = match (answer, call.effects) {
            (Err(panic), _) => Some((NO_PANIC, format!("your supplier `{source}` panicked: {panic}"))),
            (_, 1..) if dispatch.key.is_none() => {
                Some((ONE_EFFECT, format!("{tool} is declared a `read`, and took effect")))
            }
            (_, times @ 2..) => Some((ONE_EFFECT, format!("{tool} took effect {times} times in one call"))),
            _ => None,
        };
        Handled { reply, effect, breach }
    }

    fn of(&mut self, tool: &ToolName) -> &mut Running {
        self.0.get_mut(tool.parts().unwrap_or_default().0).expect("the caller has asked whether one serves it")
    }
}
