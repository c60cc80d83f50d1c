// Three goroutines joined by channels: one parses, one looks up, one stores.
// Prints records a second.
//
// Usage: pipeline SECONDS PARSE_ROUNDS LOOKUP_MICROSECONDS STORE_SYNCS
package main

import (
	"crypto/sha256"
	"fmt"
	"log"
	"os"
	"strconv"
	"syscall"
	"time"
)

type record [sha256.Size]byte

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func argument(index int) float64 {
	value, err := strconv.ParseFloat(os.Args[index], 64)
	check(err)
	return value
}

func parse(out chan<- record, rounds int, end time.Time) {
	var next record
	for time.Now().Before(end) {
		for i := 0; i < rounds; i++ {
			next = sha256.Sum256(next[:])
		}
		out <- next
	}
	close(out)
}

func lookup(in <-chan record, out chan<- record, delay time.Duration) {
	for next := range in {
		time.Sleep(delay)
		out <- next
	}
	close(out)
}

func store(in <-chan record, syncs int) (stored int) {
	file, err := os.Create("records")
	check(err)
	defer file.Close()
	for next := range in {
		for i := 0; i < syncs; i++ {
			_, err = file.Write(next[:])
			check(err)
			check(syscall.Fdatasync(int(file.Fd())))
		}
		stored++
	}
	return stored
}

func main() {
	start := time.Now()
	parsed, found := make(chan record, 4), make(chan record, 4)
	go parse(parsed, int(argument(2)), start.Add(time.Duration(argument(1)*float64(time.Second))))
	go lookup(parsed, found, time.Duration(argument(3))*time.Microsecond)
	stored := store(found, int(argument(4)))
	fmt.Println(float64(stored) / time.Since(start).Seconds())
}
