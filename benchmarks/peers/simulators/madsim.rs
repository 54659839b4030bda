//! The kernel's workload on madsim: a node for each process, and its RPC to a node that holds the store.

#[path = "../../kernel/workload.rs"]
mod workload;

use std::{
    future::{pending, ready},
    net::{IpAddr, Ipv4Addr, SocketAddr},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use madsim::{
    Config,
    net::{Endpoint, NetSim, rpc},
    runtime::{Handle, Runtime},
    time::sleep,
};
use serde::{Deserialize, Serialize};
use workload::{DOWN, LATENCY, PROCESSES, Port, Request, Store, TIMEOUT, UP};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const STORE: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::new(10, 0, 0, 1)), 1);

#[derive(Serialize, Deserialize)]
struct Count(Request);

impl rpc::Request for Count {
    type Response = Option<u32>;
    const ID: u64 = 1;
}

impl Port for Endpoint {
    async fn sleep(&self, period: Duration) {
        sleep(period).await;
    }

    async fn call(&self, request: Request) -> Option<u32> {
        self.call_timeout(STORE, Count(request), TIMEOUT).await.ok()?
    }
}

fn main() {
    workload::measure(|seed, rounds| {
        let mut config = Config::default();
        config.net.send_latency = LATENCY;
        Runtime::with_seed_and_config(seed, config).block_on(play(seed, rounds));
    });
}

async fn play(seed: u64, rounds: usize) {
    let handle = Handle::current();
    handle.create_node().ip(STORE.ip()).build().spawn(async move {
        let (endpoint, mut store) = (Endpoint::bind(STORE).await.expect("it is free"), Store::new(seed));
        endpoint.add_rpc_handler(move |Count(request)| ready(store.apply(request)));
    });
    let lives = Arc::new(AtomicUsize::new(0));
    let nodes: [_; PROCESSES] = std::array::from_fn(|index| {
        let lives = lives.clone();
        let start = move || process(seed, lives.fetch_add(1, Ordering::Relaxed));
        let node = handle.create_node().ip([10, 0, 1, index as u8].into()).init(start).build().id();
        NetSim::current().hook_rpc_rsp(node, Option::<u32>::is_some);
        node
    });
    for round in 0..rounds {
        sleep(UP).await;
        let node = nodes[workload::victim(round)];
        handle.kill(node);
        sleep(DOWN).await;
        handle.restart(node);
    }
}

async fn process(seed: u64, life: usize) {
    for client in workload::clients(life) {
        let endpoint = Endpoint::bind((Ipv4Addr::UNSPECIFIED, 0)).await.expect("a port is free");
        madsim::task::spawn(workload::work(endpoint, seed, client));
    }
    pending().await
}
