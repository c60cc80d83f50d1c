// Logs each request, and compresses a full log with it locked or free. Usage: audit PORT LOCKED
package main

import (
	"compress/gzip"
	"encoding/hex"
	"io"
	"log"
	"math/rand"
	"net/http"
	"os"
	"sync"
)

const entryBytes, entriesInLog = 2048, 350

var (
	mutex   sync.Mutex
	current = create("audit.log")
	entries int
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func create(name string) *os.File {
	file, err := os.Create(name)
	check(err)
	return file
}

//go:noinline
func compressLog(full *os.File) {
	defer full.Close()
	os.Remove("audit.log.gz")
	archive := create("audit.log.gz")
	defer archive.Close()
	packer := gzip.NewWriter(archive)
	full.Seek(0, io.SeekStart)
	_, err := io.Copy(packer, full)
	check(err)
	check(packer.Close())
}

//go:noinline
func rotateLog() {
	full := current
	check(os.Remove(full.Name()))
	current, entries = create(full.Name()), 0
	if os.Args[2] == "1" {
		compressLog(full)
	} else {
		go compressLog(full)
	}
}

//go:noinline
func appendEntry(entry string) {
	mutex.Lock()
	defer mutex.Unlock()
	current.WriteString(entry)
	if entries++; entries == entriesInLog {
		rotateLog()
	}
}

func main() {
	http.HandleFunc("/", func(out http.ResponseWriter, _ *http.Request) {
		details := make([]byte, entryBytes)
		rand.Read(details)
		appendEntry(hex.EncodeToString(details) + "\n")
		io.WriteString(out, "ok")
	})
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Args[1], nil))
}
