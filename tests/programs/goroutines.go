// Goroutines in known places. Those named hold... have what those named wait... wait for.
// A comment "at: NAME" marks a line for the test. Arguments: how many more are idle.
package main

import (
	"fmt"
	"os"
	"runtime"
	"runtime/pprof"
	"strconv"
	"sync"
	"syscall"
	"time"
)

type account struct {
	history [5]int
	mutex   sync.Mutex
	table   sync.RWMutex
}

type job struct {
	number int
	reply  chan int
}

var (
	global, busy, spare sync.Mutex
	once                sync.Once
	slots               = make(chan struct{}, 2)
	ready               sync.WaitGroup
	sink                int
	starts              []func()
)

func rest() {
	ready.Done()
	time.Sleep(time.Hour) // at: rest
}

func holdGlobal() {
	global.Lock()
	defer global.Unlock()
	rest() // at: holdGlobal
}

func waitGlobal() {
	global.Lock() // at: waitGlobal
	global.Unlock()
}

// The same code holds one account, has left it, and holds another that nobody wants.
//
//go:noinline
func (a *account) visit(leaves bool) {
	a.mutex.Lock()
	if leaves {
		a.mutex.Unlock()
		rest()
		return
	}
	rest()
	a.mutex.Unlock()
}

func holdAccount(a *account)  { a.visit(false) }
func leftAccount(a *account)  { a.visit(true) }
func otherAccount(a *account) { a.visit(false) }
func waitAccount(a *account)  { a.visit(false) }

func leftForCondition(a *account) {
	a.mutex.Lock()
	ready.Done()
	sync.NewCond(&a.mutex).Wait()
	a.mutex.Unlock()
}

func holdTable(a *account) {
	a.table.RLock()
	rest()
	a.table.RUnlock()
}

func waitTable(a *account) {
	a.table.Lock()
	a.table.Unlock()
}

func holdOnce() { once.Do(rest) }
func waitOnce() { once.Do(rest) }

func holdQueue(queue chan int) {
	for range queue {
		rest()
	}
}

func waitQueue(queue chan int, done chan bool) {
	select {
	case queue <- 1:
	case <-done:
	}
}

//go:noinline
func useSlot() {
	slots <- struct{}{}
	defer func() { <-slots }()
	rest()
}

func holdSlot() { useSlot() }
func waitSlot() { useSlot() }

func holdReply(jobs chan *job) {
	for next := range jobs {
		rest()
		next.reply <- next.number
	}
}

func waitReply(jobs chan *job) {
	mine := &job{1, make(chan int, 1)}
	jobs <- mine
	<-mine.reply
}

//go:noinline
func compute[T int | uint](sum T) T {
	for i := T(0); i < 1e6; i++ {
		sum += i * i
	}
	return sum
}

func holdBusy() {
	busy.Lock()
	ready.Done()
	for sink != -1 {
		sink = compute(sink) // at: holdBusy
	}
	busy.Unlock()
}

func waitBusy() {
	busy.Lock()
	busy.Unlock()
}

func holdSpare() {
	var pipe [2]int
	syscall.Pipe(pipe[:])
	spare.Lock()
	ready.Done()
	syscall.Read(pipe[0], make([]byte, 1)) // at: holdSpare
	spare.Unlock()
}

func waitSpare() {
	spare.Lock()
	spare.Unlock()
}

func idle() { <-make(chan int) }

// Returns once each has reached its place.
func settle(holders ...func()) {
	ready.Add(len(holders))
	for _, holder := range holders {
		go holder()
	}
	ready.Wait()
}

func main() {
	runtime.GOMAXPROCS(2)
	a, queue, jobs := new(account), make(chan int, 1), make(chan *job, 8)
	count, _ := strconv.Atoi(os.Args[1])
	for i := 0; i < count; i++ {
		go idle()
	}
	settle(func() { leftAccount(a) }, func() { leftForCondition(a) })
	queue <- 1
	go waitReply(jobs)
	settle(holdGlobal, holdOnce, holdSlot, holdSlot, holdBusy, holdSpare,
		func() { holdAccount(a) }, func() { otherAccount(new(account)) },
		func() { holdTable(a) }, func() { holdQueue(queue) }, func() { holdReply(jobs) })
	queue <- 1
	for _, start := range starts {
		start()
	}
	for i := 0; i < 3; i++ {
		go waitGlobal()
		go waitAccount(a)
		go waitTable(a)
		go waitOnce()
		go waitQueue(queue, make(chan bool))
		go waitSlot()
		go waitReply(jobs)
		go waitBusy()
		go waitSpare()
	}
	fmt.Println("ready")
	os.Stdin.Read(make([]byte, 1))
	pprof.Lookup("goroutine").WriteTo(os.Stdout, 1)
}
