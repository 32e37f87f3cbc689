// Everyday Rust with many kinds of calls: generics, closures, trait objects, collections.
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicI64, Ordering};

static SINK: AtomicI64 = AtomicI64::new(0);

#[inline(never)]
fn index(rows: u32, seed: u64) -> i64 {
    let mut names = BTreeMap::new();
    for i in 0..rows {
        names.insert(format!("customer {}", seed.wrapping_mul(i as u64 + 77) % 9973), i);
    }
    let mut keys: Vec<_> = names.keys().map(|name| name.len() as u64 ^ seed).collect();
    keys.sort();
    keys[0] as i64 + rows as i64
}

#[inline(never)]
fn repeat(times: usize, offset: i32, body: &dyn Fn(u32) -> i64) -> i64 {
    let result = match times {
        0 => body(200 + offset.unsigned_abs() % 50),
        _ => repeat(times - 1, offset - 7, body),
    };
    SINK.store(result, Ordering::SeqCst);
    result + times as i64 + offset as i64
}

fn main() {
    println!("ready");
    for seed in 1u64.. {
        repeat(3 + seed as usize % 3, -(seed as i32 % 1000), &|rows| index(rows, seed) + 1);
    }
}
