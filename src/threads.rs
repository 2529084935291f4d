//! What every use of threads needs.

use std::{
    num::NonZero,
    panic,
    sync::{Mutex, MutexGuard, PoisonError},
    thread::{self, ScopedJoinHandle},
};

pub fn cores() -> usize {
    thread::available_parallelism().map_or(1, NonZero::get)
}

/// A panic elsewhere must not stop the threads that share its data.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The thread's result. Its panic becomes this thread's.
pub fn join<T>(thread: ScopedJoinHandle<T>) -> T {
    thread.join().unwrap_or_else(|it| panic::resume_unwind(it))
}
