//! What gets deployed: the file, the changes of `deploy` steps, and the `deploy` fault's narrowings of those.

use std::sync::Arc;

use handsim_policy::{AgentName, Config, Deployment, SourceName, Text, ToolName};
use handsim_scenarios::redeploy;
use rustc_hash::FxHashMap;
use serde_json::{Map, Value};

/// In parts, which are narrowings and documents: room for 512 small deployments, or for fewer large ones.
const CACHE_LIMIT: usize = 512 * LEAST_PARTS;
const LEAST_PARTS: usize = 256;

/// Checking a deployment costs more than a whole run, and a job's seeds make the same few again and again.
#[derive(Default)]
pub struct DeploymentCache {
    entries: FxHashMap<(usize, Edit), Entry>,
    parts: usize,
}

#[derive(PartialEq, Eq, Hash)]
enum Edit {
    Step(Arc<Map<String, Value>>),
    Narrowing(usize),
}

struct Entry {
    made: Option<(Arc<Deployment>, Text)>,
    /// The key holds its address, which must not be reused while it lives.
    _pinned: Arc<Deployment>,
}

pub struct Deployments<'a> {
    cache: &'a mut DeploymentCache,
    /// The file with every `deploy` step so far.
    intended: Arc<Deployment>,
}

/// What a Run needs of the deployment.
pub struct Reliance<'a> {
    pub agent: &'a AgentName,
    pub tools: Vec<&'a ToolName>,
    pub targets: Vec<&'a AgentName>,
}

enum Narrowing<'a> {
    Prompt(&'a AgentName),
    Tool(&'a AgentName, usize),
    Edge(&'a AgentName, &'a AgentName),
    Reader(&'a SourceName, usize),
}

impl<'a> Deployments<'a> {
    pub fn new(cache: &'a mut DeploymentCache, file: Arc<Deployment>) -> Self {
        Self { cache, intended: file }
    }

    pub fn intended(&self) -> Arc<Deployment> {
        self.intended.clone()
    }

    /// `None` when another story's change has made this one invalid.
    pub fn change(&mut self, change: &Arc<Map<String, Value>>) -> Option<(Arc<Deployment>, Text)> {
        let made = self.cached(Edit::Step(change.clone()), |base| {
            Some((redeploy(base, change).ok()?, "a story's change".into()))
        })?;
        self.intended = made.0.clone();
        Some(made)
    }

    /// How many forms the `deploy` fault has.
    pub fn narrowings(deployment: &Deployment) -> u32 {
        narrowings(deployment.config()).count() as u32
    }

    /// The forms that touch what is relied on. The agent's own prompt counts only where it has no tool to lose.
    pub fn threats(&self, Reliance { agent, tools, targets }: &Reliance) -> Vec<u32> {
        let config = self.intended.config();
        let touches = |narrowing: &Narrowing| match *narrowing {
            Narrowing::Prompt(name) => targets.contains(&name) || (name == *agent && tools.is_empty()),
            Narrowing::Tool(name, index) => name == *agent && tools.contains(&&config.agents[name].tools[index]),
            Narrowing::Edge(name, target) => name == *agent && targets.contains(&target),
            Narrowing::Reader(source, index) => {
                let is_used = tools.iter().any(|tool| tool.parts().is_some_and(|(it, _)| it == &**source));
                let reader = &config.readers(source)[index];
                is_used && (reader == *agent || targets.contains(&reader))
            }
        };
        (0..).zip(narrowings(config)).filter(|(_, narrowing)| touches(narrowing)).map(|(form, _)| form).collect()
    }

    /// The intended deployment with one thing taken away, or one prompt changed.
    pub fn narrow(&mut self, variant: u32) -> (Arc<Deployment>, Text) {
        let index = (variant % Self::narrowings(&self.intended)) as usize;
        let made = self.cached(Edit::Narrowing(index), |base| {
            let mut config = base.config().clone();
            let what = narrowings(base.config()).nth(index)?.apply(&mut config)?;
            Some((config.try_into().ok()?, what.into()))
        });
        made.expect("taking something away leaves a deployment valid")
    }

    fn cached(
        &mut self,
        edit: Edit,
        make: impl FnOnce(&Deployment) -> Option<(Deployment, Text)>,
    ) -> Option<(Arc<Deployment>, Text)> {
        if self.cache.parts >= CACHE_LIMIT {
            *self.cache = DeploymentCache::default();
        }
        let base = &self.intended;
        let entry = self.cache.entries.entry((Arc::as_ptr(base).addr(), edit)).or_insert_with(|| {
            self.cache.parts += parts(base.config()).max(LEAST_PARTS);
            Entry { made: make(base).map(|(deployment, what)| (Arc::new(deployment), what)), _pinned: base.clone() }
        });
        entry.made.clone()
    }
}

fn parts(config: &Config) -> usize {
    narrowings(config).count() + config.knowledge.values().map(|it| it.documents.len()).sum::<usize>()
}

fn narrowings(config: &Config) -> impl Iterator<Item = Narrowing<'_>> {
    let of_agents = config.agents.iter().flat_map(|(name, agent)| {
        let tools = (0..agent.tools.len()).map(move |index| Narrowing::Tool(name, index));
        let edges = agent.handoff.keys().map(move |target| Narrowing::Edge(name, target));
        [Narrowing::Prompt(name)].into_iter().chain(tools).chain(edges)
    });
    let sources = config.sources.keys().chain(config.knowledge.keys());
    of_agents.chain(sources.flat_map(|name| (0..config.readers(name).len()).map(move |it| Narrowing::Reader(name, it))))
}

impl Narrowing<'_> {
    fn apply(self, config: &mut Config) -> Option<String> {
        Some(match self {
            Self::Prompt(name) => {
                let prompt = &mut config.agents.get_mut(name)?.prompt;
                *prompt = format!("{prompt} (revised)").into();
                format!("{name} has another prompt")
            }
            Self::Tool(name, index) => format!("{name} loses {}", config.agents.get_mut(name)?.tools.remove(index)),
            Self::Edge(name, target) => {
                config.agents.get_mut(name)?.handoff.remove(target);
                format!("{name} loses its edge to {target}")
            }
            Self::Reader(name, index) => {
                let of_source = config.sources.get_mut(name).map(|source| &mut source.readers);
                let readers = of_source.or(config.knowledge.get_mut(name).map(|knowledge| &mut knowledge.readers))?;
                format!("{name} loses its reader {}", readers.remove(index))
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use handsim_scenarios::Scenario;

    use super::*;

    #[test]
    fn few_large_deployments_are_kept() {
        let documents = (0..CACHE_LIMIT / 4).map(|id| format!("{{ id = \"d{id}\", text = \"a\" }},"));
        let documents: String = documents.collect();
        let text = format!("extends = 'builtin:deployments/support-desk.toml'\nknowledge.kb.documents = [{documents}]");
        let (file, mut cache) = (Scenario::parse("large", &text).unwrap().deployment, DeploymentCache::default());
        let mut deployments = Deployments::new(&mut cache, file);
        let made: Vec<_> = (0..6).map(|variant| Arc::downgrade(&deployments.narrow(variant).0)).collect();
        assert!((1..=4).contains(&made.iter().filter(|it| it.strong_count() > 0).count()));
    }
}
