//! What is due, in virtual time.

use std::{cmp::Reverse, collections::BinaryHeap};

use handsim_policy::Time;

/// Tasks that are due at the same moment come out in the order in which they went in.
pub struct Queue<T> {
    now: Time,
    pushed: u64,
    /// The heap moves its entries about, so it holds only an index into `tasks`.
    due: BinaryHeap<Reverse<(Time, u64, usize)>>,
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
        self.pushed += 1;
        self.due.push(Reverse((at.max(self.now), self.pushed, index)));
    }

    /// Moves time on to the next task.
    pub fn pop(&mut self) -> Option<T> {
        let Reverse((at, _, index)) = self.due.pop()?;
        self.now = at;
        self.free.push(index);
        self.tasks[index].take()
    }
}

impl<T> Default for Queue<T> {
    fn default() -> Self {
        Self { now: Time(0), pushed: 0, due: BinaryHeap::new(), tasks: Vec::new(), free: Vec::new() }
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
