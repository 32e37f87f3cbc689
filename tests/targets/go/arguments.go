// Calls functions with known arguments, over and over, on its main thread.
package main

import (
	"fmt"
	"runtime"
	"strings"
)

type point struct {
	x    int32
	flag bool
	y    int64
}

type table[T any] struct{ first T }

var sink int
var kept *int

//go:noinline
func touch(n int) int { return n + sink }

//go:noinline
func scan(rows int, name string, items []int, small int8, unused int, at point) int {
	total := 0
	for i := 0; i < 2; i++ {
		total += touch(rows+i) + int(name[i]) + items[i] + int(small)
	}
	if at.flag {
		total += touch(int(at.x)) * int(at.y)
	}
	return total + touch(total)
}

//go:noinline
func crowded(a, b string, c []byte, d, e int, f string, ratio float64, pair [2]int, m map[int]int) int {
	return touch(len(a)+len(b)+len(c)) + d*e + int(f[0]) + int(ratio) + pair[1] + len(m)
}

//go:noinline
func escapes(_ int, count int, last uint16) {
	kept = &count
	sink = touch(int(last)) - int(last) - sink
}

//go:noinline
func generic[T any](value T, rows int) T {
	touch(rows)
	touch(rows)
	return value
}

//go:noinline
func (t *table[T]) method(rows int) int { return touch(rows) + rows }

func init() { runtime.LockOSThread() }

func main() {
	name := strings.Repeat("or", 1) + "ders"
	items, bytes, m, t := make([]int, 300), make([]byte, 5), map[int]int{1: 2, 3: 4}, &table[int]{}
	fmt.Println("ready")
	for {
		scan(4000, name, items, -3, 77, point{-5, true, 1 << 40})
		crowded("a", "bb", bytes, 11, 12, name, 2.5, [2]int{8, 9}, m)
		generic(21, 4001)
		t.method(4002)
		escapes(1, 31, 65000)
	}
}
