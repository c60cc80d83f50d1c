/* Each target gives any bytes to one parser, and to all that follows it. Only a crash is a fault.
 */
#pragma once

#include "common/text.h"

/* They work in the current folder, and write to the standard streams. */
void fuzz_trace(struct span input);
void fuzz_perf(struct span input);
void fuzz_recording(struct span input);
void fuzz_hosts(struct span input);
void fuzz_binary(struct span input);
void fuzz_settings(struct span input);
void fuzz_marks(struct span input);
void fuzz_runtime(struct span input);

void save_file(const char *path, struct span content);
void remove_tree(const char *path);
/* Runs a command of whywait. The words are separated by single spaces. */
void run_command(struct error *(*command)(int argc, char **argv), const char *words);

/* libFuzzer's entry points. WHYWAIT_FUZZ names the target, and WHYWAIT_FUZZ_SCRATCH its folder. */
int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
