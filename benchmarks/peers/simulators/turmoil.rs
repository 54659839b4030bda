//! The kernel's workload on turmoil: a host for each process, and UDP to a host that holds the store.
//! The second argument is its tick in milliseconds.

#[path = "../../kernel/workload.rs"]
mod workload;

use std::{
    cell::Cell,
    future::pending,
    net::{Ipv4Addr, SocketAddr},
    rc::Rc,
    time::Duration,
};

use tokio::time::{sleep, timeout};
use turmoil::{Builder, Result, Sim, net::UdpSocket};
use workload::{DOWN, LATENCY, PROCESSES, Port, Request, Store, TIMEOUT, UP};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const STORE_PORT: u16 = 1;

struct Client {
    socket: UdpSocket,
    store: SocketAddr,
}

impl Port for Client {
    async fn sleep(&self, period: Duration) {
        sleep(period).await;
    }

    async fn call(&self, (client, number): Request) -> Option<u32> {
        self.socket.send_to(&(u64::from(client) << 32 | u64::from(number)).to_le_bytes(), self.store).await.ok()?;
        let mut reply = [0; 4];
        timeout(TIMEOUT, self.socket.recv_from(&mut reply)).await.ok()?.ok()?;
        Some(u32::from_le_bytes(reply))
    }
}

fn main() {
    let tick = std::env::args().nth(2).and_then(|it| it.parse().ok()).expect("the second argument is the tick");
    workload::measure(|seed, rounds| play(seed, rounds, Duration::from_millis(tick)).expect("no host fails"));
}

fn play(seed: u64, rounds: usize, tick: Duration) -> Result {
    let mut builder = Builder::new();
    builder.rng_seed(seed).tick_duration(tick).simulation_duration(Duration::MAX);
    let mut sim = builder.min_message_latency(LATENCY.start).max_message_latency(LATENCY.end).build();
    sim.host("store", move || store(seed));
    let (lives, names) = (Rc::new(Cell::new(0)), (0..PROCESSES).map(|index| format!("p{index}")).collect::<Vec<_>>());
    for name in &names {
        let lives = lives.clone();
        sim.host(name.as_str(), move || process(seed, lives.replace(lives.get() + 1)));
    }
    let pass = |sim: &mut Sim, period: Duration| {
        (0..period.div_duration_f64(tick) as u32).try_for_each(|_| sim.step().map(drop))
    };
    for round in 0..rounds {
        pass(&mut sim, UP)?;
        let name = names[workload::victim(round)].as_str();
        sim.crash(name);
        pass(&mut sim, DOWN)?;
        sim.bounce(name);
    }
    Ok(())
}

async fn store(seed: u64) -> Result {
    let socket = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, STORE_PORT)).await?;
    let (mut store, mut bytes) = (Store::new(seed), [0; 8]);
    loop {
        let (_, from) = socket.recv_from(&mut bytes).await?;
        let request = u64::from_le_bytes(bytes);
        if let Some(count) = store.apply(((request >> 32) as u32, request as u32)) {
            socket.send_to(&count.to_le_bytes(), from).await?;
        }
    }
}

async fn process(seed: u64, life: usize) -> Result {
    let store = SocketAddr::new(turmoil::lookup("store"), STORE_PORT);
    for client in workload::clients(life) {
        let socket = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0)).await?;
        tokio::task::spawn_local(workload::work(Client { socket, store }, seed, client));
    }
    pending().await
}
