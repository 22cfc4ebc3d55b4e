// SPDX-License-Identifier: GPL-2.0 OR MIT
//! rayon's ThreadPool, as a library that is linked to the frame in bench.h.

use rayon::{Scope, ThreadPool, ThreadPoolBuilder};
use std::os::raw::{c_int, c_long};
use std::thread::{self, JoinHandle};

pub struct Pool {
    rayon: ThreadPool,
    threads: Vec<JoinHandle<()>>,
}

type Batch = extern "C" fn(&Pool, c_long);

#[repr(C)]
pub struct Contender {
    create: extern "C" fn(c_int) -> Box<Pool>,
    post: extern "C" fn(&Pool, c_long, c_long),
    leave: Option<extern "C" fn(&Pool)>,
    destroy: extern "C" fn(Box<Pool>),
    submit_and_wait: Batch,
    invoke_all: Batch,
    spawn: Batch,
    loads: Option<&'static u8>,
}

extern "C" {
    fn run_task(ticket: c_long);
}

fn run(ticket: c_long) {
    // SAFETY: any thread may call it, with any ticket that the frame gave out.
    unsafe { run_task(ticket) }
}

/// Dropping a pool does not wait for its threads, so their handles are kept.
extern "C" fn create(workers: c_int) -> Box<Pool> {
    let mut threads = Vec::new();
    let rayon = ThreadPoolBuilder::new()
        .num_threads(workers as usize)
        .spawn_handler(|worker| {
            threads.push(thread::spawn(|| worker.run()));
            Ok(())
        })
        .build()
        .unwrap();
    Box::new(Pool { rayon, threads })
}

extern "C" fn post(pool: &Pool, first: c_long, count: c_long) {
    for ticket in first..first + count {
        pool.rayon.spawn(move || run(ticket));
    }
}

extern "C" fn destroy(pool: Box<Pool>) {
    drop(pool.rayon);
    for thread in pool.threads {
        thread.join().unwrap();
    }
}

extern "C" fn submit_and_wait(pool: &Pool, count: c_long) {
    for ticket in 1..=count {
        pool.rayon.install(|| run(ticket));
    }
}

extern "C" fn invoke_all(pool: &Pool, count: c_long) {
    pool.rayon.scope(|scope| {
        for ticket in 1..=count {
            scope.spawn(move |_| run(ticket));
        }
    });
}

fn spawn_one(scope: &Scope, ticket: c_long, count: c_long) {
    if ticket <= count {
        scope.spawn(move |scope| {
            spawn_one(scope, 2 * ticket, count);
            spawn_one(scope, 2 * ticket + 1, count);
            run(ticket);
        });
    }
}

extern "C" fn spawn(pool: &Pool, count: c_long) {
    pool.rayon.scope(|scope| spawn_one(scope, 1, count));
}

#[export_name = "contender"]
pub static CONTENDER: Contender = Contender {
    create,
    post,
    leave: None,
    destroy,
    submit_and_wait,
    invoke_all,
    spawn,
    loads: None,
};
