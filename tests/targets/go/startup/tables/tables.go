// Package tables is slow to start.
package tables

import "time"

var Size int

func init() {
	for start := time.Now(); time.Since(start) < 400*time.Millisecond; {
		for i := 0; i < 1000000; i++ {
			Size += i % 7 // fills
		}
	}
}
