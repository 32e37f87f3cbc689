// Build: rustc -O -g
// A word list that is cloned for every lookup and a label that nobody reads, beside honest work.
#![allow(stable_features)]
#![feature(bench_black_box)] // for Rust before 1.66, with RUSTC_BOOTSTRAP=1
use std::hint::black_box;

#[inline(never)]
fn is_stop_word(stop_words: &Vec<String>, word: &str) -> bool {
    let words = black_box(stop_words.clone()); // BLAME
    words.first().map_or(false, |first| first == word)
} // BLAME

#[inline(never)]
fn label(word: &str, weight: f64) -> usize {
    black_box(format!("{:>20} {:.12}", word, weight)).len() // BLAME
}

#[inline(never)]
fn weigh(mut seed: u64) -> f64 {
    for i in 0..300 {
        seed = black_box(seed.wrapping_mul(31) ^ i);
    }
    seed as f64
}

fn main() {
    let stop_words: Vec<String> = (0..150).map(|i| format!("word{}", i)).collect();
    println!("ready");
    for seed in 0.. {
        if !is_stop_word(&stop_words, "pause") {
            label("pause", weigh(seed));
        }
    }
}
