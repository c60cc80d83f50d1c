// Encodes all sessions once a second, under the read lock or from a copy.
// Usage: sessions PORT LOCKED
package main

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"math/rand"
	"net/http"
	"os"
	"sync"
	"time"
)

type session struct {
	User string
	Seen time.Time
}

var (
	mutex           sync.RWMutex
	sessions, spare [100_000]session
)

func lookUp(id int) session {
	mutex.RLock()
	defer mutex.RUnlock()
	return sessions[id]
}

func touch(id int) {
	mutex.Lock()
	defer mutex.Unlock()
	sessions[id].Seen = time.Now()
}

func saveSnapshot(locked bool) {
	saved := &sessions
	mutex.RLock()
	if locked {
		defer mutex.RUnlock()
	} else {
		spare, saved = sessions, &spare
		mutex.RUnlock()
	}
	encoder := json.NewEncoder(io.Discard)
	for id := range saved {
		encoder.Encode(&saved[id])
	}
}

func main() {
	for id := range sessions {
		sessions[id] = session{fmt.Sprint("user", id), time.Now()}
	}
	go func() {
		for range time.Tick(time.Second) {
			saveSnapshot(os.Args[2] == "1")
		}
	}()
	http.HandleFunc("/", func(out http.ResponseWriter, _ *http.Request) {
		id := rand.Intn(len(sessions))
		if id%5 == 0 {
			touch(id)
		}
		json.NewEncoder(out).Encode(lookUp(id))
	})
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Args[1], nil))
}
