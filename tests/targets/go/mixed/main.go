// Go calls C, which may call Go again.
package main

// void in_c(int calls_back);
import "C"
import (
	"fmt"
	"os"
)

var sink int

//export back
func back() {
	for {
		sink++ // called back
	}
}

//go:noinline
func cross(callsBack C.int) {
	C.in_c(callsBack) // crosses
}

func main() {
	fmt.Println("ready")
	cross(C.int(len(os.Args) - 1))
}
