// SPDX-License-Identifier: GPL-2.0 OR MIT
//! The programs on rayon: recursions.h in Rust, over the same leaves and loops.
//!
//! Every `unsafe` here is a call into programs.h, with arguments as its C callers pass them.

use rayon::prelude::*;
use std::os::raw::{c_int, c_long};

const SORT_CUTOFF: usize = 64;
const QUEENS_FORKED_ROWS: u16 = 5;

/// A C pointer that Rust only hands back.
type Arg = usize;

#[repr(C)]
pub struct Loop {
    body: extern "C" fn(Arg, usize, usize) -> c_long,
    arg: Arg,
    count: usize,
    grain: usize,
    is_even: bool,
}

#[repr(C)]
#[derive(Clone, Copy, Default)]
struct Board {
    columns: u16,
    left: u16,
    right: u16,
    untried: u16,
    all: u16,
    row: u16,
}

extern "C" {
    fn visit_tree_node(seed: u64) -> u64;
    fn insertion_sort(keys: *mut u32, count: c_long);
    fn partition(keys: *mut u32, count: c_long) -> c_long;
    fn place_queen(board: &mut Board);
    fn count_solutions(board: &Board) -> u64;
    fn visit_search_node(seed: &mut u64) -> c_long;
}

#[no_mangle]
pub extern "C" fn start_threads(threads: c_int) {
    rayon::ThreadPoolBuilder::new().num_threads(threads as usize).build_global().unwrap();
}

/// From a worker, a loop or a join does not have to be sent to the pool and waited for.
fn on_worker<T: Send>(program: impl FnOnce() -> T + Send) -> T {
    rayon::scope(|_| program())
}

#[no_mangle]
pub extern "C" fn enter(program: extern "C" fn(Arg), arg: Arg) {
    on_worker(|| program(arg));
}

#[no_mangle]
pub extern "C" fn run_loop(&Loop { body, arg, count, grain, is_even }: &Loop) {
    let parts = (0..(count + grain - 1) / grain).into_par_iter();
    let run = |part: usize| {
        body(arg, part * grain, count.min((part + 1) * grain));
    };
    if is_even {
        parts.for_each(run);
    } else {
        parts.with_max_len(1).for_each(run);
    }
}

fn both(a: impl FnOnce() -> u64 + Send, b: impl FnOnce() -> u64 + Send) -> u64 {
    let (one, other) = rayon::join(a, b);
    one.wrapping_add(other)
}

fn empty_forks(forks: c_long) -> u64 {
    if forks == 0 {
        return 1;
    }
    both(move || empty_forks((forks - 1) / 2), move || empty_forks(forks / 2))
}

extern "C" fn run_forks(forks: c_long) -> u64 {
    on_worker(|| empty_forks(forks))
}

fn lopsided_tree(count: c_long, seed: u64) -> u64 {
    if count == 0 {
        return seed;
    }
    let (seed, small) = (unsafe { visit_tree_node(seed) }, (count - 1) / 4);
    both(
        move || lopsided_tree(small, seed),
        move || lopsided_tree(count - 1 - small, seed.wrapping_add(1)),
    )
}

extern "C" fn run_tree(forks: c_long) -> u64 {
    on_worker(|| lopsided_tree(forks, 1))
}

fn quicksort(keys: &mut [u32]) -> u64 {
    let (start, count) = (keys.as_mut_ptr(), keys.len() as c_long);
    if keys.len() <= SORT_CUTOFF {
        unsafe { insertion_sort(start, count) };
        return count as u64;
    }
    let middle = unsafe { partition(start, count) };
    let (lower, upper) = keys.split_at_mut(middle as usize);
    both(move || quicksort(lower), move || quicksort(upper))
}

unsafe extern "C" fn run_quicksort(keys: *mut u32, count: c_long) -> u64 {
    let keys = std::slice::from_raw_parts_mut(keys, count as usize);
    on_worker(|| quicksort(keys))
}

fn queens(board: Board) -> u64 {
    if board.untried == 0 || board.row == QUEENS_FORKED_ROWS {
        return unsafe { count_solutions(&board) };
    }
    let (mut first, mut others) = (board, board);
    unsafe { place_queen(&mut first) };
    others.untried &= others.untried - 1;
    if others.untried == 0 {
        return queens(first);
    }
    both(move || queens(first), move || queens(others))
}

extern "C" fn run_queens(rows: c_long) -> u64 {
    let all = ((1u32 << rows) - 1) as u16;
    on_worker(|| queens(Board { untried: all, all, ..Board::default() }))
}

fn tree_search(siblings: c_long, mut seed: u64) -> u64 {
    let visited = siblings == 1;
    let count = if visited { unsafe { visit_search_node(&mut seed) } } else { siblings };
    if count == 0 {
        return 1;
    }
    let lower = count / 2;
    let below = both(
        move || tree_search(lower, seed),
        move || tree_search(count - lower, seed.wrapping_add(lower as u64)),
    );
    visited as u64 + below
}

extern "C" fn run_search(roots: c_long) -> u64 {
    on_worker(|| tree_search(roots, 1))
}

#[repr(C)]
pub struct Recursions {
    forks: extern "C" fn(c_long) -> u64,
    tree: extern "C" fn(c_long) -> u64,
    quicksort: unsafe extern "C" fn(*mut u32, c_long) -> u64,
    queens: extern "C" fn(c_long) -> u64,
    search: extern "C" fn(c_long) -> u64,
}

#[export_name = "recursions"]
pub static RECURSIONS: Recursions = Recursions {
    forks: run_forks,
    tree: run_tree,
    quicksort: run_quicksort,
    queens: run_queens,
    search: run_search,
};
