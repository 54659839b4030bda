//! What a deployment amounts to: who can be reached, and what it declares that can never be used.

use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use handsim_policy::{AgentName, Deployment, GrantedEdge, Invalid, KeyPath, config::Agent};

use crate::{
    LoadError, Location,
    document::{Document, Files},
};

/// A deployment, looked at without running it.
pub struct Review<'a> {
    deployment: &'a Deployment,
    /// For each agent that a user can get to, the most hops that a case can have left there.
    hops_left: BTreeMap<&'a AgentName, u32>,
}

impl<'a> Review<'a> {
    /// Follows every handoff from the entry agents.
    pub fn new(deployment: &'a Deployment) -> Self {
        let agents = &deployment.config().agents;
        let mut review = Self { deployment, hops_left: BTreeMap::new() };
        let mut ahead: BinaryHeap<_> = agents.keys().filter(|it| deployment.is_entry(it)).map(|it| (0, it)).collect();
        while let Some((left, name)) = ahead.pop() {
            // A user who was handed here can go on to say something here, which starts a case with this agent's hops.
            let left = left.max(agents[name].budget.hops);
            if review.hops_left.get(name).is_none_or(|known| *known < left) {
                review.hops_left.insert(name, left);
                ahead.extend(review.edges(name).filter_map(|(target, edge)| Some((review.after(name, edge)?, target))));
            }
        }
        review
    }

    /// The handoffs of this agent that some case can take.
    pub fn live_edges(&self, agent: &AgentName) -> impl Iterator<Item = (&'a AgentName, &'a GrantedEdge)> {
        self.edges(agent).filter(move |(_, edge)| self.after(agent, edge).is_some())
    }

    /// Each thing that is declared in vain, with its keys.
    pub fn warnings(&self) -> Vec<Invalid> {
        let (agents, mut warnings) = (KeyPath::ROOT.key(&"agents"), Vec::new());
        for (name, agent) in &self.deployment.config().agents {
            self.dead_ends(name, agents.key(name), &mut warnings);
            self.denied_tools(name, agent, agents.key(name), &mut warnings);
        }
        warnings
    }

    fn dead_ends(&self, name: &AgentName, at: KeyPath, warnings: &mut Vec<Invalid>) {
        let is_reached = self.hops_left.contains_key(name);
        if !is_reached {
            warnings
                .push(at.invalid(format!("nobody can reach {name}: it is no `entry`, and no live edge leads to it")));
        }
        for (target, edge) in self.edges(name).filter(|(_, edge)| self.after(name, edge).is_none()) {
            let why = match (is_reached, edge.needs_target) {
                (false, _) => format!("nobody can reach {name}"),
                (true, true) => {
                    format!("it needs a target, so it must be a case's first hop, and {name} has `hops = 0`")
                }
                (true, false) => format!("no case has a hop left at {name}"),
            };
            warnings.push(
                at.key(&"handoff").key(target).invalid(format!("the edge from {name} to {target} is dead: {why}")),
            );
        }
    }

    fn denied_tools(&self, name: &AgentName, agent: &Agent, at: KeyPath, warnings: &mut Vec<Invalid>) {
        let keys = [("tools", agent.tools.len()), ("knowledge", agent.knowledge.len())];
        let places = keys.into_iter().flat_map(|(key, count)| (0..count).map(move |index| (key, index)));
        for (tool, (key, index)) in agent.tool_names().zip(places) {
            let source = tool.parts().unwrap_or_default().0;
            if !self.deployment.is_reader(name, &source.into()) {
                let denied =
                    format!("{name} has {tool}, but the `readers` of {source} leave it out, so every call is denied");
                warnings.push(at.key(&key).key(&index).invalid(denied));
            } else if self.deployment.config().tool(&tool).is_some_and(|(_, it)| it.max_per_case == Some(0)) {
                let denied = format!("{tool} has `max_per_case = 0`, so every call is denied");
                warnings.push(at.key(&key).key(&index).invalid(denied));
            }
        }
        let own: BTreeSet<_> = agent.tool_names().collect();
        for (index, expert) in agent.experts.iter().enumerate() {
            let tools = self.deployment.config().experts[expert].tools.as_deref().unwrap_or_default();
            if !tools.is_empty() && !tools.iter().any(|tool| own.contains(tool)) {
                let idle = format!("{expert} can call nothing for {name}: an expert has only the tools that both have");
                warnings.push(at.key(&"experts").key(&index).invalid(idle));
            }
        }
    }

    fn edges(&self, agent: &AgentName) -> impl Iterator<Item = (&'a AgentName, &'a GrantedEdge)> + use<'a> {
        self.deployment.manifest(agent).into_iter().flat_map(|manifest| &manifest.edges)
    }

    /// The most hops that a case can have left once it has taken this edge.
    fn after(&self, agent: &AgentName, edge: &GrantedEdge) -> Option<u32> {
        let left = *self.hops_left.get(agent)?;
        // A message's target binds only its first Run.
        if edge.needs_target { self.deployment.config().agents[agent].budget.hops } else { left }.checked_sub(1)
    }
}

/// Finds the file, line and column of each.
pub fn locate(location: &Location, remarks: &[Invalid]) -> Result<Vec<LoadError>, LoadError> {
    let files = Files::default();
    let document = Document::open(&files, location)?;
    Ok(remarks.iter().map(|remark| document.locate(remark)).collect())
}
