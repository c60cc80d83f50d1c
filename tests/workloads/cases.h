/*
 * A start_ function starts its threads and returns. A run_ function does an amount of work that
 * takes about the time given, and ends the process. main.c says what each one's answer is.
 */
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
void start_second_wall(const struct settings *settings);
void start_equal_stages(const struct settings *settings);
void start_sleepy_pool(const struct settings *settings);
void start_paced(const struct settings *settings);
void run_phases(const struct settings *settings);
void start_rwlock(const struct settings *settings);
void start_barrier(const struct settings *settings);
void start_deadlock(const struct settings *settings);
void start_thread_per_request(const struct settings *settings);
void start_serial_bound(const struct settings *settings);
void start_core_bound(const struct settings *settings);
void start_processes(const struct settings *settings);
void start_event_loop(const struct settings *settings);
void start_herd(const struct settings *settings);
void start_retries(const struct settings *settings);
void run_compaction(const struct settings *settings);
void start_lookups(const struct settings *settings);
void start_scans(const struct settings *settings);
void start_spin_lock(const struct settings *settings);
void start_long_queue(const struct settings *settings);
void start_idle_pool(const struct settings *settings);
void run_exit_path(const struct settings *settings);
void start_jitter(const struct settings *settings);
void start_ping_pong(const struct settings *settings);
void run_appends(const struct settings *settings);
void start_one_place(const struct settings *settings);
void start_nagle(const struct settings *settings);
void start_lossy(const struct settings *settings);
void start_backlog(const struct settings *settings);
void start_small_window(const struct settings *settings);
void start_resolver(const struct settings *settings);
void start_fdtable(const struct settings *settings);
void start_watcher(const struct settings *settings);
void start_big_fork(const struct settings *settings);
void start_faults(const struct settings *settings);
void start_sweeper(const struct settings *settings);
void start_mapped(const struct settings *settings);
void start_inode(const struct settings *settings);
void start_dirtier(const struct settings *settings);
void start_mmap_lock(const struct settings *settings);
void start_tiers(const struct settings *settings);
void start_service(const struct settings *settings);
void run_clients(const struct settings *settings);
void run_clock(const struct settings *settings);
