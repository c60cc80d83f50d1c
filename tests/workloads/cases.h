/* Each case starts its threads and returns. main.c says what each one's answer is. */
#pragma once

#include "tests/workloads/kit.h"

void start_pipeline(const struct settings *settings);
void start_mutex(const struct settings *settings);
void start_convoy(const struct settings *settings);
void start_spinner(const struct settings *settings);
void start_paper(const struct settings *settings);
void start_reads(const struct settings *settings);
void start_loopback(const struct settings *settings);
void start_sender(const struct settings *settings);
void start_receiver(const struct settings *settings);
void start_locks(const struct settings *settings);
void start_fsync(const struct settings *settings);
void start_hot(const struct settings *settings);
void start_stall(const struct settings *settings);
void start_namesakes(const struct settings *settings);
