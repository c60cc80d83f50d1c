// Passes requests on through a pool of connections. Usage: gateway PORT BACKEND_PORT POOL_SIZE
package main

import (
	"io"
	"log"
	"net/http"
	"os"
	"strconv"
)

func main() {
	size, _ := strconv.Atoi(os.Args[3])
	pool := http.Client{Transport: &http.Transport{MaxConnsPerHost: size, MaxIdleConnsPerHost: size}}
	http.HandleFunc("/", func(out http.ResponseWriter, _ *http.Request) {
		reply, err := pool.Get("http://127.0.0.1:" + os.Args[2])
		if err != nil {
			out.WriteHeader(http.StatusBadGateway)
			return
		}
		defer reply.Body.Close()
		io.Copy(out, reply.Body)
	})
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Args[1], nil))
}
