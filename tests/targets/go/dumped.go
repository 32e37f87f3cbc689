// Prints three dumps of goroutines that stay where they are, or dies in the way that it is told.
package main

import (
	"os"
	"runtime"
	"runtime/pprof"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

var turns int64

func spin() {
	for {
		atomic.AddInt64(&turns, 1)
	}
}

func receive(jobs chan int) {
	<-jobs // receives
}

func lock(mutex *sync.Mutex) {
	mutex.Lock() // locks
}

func nap() {
	time.Sleep(time.Hour)
}

func stacks() string {
	text := make([]byte, 1<<20)
	return string(text[:runtime.Stack(text, true)])
}

func settled(text string) bool {
	return strings.Count(text, "[chan receive]:\nmain.receive") == 3 && strings.Contains(text, "[sleep]") &&
		(strings.Contains(text, "[semacquire]:\nsync.") || strings.Contains(text, "[sync.Mutex.Lock]")) &&
		atomic.LoadInt64(&turns) > 0
}

func main() {
	var mutex sync.Mutex
	mutex.Lock()
	for i := 0; i < 3; i++ {
		go receive(make(chan int))
	}
	go lock(&mutex)
	go nap()
	go spin()
	for !settled(stacks()) {
		runtime.Gosched()
	}
	for i := 0; i < 3; i++ {
		switch os.Args[1] {
		case "stack":
			os.Stderr.WriteString(stacks())
		case "pprof":
			pprof.Lookup("goroutine").WriteTo(os.Stderr, 2)
		case "panic":
			panic("as asked")
		case "quit":
			syscall.Kill(os.Getpid(), syscall.SIGQUIT)
			select {}
		}
	}
}
