// Loops whose tests and steps are in inlined iterators.
use std::hint::black_box;

#[inline(never)]
fn work(value: usize) {
    black_box(black_box(black_box(value) / black_box(3)) / black_box(5));
}

#[inline(never)]
fn over_range(count: usize) {
    for i in 0..count { // over_range
        work(i); // over_range_last
    }
}

#[inline(never)]
fn over_slice(values: &[usize]) {
    for (i, value) in values.iter().enumerate() { // over_slice
        work(i + value); // over_slice_last
    }
}

#[inline(never)]
fn over_chars(text: &str) {
    for letter in text.chars() { // over_chars
        work(letter as usize); // over_chars_last
    }
}

fn main() {
    let values = vec![1; 1003];
    let text = "é".repeat(1003);
    println!("ready");
    loop {
        over_range(black_box(1003));
        over_slice(black_box(&values));
        over_chars(black_box(&text));
    }
}
