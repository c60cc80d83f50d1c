// Fetches what its cache lacks, with the cache locked or free. Usage: profiles PORT API_PORT LOCKED
package main

import (
	"fmt"
	"io"
	"log"
	"math/rand"
	"net/http"
	"os"
	"sync"
)

var (
	mutex  sync.Mutex
	cache  = map[int][]byte{}
	client = http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 100}}
)

func fetch(user int) ([]byte, error) {
	reply, err := client.Get(fmt.Sprintf("http://127.0.0.1:%s/%d", os.Args[2], user))
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	return io.ReadAll(reply.Body)
}

func fetchUnlocked(user int) ([]byte, error) {
	mutex.Unlock()
	defer mutex.Lock()
	return fetch(user)
}

func profileOf(user int, onMiss func(int) ([]byte, error)) (profile []byte, err error) {
	mutex.Lock()
	defer mutex.Unlock()
	if cache[user] == nil {
		profile, err = onMiss(user)
		cache[user] = profile
	}
	return cache[user], err
}

func main() {
	onMiss := fetchUnlocked
	if os.Args[3] == "1" {
		onMiss = fetch
	}
	http.HandleFunc("/", func(out http.ResponseWriter, _ *http.Request) {
		profile, err := profileOf(rand.Intn(10_000_000), onMiss)
		if err != nil {
			out.WriteHeader(http.StatusBadGateway)
		}
		out.Write(profile)
	})
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Args[1], nil))
}
