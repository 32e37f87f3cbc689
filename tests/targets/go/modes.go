// Slow or blocked in the way that its argument names.
package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"runtime"
	"strconv"
	"sync"
	"time"
)

type node struct {
	next    *node
	payload [4]*node
}

var sink int
var kept []*node

func matches(a, b int) bool {
	return a*a%1000003 == b // inlined
}

//go:noinline
func contains(ids []int, wanted int) bool {
	for _, id := range ids { // inner loop
		if matches(id, wanted) {
			return true
		}
	}
	return false
}

//go:noinline
func dedupe(ids []int) {
	for _, id := range ids { // outer loop
		if contains(ids, -id-1) { // nested
			sink++
		}
	}
}

//go:noinline
func allocate() {
	for i := 0; ; i++ {
		kept[i%len(kept)] = &node{next: kept[i*7%len(kept)].payload[0]} // allocates
	}
}

func receive(jobs chan int) {
	<-jobs // receives
}

func send(jobs chan int) {
	jobs <- 1 // sends
}

func lock(mutex *sync.Mutex) {
	mutex.Lock() // locks
}

func nap() {
	time.Sleep(time.Hour) // naps
}

func accept(listener net.Listener) {
	listener.Accept() // accepts
}

func block(receivers int) {
	var mutex sync.Mutex
	mutex.Lock()
	jobs := make(chan int)
	listener, _ := net.Listen("tcp", "127.0.0.1:0")
	for i := 0; i < receivers; i++ {
		go receive(jobs)
	}
	go send(make(chan int))
	go lock(&mutex)
	go nap()
	go accept(listener)
	time.Sleep(100*time.Millisecond + time.Duration(receivers)*10*time.Microsecond)
}

func dump(path string) {
	text := make([]byte, 1<<20)
	os.WriteFile(path, text[:runtime.Stack(text, true)], 0o644)
}

func holdAndSleep(mutex *sync.Mutex) {
	for i := 0; i < 100000; i++ {
		mutex.Lock()                      // queues
		time.Sleep(20 * time.Millisecond) // holds
		mutex.Unlock()
	}
}

func fetch(url string) {
	for i := 0; i < 100000; i++ {
		answer, _ := http.Get(url) // fetches
		io.ReadAll(answer.Body)
	}
}

func main() {
	ids := make([]int, 20000)
	for i := range ids {
		ids[i] = i
	}
	switch os.Args[1] {
	case "blocked":
		block(3)
		dump(os.Args[2])
	case "crowd":
		count, _ := strconv.Atoi(os.Args[2])
		block(count)
	case "garbage":
		kept = make([]*node, 500000)
		for i := range kept {
			kept[i] = &node{}
		}
	}
	fmt.Println("ready")
	switch os.Args[1] {
	case "nested", "crowd":
		for {
			dedupe(ids)
		}
	case "garbage":
		allocate()
	case "mutex":
		var mutex sync.Mutex
		for i := 0; i < 4; i++ {
			go holdAndSleep(&mutex)
		}
	case "client":
		fetch(os.Args[2])
	case "server":
		listener, _ := net.Listen("tcp", "127.0.0.1:0")
		go func() {
			for {
				time.Sleep(time.Second)
			}
		}()
		http.Serve(listener, nil)
	}
	var forever sync.WaitGroup
	forever.Add(1)
	forever.Wait()
}
