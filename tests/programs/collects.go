// Allocates so fast that it has to help the collector.
package main

import (
	"fmt"
	"runtime"
)

type node struct{ links [8]*node }

var kept [100000]*node

//go:noinline
func allocate(i int) {
	kept[i%len(kept)] = new(node)
}

func main() {
	runtime.GOMAXPROCS(1)
	fmt.Println("ready")
	for i := 0; ; i++ {
		allocate(i)
	}
}
