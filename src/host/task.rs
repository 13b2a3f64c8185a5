//! Runs futures on the server's main thread, a slice at a time, with commands served in between.

use super::panic::guard;
use super::timer::{self, Background, SLICE};
use redis_module::raw::RedisModuleCtx;
use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::ffi::c_void;
use std::future::poll_fn;
use std::mem::ManuallyDrop;
use std::pin::Pin;
use std::ptr::null_mut;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::time::{Duration, Instant};

pub type Boxed<T> = Pin<Box<dyn Future<Output = T>>>;

#[derive(Default)]
struct Tasks {
    /// A task's place is empty while it runs.
    futures: BTreeMap<u64, Option<Boxed<()>>>,
    ready: VecDeque<u64>,
    /// The one urgent task, if it is ready.
    urgent: Option<u64>,
    urgent_ran_last: bool,
    urgent_goes_next: bool,
    last_id: u64,
    is_scheduled: bool,
}

thread_local! {
    // Never dropped: at exit the server is in no state to be called.
    static TASKS: ManuallyDrop<RefCell<Tasks>> = ManuallyDrop::default();
    static CONTEXT: Cell<Option<*mut RedisModuleCtx>> = const { Cell::new(None) };
    static SLICE_END: Cell<Option<Instant>> = const { Cell::new(None) };
}

fn tasks<T>(change: impl FnOnce(&mut Tasks) -> T) -> T {
    TASKS.with(|tasks| change(&mut tasks.borrow_mut()))
}

impl Tasks {
    /// The urgent task runs when no other is ready, so that it finds their work in a batch. It
    /// also opens a slice, unless it closed the last one.
    fn next(&mut self, opens_slice: bool) -> Option<Task> {
        let is_due = std::mem::take(&mut self.urgent_goes_next)
            || self.ready.is_empty()
            || (opens_slice && !self.urgent_ran_last);
        let urgent = self.urgent.take_if(|_| is_due);
        let id = urgent.or_else(|| self.ready.pop_front())?;
        self.urgent_ran_last = urgent.is_some();
        Some(Task { id, is_urgent: urgent.is_some() })
    }
}

#[derive(Clone, Copy)]
pub struct Task {
    id: u64,
    is_urgent: bool,
}

impl Task {
    /// The future first runs after the present command or callback has returned.
    pub fn spawn(future: impl Future<Output = ()> + 'static) -> Self {
        Self::start(Box::pin(future), false)
    }

    /// As [`Self::spawn`], for the one task that never waits more than a slice, however many others
    /// are ready. There must be no other such task.
    pub fn spawn_urgent(future: impl Future<Output = ()> + 'static) {
        Self::start(Box::pin(future), true);
    }

    fn start(future: Boxed<()>, is_urgent: bool) -> Self {
        let task = tasks(|tasks| {
            tasks.last_id += 1;
            tasks.futures.insert(tasks.last_id, Some(future));
            Self { id: tasks.last_id, is_urgent }
        });
        task.make_ready();
        task
    }

    /// Drops the future, unless it has ended.
    pub fn cancel(self) {
        drop(tasks(|tasks| tasks.futures.remove(&self.id)));
    }

    fn make_ready(self) {
        let was_scheduled = tasks(|tasks| {
            if self.is_urgent {
                tasks.urgent = Some(self.id);
            } else {
                tasks.ready.push_back(self.id);
            }
            std::mem::replace(&mut tasks.is_scheduled, true)
        });
        if !was_scheduled {
            timer::after(Duration::ZERO, run_slice);
        }
    }

    fn poll(self) {
        let Some(mut future) = tasks(|tasks| tasks.futures.get_mut(&self.id)?.take()) else {
            return;
        };
        let waker = Waker::from(Arc::new(self));
        if guard(|| future.as_mut().poll(&mut Context::from_waker(&waker))) == Some(Poll::Pending) {
            // Dropped outside the borrow if the task was cancelled meanwhile.
            let mut future = Some(future);
            tasks(|tasks| tasks.futures.get_mut(&self.id).map(|place| *place = future.take()));
        } else {
            self.cancel();
        }
    }
}

impl Wake for Task {
    fn wake(self: Arc<Self>) {
        self.make_ready();
    }
}

fn run_slice(background: &mut Background) {
    SLICE_END.set(Some(Instant::now() + SLICE));
    let mut opens_slice = true;
    while let Some(task) = tasks(|tasks| tasks.next(opens_slice)) {
        opens_slice = false;
        CONTEXT.set(Some(background.server.context));
        task.poll();
        if slice_is_over() {
            break;
        }
    }
    CONTEXT.set(None);
    let has_more = tasks(|tasks| {
        tasks.is_scheduled = !tasks.ready.is_empty() || tasks.urgent.is_some();
        tasks.is_scheduled
    });
    if has_more {
        schedule_next_slice();
    }
}

/// A timer that is set from a timer waits a millisecond at least. One set from the event loop, where
/// the server offers that, fires as soon as the waiting clients have been served.
fn schedule_next_slice() {
    unsafe extern "C" fn set_timer(_data: *mut c_void) {
        guard(|| timer::after(Duration::ZERO, run_slice));
    }
    match offered!(RedisModule_EventLoopAddOneShot) {
        // SAFETY: the callback takes no data.
        Some(add_one_shot) => _ = unsafe { add_one_shot(Some(set_timer), null_mut()) },
        None => timer::after(Duration::ZERO, run_slice),
    }
}

fn slice_is_over() -> bool {
    SLICE_END.get().is_none_or(|end| Instant::now() >= end)
}

/// Lets the server and other tasks have their turn, if this slice is over. In a command, or inside
/// [`with_server`], nothing else may run, and it returns at once.
#[inline]
pub async fn pause() {
    if CONTEXT.get().is_some() && slice_is_over() {
        go_to_the_back().await;
    }
}

/// Lets the urgent task run first, unless other tasks are about to give it more work.
pub async fn give_way() {
    let gives_way = tasks(|tasks| {
        tasks.urgent_goes_next = tasks.urgent.is_some() && tasks.ready.is_empty();
        tasks.urgent_goes_next
    });
    if gives_way {
        go_to_the_back().await;
    }
}

async fn go_to_the_back() {
    let mut waits = true;
    poll_fn(|context| {
        if !std::mem::take(&mut waits) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}

pub async fn sleep(delay: Duration) {
    let (sender, receiver) = futures_channel::oneshot::channel();
    timer::after(delay, |_| _ = sender.send(()));
    _ = receiver.await;
}

/// Runs a future to its end in one instant. It may [`pause`], but must wait for nothing else.
#[inline]
pub fn at_once<T>(future: Pin<&mut impl Future<Output = T>>) -> T {
    match future.poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(output) => output,
        Poll::Pending => panic!("work that must be atomic tried to wait"),
    }
}

/// Gives a task the server for a moment. Nothing that is open inside can be held across a pause.
pub fn with_server<T>(work: impl FnOnce(&mut Background) -> T) -> T {
    let context =
        CONTEXT.take().expect("only a running task has the server, and only once at a time");
    // SAFETY: this is the context of the timer that runs the task, and nothing else is using it.
    let result = work(&mut unsafe { Background::new(context) });
    CONTEXT.set(Some(context));
    result
}
