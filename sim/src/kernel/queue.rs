//! What is due, in virtual time.

use std::{cmp::Reverse, collections::BinaryHeap};

use handsim_policy::Time;

/// Tasks that are due at the same moment come out in the order in which they went in.
pub struct Queue<T> {
    now: Time,
    pushed: u32,
    /// The time, the order of pushing and the index in `tasks`, as one number that is quick to compare and to move.
    due: BinaryHeap<Reverse<u128>>,
    tasks: Vec<Option<T>>,
    free: Vec<usize>,
}

impl<T> Queue<T> {
    pub fn now(&self) -> Time {
        self.now
    }

    pub fn push(&mut self, at: Time, task: T) {
        let index = self.free.pop().unwrap_or_else(|| {
            self.tasks.push(None);
            self.tasks.len() - 1
        });
        self.tasks[index] = Some(task);
        self.pushed = self.pushed.checked_add(1).expect("a run reaches its limit of events long before");
        self.due.push(Reverse(u128::from(at.max(self.now).0) << 64 | u128::from(self.pushed) << 32 | index as u128));
    }

    /// Moves time on to the next task.
    pub fn pop(&mut self) -> Option<T> {
        let Reverse(entry) = self.due.pop()?;
        let index = entry as u32 as usize;
        self.now = Time((entry >> 64) as u64);
        self.free.push(index);
        self.tasks[index].take()
    }
}

impl<T> Default for Queue<T> {
    fn default() -> Self {
        Self {
            now: Time(0),
            pushed: 0,
            due: BinaryHeap::with_capacity(64),
            tasks: Vec::with_capacity(64),
            free: Vec::with_capacity(64),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn time_never_goes_back_and_ties_keep_their_order() {
        let mut queue = Queue::default();
        for (at, task) in [(5, 'b'), (3, 'a'), (5, 'c')] {
            queue.push(Time(at), task);
        }
        assert_eq!((queue.pop(), queue.pop()), (Some('a'), Some('b')));
        queue.push(Time(1), 'd');
        assert_eq!((queue.pop(), queue.pop(), queue.pop()), (Some('c'), Some('d'), None));
        assert_eq!(queue.now(), Time(5));
    }
}
