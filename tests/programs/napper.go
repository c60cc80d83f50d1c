// Sleeps in a system call of its own, so that the wait has this program's stack.
package main

import "syscall"

//go:noinline
func nap() {
	syscall.Nanosleep(&syscall.Timespec{Nsec: 5e6}, nil)
}

func main() {
	for i := 0; i < 100; i++ {
		nap()
	}
}
