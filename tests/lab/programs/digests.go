// Computes a chain of digests for each request. Usage: digests PORT
package main

import (
	"crypto/sha256"
	"fmt"
	"log"
	"net/http"
	"os"
)

func main() {
	http.HandleFunc("/", func(out http.ResponseWriter, _ *http.Request) {
		var sum [sha256.Size]byte
		for i := 0; i < 10000; i++ {
			sum = sha256.Sum256(sum[:])
		}
		fmt.Fprintf(out, "%x", sum)
	})
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Args[1], nil))
}
