//! What Prometheus is told. No label holds anything that a user or a model chose.

use prometheus_client::{
    encoding::text::encode,
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};

type Labels<const N: usize> = [(&'static str, String); N];

pub struct Metrics {
    pub requests: Family<Labels<2>, Counter>,
    pub request_seconds: Histogram,
    pub run_states: Family<Labels<2>, Counter>,
    pub unknown_writes: Counter,
    pub runs: Gauge,
    pub subscribers: Gauge,
    pub actor_failures: Family<Labels<1>, Counter>,
    calls: Family<Labels<2>, Counter>,
    registry: Registry,
}

impl Metrics {
    pub fn new() -> Self {
        let mut it = Self {
            requests: Family::default(),
            request_seconds: Histogram::new(exponential_buckets(0.001, 4.0, 8)),
            run_states: Family::default(),
            unknown_writes: Counter::default(),
            runs: Gauge::default(),
            subscribers: Gauge::default(),
            calls: Family::default(),
            actor_failures: Family::default(),
            registry: Registry::with_prefix("handsim"),
        };
        let registry = &mut it.registry;
        registry.register("http_requests", "Requests answered", it.requests.clone());
        registry.register("http_request_seconds", "Time until the head of a response", it.request_seconds.clone());
        registry.register("run_states", "States that this process moved Runs into", it.run_states.clone());
        registry.register("unknown_writes", "Writes that ended as outcome-unknown", it.unknown_writes.clone());
        registry.register("runs", "Runs that this process is driving", it.runs.clone());
        registry.register("subscribers", "Open event streams", it.subscribers.clone());
        registry.register("calls", "Calls to the model, suppliers and the eligibility source", it.calls.clone());
        registry.register("actor_failures", "Actors that failed and were dealt with", it.actor_failures.clone());
        it
    }

    /// Counts a call through a port, and logs why it got no reply.
    pub fn called<T>(&self, port: &str, reply: Result<T, String>) -> Option<T> {
        let result = if reply.is_ok() { "replied" } else { "unanswered" };
        self.calls.get_or_create(&[("port", port.into()), ("result", result.into())]).inc();
        reply.inspect_err(|cause| tracing::warn!(port, ?cause, "a call got no usable reply")).ok()
    }

    pub fn text(&self) -> String {
        let mut text = String::new();
        encode(&mut text, &self.registry).expect("writing to a string cannot fail");
        text
    }
}
