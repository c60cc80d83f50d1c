// A shop with one problem, which the mode chooses. Usage: market PORT MODE EASED BACKEND_URL
package main

import (
	"fmt"
	"hash/fnv"
	"io"
	"log"
	"math/rand"
	"net/http"
	"os"
	"sync"
	"time"
)

const workers = 16

var (
	mode, eased, backend = os.Args[2], os.Args[3] == "1", os.Args[4]
	client               = http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: workers}}

	stockLock, rankingLock sync.Mutex
	reserved, best         int
	receipts, quotes       = make(chan chan int, 64), make(chan chan int, 64)
	audits                 = make(chan string)
	products               []*product
)

type product struct {
	price   int
	related [3]*product
}

type row struct {
	item  *product
	cells [15]*int
}

func sizeOf(response *http.Response, err error) int {
	if err != nil {
		log.Fatal(err)
	}
	defer response.Body.Close()
	size, _ := io.Copy(io.Discard, response.Body)
	return int(size)
}

func queryWarehouse() int {
	return sizeOf(client.Get(backend + "/stock"))
}

func reserveStock() int {
	count := 0
	if eased {
		count = queryWarehouse()
	}
	stockLock.Lock()
	defer stockLock.Unlock()
	if !eased {
		count = queryWarehouse()
	}
	reserved += count
	return reserved
}

func scoreProducts() int {
	score := 1
	for i := 0; i < 400_000; i++ {
		score = (score*31 + i) % 1_000_003
	}
	return score
}

func updateRanking() int {
	score := 0
	if eased {
		score = scoreProducts()
	}
	rankingLock.Lock()
	defer rankingLock.Unlock()
	if !eased {
		score = scoreProducts()
	}
	if score > best {
		best = score
	}
	return best
}

func mailReceipt() int {
	return sizeOf(client.Get(backend + "/mail"))
}

func consumeReceipts() {
	for done := range receipts {
		done <- mailReceipt()
	}
}

func fetchRates() int {
	return sizeOf(client.Get(backend + "/rates"))
}

func dispatchEvents() {
	ticks := time.Tick(time.Second)
	for {
		select {
		case done := <-quotes:
			if eased {
				go func() { done <- fetchRates() }()
			} else {
				done <- fetchRates()
			}
		case <-ticks:
		}
	}
}

func submit(queue chan chan int) int {
	done := make(chan int, 1)
	queue <- done
	return <-done
}

func loadProducts() {
	products = make([]*product, 2_000_000)
	for i := range products {
		products[i] = &product{price: i}
	}
	for _, item := range products {
		for i := range item.related {
			item.related[i] = products[rand.Intn(len(products))]
		}
	}
}

func buildCatalog() int {
	count := 6000
	if eased {
		count = 20
	}
	page := make([]*row, count)
	for i := range page {
		page[i] = &row{item: products[i]}
	}
	return page[rand.Intn(count)].item.price
}

func checkSession(request *http.Request) uint32 {
	digest := fnv.New32a()
	io.WriteString(digest, request.RemoteAddr)
	return digest.Sum32()
}

func writeAudits() {
	for line := range audits {
		log.Print(line)
	}
}

func reportHealth() {
	for range time.Tick(250 * time.Millisecond) {
		os.Stat(".")
	}
}

func main() {
	action := map[string]func() int{
		"lock-call":    reserveStock,
		"lock-compute": updateRanking,
		"one-consumer": func() int { return submit(receipts) },
		"loop":         func() int { return submit(quotes) },
		"gc-tail":      buildCatalog,
		"healthy":      func() int { return 1 },
	}[mode]
	if mode == "gc-tail" {
		loadProducts()
	}
	go consumeReceipts()
	for i := 1; eased && i < workers; i++ {
		go consumeReceipts()
	}
	for i := 0; i < 4; i++ {
		go writeAudits()
	}
	go dispatchEvents()
	go reportHealth()
	http.HandleFunc("/", func(reply http.ResponseWriter, request *http.Request) {
		fmt.Fprintln(reply, checkSession(request), action())
	})
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Args[1], nil))
}
