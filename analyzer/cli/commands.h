/* The commands of whywait. argv[0] is the command's name. */
#pragma once

#include "common/error.h"

struct error *command_report(int argc, char **argv) MUST_CHECK;
struct error *command_latency(int argc, char **argv) MUST_CHECK;
struct error *command_requests(int argc, char **argv) MUST_CHECK;
struct error *command_top(int argc, char **argv) MUST_CHECK;
struct error *command_bundle(int argc, char **argv) MUST_CHECK;
struct error *command_diff(int argc, char **argv);
struct error *command_convert(int argc, char **argv);
struct error *command_dump(int argc, char **argv) MUST_CHECK;
/* These two become whywait-record, and return only on failure. */
struct error *command_record(int argc, char **argv) MUST_CHECK;
struct error *command_check(int argc, char **argv) MUST_CHECK;
