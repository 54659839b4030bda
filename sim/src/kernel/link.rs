//! The one wire between a process and the kernel.

use std::sync::{Mutex, MutexGuard};

use tokio::sync::oneshot;

pub type Responder<R> = oneshot::Sender<R>;
pub type Outgoing<C, R> = (C, Responder<R>);

pub struct Link<C, R> {
    outbox: Mutex<Vec<Outgoing<C, R>>>,
}

impl<C, R> Link<C, R> {
    /// Waits for the kernel's reply. If it never gives one, the caller waits for the rest of its life.
    pub async fn call(&self, call: C) -> R {
        let (responder, reply) = oneshot::channel();
        self.outbox().push((call, responder));
        match reply.await {
            Ok(reply) => reply,
            Err(_) => std::future::pending().await,
        }
    }

    pub fn tell(&self, call: C) {
        self.outbox().push((call, oneshot::channel().0));
    }

    pub(super) fn outbox(&self) -> MutexGuard<'_, Vec<Outgoing<C, R>>> {
        self.outbox.lock().expect("nothing panics while it holds the outbox")
    }
}

impl<C, R> Default for Link<C, R> {
    fn default() -> Self {
        Self { outbox: Mutex::default() }
    }
}
