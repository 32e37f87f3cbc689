// reasons MODE: one slow habit for each mode.
#![allow(stable_features)]
#![feature(bench_black_box)] // for Rust before 1.66, with RUSTC_BOOTSTRAP=1
use std::hint::black_box;

fn main() {
    let copies = std::env::args().nth(1).unwrap() == "copy";
    let words: Vec<String> = (0..150).map(|i| format!("word{}", i)).collect();
    println!("ready");
    loop {
        if copies {
            drop(black_box(words.clone()));
        } else {
            drop(black_box(format!("{:>200} {:.40}", words[0], black_box(0.1))));
        }
    }
}
