// Blocks in C.
package main

// #include <unistd.h>
// static void nap(void) { for (;;) usleep(5000); }
import "C"
import "fmt"

func callC() { C.nap() }

func main() {
	fmt.Println("ready")
	callC()
}
