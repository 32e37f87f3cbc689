// The seventh argument is too large for registers, so a pointer to it goes on the stack.
use std::ptr::read_volatile;

struct Large {
    a: u64,
    b: u64,
    c: u64,
}

#[inline(never)]
fn seventh(p: u64, q: u64, r: u64, s: u64, t: u64, u: u64, large: Large) -> u64 {
    println!("ready");
    while unsafe { read_volatile(&large.a) } == 1 {}
    unsafe { read_volatile(&large).b + large.c + p + q + r + s + t + u }
}

fn main() {
    let any = || unsafe { read_volatile(&1u64) };
    let large = Large { a: any(), b: 2, c: 3 };
    println!("{}", seventh(any(), any(), any(), any(), any(), any(), large));
}
