// hangs CASE: gets stuck with "cycle". With "queue" a long queue moves slowly, and "idle" has no work.
package main

import (
	"os"
	"sync"
	"time"
)

func transfer(first, second *sync.Mutex, bothHold *sync.WaitGroup) {
	first.Lock()
	bothHold.Done()
	bothHold.Wait()
	second.Lock()
}

func takeTurns(lock *sync.Mutex) {
	for {
		lock.Lock()
		time.Sleep(50 * time.Millisecond)
		lock.Unlock()
	}
}

func main() {
	var a, b sync.Mutex
	var bothHold sync.WaitGroup
	jobs, numbers := make(chan int), make(chan int)
	switch os.Args[1] {
	case "cycle":
		bothHold.Add(2)
		go transfer(&a, &b, &bothHold)
		go transfer(&b, &a, &bothHold)
	case "queue":
		for i := 0; i < 100; i++ {
			go takeTurns(&a)
		}
	default:
		go func() { <-jobs }()
		go func() { numbers <- 1 }()
	}
	time.Sleep(time.Hour)
}
