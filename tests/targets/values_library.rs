// Calls tiny functions for ever, with arguments of Rust's own types.
#![allow(dead_code)]
use std::{rc::Rc, sync::Arc};

// std::hint has this only from Rust 1.66.
fn black_box<T>(value: T) -> T {
    let copy = unsafe { std::ptr::read_volatile(&value) };
    std::mem::forget(value);
    copy
}

struct Point {
    x: i32,
    y: i32,
}

enum Shape {
    Empty,
    Line(u8, u8),
    Rect { w: u16, h: u16 },
}

#[repr(i32)]
enum Signed {
    Below = -2,
    Above = 200,
}

type Owners = (Box<i32>, Rc<Point>, Arc<u64>, Box<str>);

#[inline(never)]
fn show(text: &str, owned: &String, slice: &[u16], list: &Vec<u8>, point: &Point, small: i8) {
    black_box(text.len() + owned.len() + slice.len() + list.len());
    black_box(point.x + point.y + small as i32);
}

#[inline(never)]
fn enums(some: Option<u32>, none: Option<u32>, word: Option<&str>, no_word: Option<&str>,
         name: &Option<String>, no_name: &Option<String>, empty: &Shape, line: &Shape,
         rect: &Shape, nested: Option<Option<bool>>, failed: Result<u8, i64>, pair: (u8, char),
         sign: Option<Signed>, no_sign: Option<Signed>) {
    black_box((some, none, word, no_word, name, no_name, empty, line, rect, nested, failed, pair));
    black_box((sign, no_sign));
}

#[inline(never)]
fn owners(boxed: Box<i32>, counted: Rc<Point>, atomic: Arc<u64>, label: Box<str>) -> Owners {
    for _ in 0..3 {
        black_box((&*boxed, &*counted, &*atomic, &*label));
    }
    (boxed, counted, atomic, label)
}

fn main() {
    let (owned, list, point) = (String::from("owned"), vec![1, 2], Point { x: 3, y: -4 });
    let (name, line, rect) = (Some(owned.clone()), Shape::Line(1, 2), Shape::Rect { w: 3, h: 4 });
    let mut kept = (Box::new(6), Rc::new(Point { x: 7, y: 8 }), Arc::new(9), "label".into());
    println!("ready");
    loop {
        show(black_box("castle"), &owned, black_box(&[1, 2, 3]), &list, &point, black_box(-5));
        enums(black_box(Some(5)), black_box(None), black_box(Some("word")), black_box(None), &name,
              &None, &Shape::Empty, &line, &rect, black_box(Some(None)), black_box(Err(-1)),
              black_box((1, 'z')), black_box(Some(Signed::Below)), black_box(None));
        kept = owners(kept.0, kept.1, kept.2, kept.3);
    }
}
