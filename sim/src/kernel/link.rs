//! The one wire between a process and the kernel.

use std::{
    future::poll_fn,
    sync::{Mutex, MutexGuard},
    task::{Poll, ready},
};

use futures_util::FutureExt;
use tokio::sync::oneshot;

pub type Responder<R> = oneshot::Sender<R>;
pub type Outgoing<C, R> = (C, Responder<R>);

pub struct Link<C, R> {
    outbox: Mutex<Vec<Outgoing<C, R>>>,
}

impl<C, R> Link<C, R> {
    /// Waits for the kernel's reply. If it never gives one, the caller waits for the rest of its life.
    pub fn call(&self, call: C) -> impl Future<Output = R> + use<C, R> {
        let (responder, mut reply) = oneshot::channel();
        self.outbox().push((call, responder));
        poll_fn(move |context| match reply.is_terminated() {
            true => Poll::Pending,
            false => ready!(reply.poll_unpin(context)).map_or(Poll::Pending, Poll::Ready),
        })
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
