/* All of the recorder's BPF programs. They share their maps, and so are one object. */
#include "recorder/bpf/programs/disks.h"
#include "recorder/bpf/programs/interrupts.h"
#include "recorder/bpf/programs/packets.h"
#include "recorder/bpf/programs/scheduler.h"
#include "recorder/bpf/programs/sockets.h"
#include "recorder/bpf/programs/stalls.h"

char licence[] SEC("license") = "GPL";
