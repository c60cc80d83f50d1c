// Sends requests at a fixed rate, whatever the server does, and times each from when it was due.
//
// It opens its connections, prints "ready", and starts on a line of input. It then prints the
// timings as a line of JSON, and hangs up at the end of the input. So a recording can hold the
// timed requests and no other traffic.
package main

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"encoding/binary"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand"
	"net"
	"net/http"
	"os"
	"runtime"
	"runtime/debug"
	"sort"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
	"unsafe"
)

var (
	protocol = flag.String("protocol", "http", "http, https, redis, postgres or mysql")
	address  = flag.String("address", "", "a port on the loopback interface, or a socket's path")
	request  = flag.String("request", "/", "[a method and] a path, a command or a statement")
	rate     = flag.Int("rate", 500, "requests a second")
	length   = flag.Duration("for", 4*time.Second, "how long to send")
	warm     = flag.Int("connections", 1, "how many to open and use once before the start")
	fresh    = flag.Bool("fresh", false, "open a connection for each request")
	side     = flag.String("side", "", "a second request, on connections of its own")
	every    = flag.Duration("every", time.Second, "how often to send the second request")
	casual   = flag.Bool("casual", false, "send at random times, from a thread that sleeps between")
)

const clockMonotonic, absoluteTime = 1, 1

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// Go's own clock hides its origin, and this is the one that recordings use.
func now() time.Duration {
	var moment syscall.Timespec
	syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, clockMonotonic, uintptr(unsafe.Pointer(&moment)), 0)
	return time.Duration(moment.Nano())
}

// A timer of the kernel's, since time.Sleep may be a millisecond late.
type alarm struct {
	number uintptr
	file   *os.File
}

func newAlarm() alarm {
	number, _, failure := syscall.RawSyscall(syscall.SYS_TIMERFD_CREATE, clockMonotonic,
		syscall.O_NONBLOCK, 0)
	if failure != 0 {
		log.Fatal(failure)
	}
	return alarm{number, os.NewFile(number, "alarm")}
}

func (a alarm) sleepUntil(due time.Duration) {
	if *casual {
		nap(due)
		return
	}
	setting := [2]syscall.Timespec{1: syscall.NsecToTimespec(int64(due))}
	syscall.RawSyscall6(syscall.SYS_TIMERFD_SETTIME, a.number, absoluteTime,
		uintptr(unsafe.Pointer(&setting)), 0, 0, 0)
	_, err := a.file.Read(make([]byte, 8))
	check(err)
}

// As common generators wait. Such a sleep is easily mistaken for the cause of a stall.
func nap(due time.Duration) {
	for left := due - now(); left > 0; left = due - now() {
		span := syscall.NsecToTimespec(int64(left))
		syscall.Nanosleep(&span, nil)
	}
}

type connection struct {
	net.Conn
	input *bufio.Reader
	// The server has said that it takes no more requests on it.
	spent bool
}

func connect() *connection {
	network, place := "tcp", "127.0.0.1:"+*address
	if strings.HasPrefix(*address, "/") {
		network, place = "unix", *address
	}
	socket, err := net.Dial(network, place)
	check(err)
	if *protocol == "https" {
		// The lab signs its own certificate.
		socket = tls.Client(socket, &tls.Config{InsecureSkipVerify: true})
	}
	c := &connection{Conn: socket, input: bufio.NewReader(socket)}
	switch *protocol {
	case "postgres":
		c.askPostgres("", "\x00\x03\x00\x00user\x00postgres\x00")
	case "mysql":
		c.readMySQL()
		// The flags of protocol 4.1, no further wishes, and a user with an empty password.
		c.askMySQL(1, "\x01\x82"+strings.Repeat("\x00", 30)+"root\x00\x00")
	}
	return c
}

func (c *connection) send(text string) {
	_, err := io.WriteString(c, text)
	check(err)
}

func (c *connection) ask(request string) {
	switch *protocol {
	case "redis":
		c.send(request + "\r\n")
		c.readRedis()
	case "postgres":
		c.askPostgres("Q", request)
	case "mysql":
		c.askMySQL(0, "\x03"+request)
	default:
		c.askHTTP(request)
	}
}

func (c *connection) askHTTP(request string) {
	if strings.HasPrefix(request, "/") {
		request = "GET " + request
	}
	head := request + " HTTP/1.1\r\nHost: localhost\r\nAccept-Encoding: gzip\r\n"
	if *fresh {
		head += "Connection: close\r\n"
	}
	c.send(head + "\r\n")
	reply, err := http.ReadResponse(c.input, nil)
	check(err)
	if reply.StatusCode >= http.StatusMultipleChoices {
		log.Fatal(reply.Status)
	}
	_, err = io.Copy(io.Discard, reply.Body)
	check(err)
	c.spent = reply.Close
}

func (c *connection) readRedis() {
	line, err := c.input.ReadString('\n')
	check(err)
	size, _ := strconv.Atoi(strings.TrimSpace(line[1:]))
	switch {
	case line[0] == '-':
		log.Fatal(line)
	case line[0] == '$' && size >= 0:
		_, err = c.input.Discard(size + len("\r\n"))
		check(err)
	case line[0] == '*':
		for ; size > 0; size-- {
			c.readRedis()
		}
	}
}

// Reads up to ReadyForQuery. A message's size counts its own four bytes.
func (c *connection) askPostgres(kind, text string) {
	c.send(kind + string(binary.BigEndian.AppendUint32(nil, uint32(len(text)+5))) + text + "\x00")
	for head := make([]byte, 5); head[0] != 'Z'; {
		_, err := io.ReadFull(c.input, head)
		check(err)
		body := make([]byte, binary.BigEndian.Uint32(head[1:])-4)
		_, err = io.ReadFull(c.input, body)
		check(err)
		if head[0] == 'E' {
			log.Fatalf("%s", bytes.ReplaceAll(body, []byte{0}, []byte{' '}))
		}
	}
}

// Only for what is answered in one packet, so not for a statement that returns rows.
func (c *connection) askMySQL(sequence int, text string) {
	c.send(string(binary.LittleEndian.AppendUint32(nil, uint32(sequence<<24|len(text)))) + text)
	if reply := c.readMySQL(); reply[0] != 0 {
		log.Fatalf("%q", reply)
	}
}

func (c *connection) readMySQL() []byte {
	var head uint32
	check(binary.Read(c.input, binary.LittleEndian, &head))
	body := make([]byte, head&0xffffff)
	_, err := io.ReadFull(c.input, body)
	check(err)
	return body
}

// It grows whenever none is idle, so that no request waits for another's answer.
type pool struct {
	sync.Mutex
	idle []*connection
}

func (p *pool) take() *connection {
	p.Lock()
	last := len(p.idle) - 1
	if last < 0 {
		p.Unlock()
		return connect()
	}
	defer p.Unlock()
	c := p.idle[last]
	p.idle = p.idle[:last]
	return c
}

func (p *pool) give(c *connection) {
	if *fresh || c.spent {
		c.Close()
		return
	}
	p.Lock()
	defer p.Unlock()
	p.idle = append(p.idle, c)
}

func warmPool(size int) *pool {
	p := &pool{}
	for ; size > 0; size-- {
		c := connect()
		c.ask(*request)
		p.give(c)
	}
	return p
}

type timing struct {
	Due float64 `json:"due_s"`
	// From when it was due until it had a connection: the server cannot see this part.
	Late    float64 `json:"late_s"`
	Latency float64 `json:"latency_s"`
}

func (p *pool) timed(request string, due time.Duration) timing {
	c := p.take()
	defer p.give(c)
	sent := now()
	c.ask(request)
	return timing{due.Seconds(), (sent - due).Seconds(), (now() - due).Seconds()}
}

func schedule(first, end, period time.Duration) (times []time.Duration) {
	for due := first; due < end; due += period {
		if *casual {
			times = append(times, first+time.Duration(rand.Int63n(int64(end-first))))
		} else {
			times = append(times, due)
		}
	}
	sort.Slice(times, func(i, j int) bool { return times[i] < times[j] })
	return times
}

// Returns once every request is answered.
func (p *pool) repeat(request string, first, end, period time.Duration) []timing {
	times := schedule(first, end, period)
	timings := make([]timing, len(times))
	clock := newAlarm()
	var open sync.WaitGroup
	for i := range timings {
		due := times[i]
		clock.sleepUntil(due)
		open.Add(1)
		go func(result *timing) {
			defer open.Done()
			*result = p.timed(request, due)
		}(&timings[i])
	}
	open.Wait()
	return timings
}

func run(usual, other *pool) []timing {
	start := now() + 10*time.Millisecond
	end := start + *length
	sides := make(chan []timing, 1)
	if *side == "" {
		sides <- nil
	} else {
		go func() { sides <- other.repeat(*side, start+*every/4, end, *every) }()
	}
	timings := usual.repeat(*request, start, end, time.Second/time.Duration(*rate))
	return append(timings, <-sides...)
}

func main() {
	flag.Parse()
	// Its own hand-offs between threads, and its collections, would count as the server's time.
	// A casual client needs a second thread, to read the answers while the first one sleeps.
	if !*casual {
		runtime.GOMAXPROCS(1)
	}
	debug.SetGCPercent(-1)
	usual, other := warmPool(*warm), warmPool(1)
	fmt.Println("ready")
	input := bufio.NewReader(os.Stdin)
	_, err := input.ReadString('\n')
	check(err)
	check(json.NewEncoder(os.Stdout).Encode(run(usual, other)))
	io.Copy(io.Discard, input)
}
