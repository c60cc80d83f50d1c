/* The static recorders that --copy-recorder sends to hosts. */
#pragma once

#include "recorder/hosts/channel.h"

/*
 * Sends the recorder for that machine, as `uname -m` names it: a line with its size, and then its
 * bytes. The name must be one of ours, never a host's text.
 */
struct error *copy_send(struct channel *channel, const char *machine) MUST_CHECK;
