// Calls a backend through a rate limiter. Usage: throttled PORT BACKEND_PORT CALLS_A_SECOND
package main

import (
	"io"
	"log"
	"net/http"
	"os"
	"strconv"

	"golang.org/x/time/rate"
)

var backend = http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}
var limiter *rate.Limiter

func showPrice(out http.ResponseWriter, request *http.Request) {
	if limiter.Wait(request.Context()) != nil {
		return
	}
	reply, err := backend.Get("http://127.0.0.1:" + os.Args[2])
	if err != nil {
		out.WriteHeader(http.StatusBadGateway)
		return
	}
	defer reply.Body.Close()
	io.Copy(out, reply.Body)
}

func main() {
	calls, _ := strconv.Atoi(os.Args[3])
	limiter = rate.NewLimiter(rate.Limit(calls), 10)
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Args[1], http.HandlerFunc(showPrice)))
}
