// Calls a tiny function for ever, with arguments of Rust's own types.
use std::hint::black_box;

struct Point {
    x: i32,
    y: i32,
}

#[inline(never)]
fn show(text: &str, owned: &String, slice: &[u16], list: &Vec<u8>, point: &Point, small: i8) {
    black_box(text.len() + owned.len() + slice.len() + list.len());
    black_box(point.x + point.y + small as i32);
}

fn main() {
    let (owned, list, point) = (String::from("owned"), vec![1, 2], Point { x: 3, y: -4 });
    println!("ready");
    loop {
        show(black_box("castle"), &owned, black_box(&[1, 2, 3]), &list, &point, black_box(-5));
    }
}
