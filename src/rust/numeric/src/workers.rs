//! Threads and interrupts for one call from R.

use crate::{Failure, Result};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError, TryRecvError};
use std::sync::{Arc, Mutex, OnceLock};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

/// Below this much work in all, waking a second thread costs more than it saves.
const PARALLEL_NANOSECONDS: f64 = 150_000.0;
/// A wait this short costs less awake than falling asleep and being woken does.
const SHORT_WAIT: Duration = Duration::from_micros(200);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// How far a call has come: it has begun `done` of the `tasks` of its pass number `pass`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Progress {
    pub pass: usize,
    pub done: usize,
    pub tasks: usize,
}

type Poll = Box<dyn FnMut(Progress) -> bool + Send>;

/// Only the calling thread may ask R about Ctrl-C; the others read the flag that it sets.
struct Interrupts {
    caller: ThreadId,
    /// With the time of its last call.
    poll: Mutex<(Poll, Instant)>,
    progress: Mutex<Progress>,
    seen: AtomicBool,
}

/// The threads of one call. The pool is the call's own, since rayon's global pool hangs a forked
/// child, and it starts only when a job is large enough.
pub struct Workers {
    threads: usize,
    /// Nested work does not count as progress.
    nested: bool,
    pool: OnceLock<rayon::ThreadPool>,
    interrupts: Arc<Interrupts>,
}

impl Workers {
    /// `poll` hears of progress and tells whether the user has interrupted; it is called on this
    /// thread only.
    pub fn new(threads: usize, poll: impl FnMut(Progress) -> bool + Send + 'static) -> Self {
        let interrupts = Interrupts {
            caller: thread::current().id(),
            poll: Mutex::new((Box::new(poll), Instant::now())),
            progress: Mutex::default(),
            seen: AtomicBool::new(false),
        };
        Self { threads, nested: false, pool: OnceLock::new(), interrupts: Arc::new(interrupts) }
    }

    /// Workers that are never interrupted.
    pub fn with_threads(threads: usize) -> Self {
        Self::new(threads, |_| false)
    }

    /// One thread that shares this call's interrupts, for work nested inside `map`.
    pub fn serial(&self) -> Self {
        Self {
            threads: 1,
            nested: true,
            pool: OnceLock::new(),
            interrupts: Arc::clone(&self.interrupts),
        }
    }

    /// Fails once the user has interrupted. Cheap enough to call every few microseconds.
    pub fn check(&self) -> Result<()> {
        let interrupts = &*self.interrupts;
        if thread::current().id() == interrupts.caller {
            let (poll, last_poll) = &mut *interrupts.poll.lock().expect("polling does not panic");
            if last_poll.elapsed() > POLL_INTERVAL {
                *last_poll = Instant::now();
                let progress = *interrupts.progress.lock().expect("counting does not panic");
                interrupts.seen.fetch_or(poll(progress), Relaxed);
            }
        }
        if interrupts.seen.load(Relaxed) { Err(Failure::Interrupted) } else { Ok(()) }
    }

    /// `task(0..count)`, in order. `nanoseconds` is a rough cost of all tasks together.
    pub fn map<T: Send>(
        &self,
        count: usize,
        nanoseconds: f64,
        task: impl Fn(usize) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let slots: Vec<_> = (0..count).map(|_| Mutex::new(None)).collect();
        self.run(count, nanoseconds, &|index| {
            let value = task(index)?;
            *slots[index].lock().expect("one task per slot") = Some(value);
            Ok(())
        })?;
        Ok(slots.into_iter().map(|slot| take(&slot)).collect())
    }

    /// The same for tasks that can use threads themselves. One or two get them all, in turn, as
    /// does a last one that would leave the others idle.
    pub fn map_nested<T: Send>(
        &self,
        count: usize,
        nanoseconds: f64,
        task: impl Fn(usize, &Self) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let shared = if count <= 2 { 0 } else { count - usize::from(count % self.threads == 1) };
        let serial = self.serial();
        let mut results = self.map(shared, nanoseconds, |index| task(index, &serial))?;
        for index in shared..count {
            results.push(task(index, self)?);
        }
        Ok(results)
    }

    fn record(&self, index: usize, tasks: usize) {
        if !self.nested {
            let mut progress = self.interrupts.progress.lock().expect("counting does not panic");
            *progress =
                Progress { pass: progress.pass + usize::from(index == 0), done: index + 1, tasks };
        }
    }

    /// `task` on consecutive ranges of `0..count`. The ranges do not depend on the thread count,
    /// so neither does a sum of the results.
    pub fn map_chunks<T: Send>(
        &self,
        count: usize,
        chunk: usize,
        nanoseconds: f64,
        task: impl Fn(Range<usize>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        self.map(count.div_ceil(chunk), nanoseconds, |index| {
            task(index * chunk..count.min((index + 1) * chunk))
        })
    }

    /// `task` on each item, which it owns: a `chunks_mut` of an output buffer, say.
    pub fn map_items<I: Send, T: Send>(
        &self,
        items: impl IntoIterator<Item = I>,
        nanoseconds: f64,
        task: impl Fn(I) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let items: Vec<_> = items.into_iter().map(|item| Mutex::new(Some(item))).collect();
        self.map(items.len(), nanoseconds, |index| task(take(&items[index])))
    }

    /// Hands out tasks in order until one fails; of several failures, the first task's counts.
    fn run(
        &self,
        count: usize,
        nanoseconds: f64,
        task: &(dyn Fn(usize) -> Result<()> + Sync),
    ) -> Result<()> {
        let (next, failures) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
        self.share(count, nanoseconds, &|| {
            let claimed = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
            for index in claimed.take_while(|&index| index < count) {
                self.record(index, count);
                if let Err(failure) = self.check().and_then(|()| task(index)) {
                    next.store(count, Relaxed);
                    failures.lock().expect("recording does not panic").push((index, failure));
                }
            }
        });
        if self.interrupts.seen.load(Relaxed) {
            return Err(Failure::Interrupted);
        }
        let failures = failures.into_inner().expect("recording does not panic");
        failures.into_iter().min_by_key(|failed| failed.0).map_or(Ok(()), |failed| Err(failed.1))
    }

    /// Runs `work` on as many threads as `count` tasks are worth. The calling thread is one.
    fn share(&self, count: usize, nanoseconds: f64, work: &(dyn Fn() + Sync)) {
        let helpers = self.threads.min(count).saturating_sub(1);
        if helpers == 0 || nanoseconds < PARALLEL_NANOSECONDS {
            return work();
        }
        let pool = self.pool.get_or_init(|| {
            let builder = rayon::ThreadPoolBuilder::new().num_threads(self.threads - 1);
            builder.build().expect("the system can start threads")
        });
        pool.in_place_scope(|scope| {
            // The channel closes when the last helper is done. Until then, Ctrl-C must be heard.
            let (busy, all_done) = mpsc::channel::<()>();
            for busy in std::iter::repeat_n(busy, helpers) {
                scope.spawn(move |_| {
                    work();
                    drop(busy);
                });
            }
            work();
            let idle = Instant::now();
            while all_done.try_recv() == Err(TryRecvError::Empty) && idle.elapsed() < SHORT_WAIT {
                thread::yield_now();
            }
            while all_done.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                let _ = self.check();
            }
        });
    }
}

fn take<T>(slot: &Mutex<Option<T>>) -> T {
    slot.lock().ok().and_then(|mut slot| slot.take()).expect("a slot is filled, and taken once")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_keep_their_order_and_the_first_failure_wins() {
        let workers = Workers::with_threads(3);
        let squares = workers.map(100, 1e9, |i| Ok(i * i)).unwrap();
        assert!(squares.iter().enumerate().all(|(i, &square)| square == i * i));
        let failed =
            workers.map(100, 1e9, |i| if i < 40 { Ok(i) } else { Err(Failure::at("x", i)) });
        assert_eq!(failed, Err(Failure::at("x", 40)));
    }

    #[test]
    fn an_interrupt_reaches_a_helper_that_works_alone() {
        let (workers, caller) = (Workers::new(2, |_| true), thread::current().id());
        let both_started = std::sync::Barrier::new(2);
        let endless_for_the_helper = |_| {
            both_started.wait();
            while thread::current().id() != caller {
                workers.check()?;
            }
            Ok(())
        };
        assert_eq!(workers.map(2, 1e9, endless_for_the_helper), Err(Failure::Interrupted));
    }

    #[test]
    fn an_interrupt_stops_the_work() {
        let slow = |_| {
            thread::sleep(Duration::from_millis(5));
            Ok(())
        };
        assert_eq!(
            Workers::new(2, |progress| progress.pass == 1 && progress.tasks == 10_000)
                .map(10_000, 1e9, slow),
            Err(Failure::Interrupted)
        );
    }
}
