/* Hosts in a ring, each of which calls the next over TCP. Their clocks differ and drift. */
#pragma once

#include <stdint.h>

/* Writes a folder as 'record --hosts' does. Returns the number of events of all hosts. */
uint64_t ring_forge(const char *folder, uint32_t hosts, uint32_t cpus, uint64_t events_a_host);
