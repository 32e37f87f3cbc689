// With -Clink-dead-code the compiler keeps `unused`, and --gc-sections then drops it.
#![allow(dead_code)]
use std::hint::black_box;

macro_rules! four { ($($x:tt)*) => { $($x)* $($x)* $($x)* $($x)* } }

fn unused(mut a: u64) -> u64 {
    four! { four! { four! { four! { four! { four! { four! { a = black_box(a) ^ black_box(a); } } } } } } }
    a
}

fn hot(mut a: u64) {
    println!("ready");
    loop { a = a / 7 + 3; } // HOT
}

fn main() {
    hot(77); // CALL
}
