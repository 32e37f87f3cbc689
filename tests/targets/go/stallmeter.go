// As stallmeter.c, for two seconds. It prints its thread's id, and then each stop in microseconds.
package main

import (
	"fmt"
	"runtime"
	"syscall"
	"time"
)

func switches() int64 {
	const ofThread = 1
	var usage syscall.Rusage
	syscall.Getrusage(ofThread, &usage)
	return usage.Nvcsw
}

//go:noinline
func descend(left int) {
	if left > 0 {
		descend(left - 1)
		return
	}
	fmt.Println("ready")
	fmt.Println(syscall.Gettid())
	start, known := time.Now(), switches()
	for last := time.Since(start); last < 2*time.Second; last = time.Since(start) {
		for now := last; now-last < 2*time.Microsecond && now < 2*time.Second; {
			last, now = now, time.Since(start)
			if now-last >= 2*time.Microsecond && switches() != known {
				fmt.Println(float64(now-last) / 1000)
				known = switches()
			}
		}
	}
}

func main() {
	runtime.GOMAXPROCS(1) // so the goroutine keeps its thread
	descend(30)
}
