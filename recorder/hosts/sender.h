/* Sends the files of a recording, a piece at a time. */
#pragma once

#include <zstd.h>

#include "common/files.h"
#include "recorder/hosts/channel.h"

struct sender {
	DIR *folder; /* NULL unless it is at work. */
	bool has_sent_meta;
	int fd;
	uint64_t left_bytes; /* Of that file. */
	ZSTD_CCtx *compressor;
	byte_vector fields;
};
#define NO_SENDER ((struct sender){ .fd = -1 })

struct error *sender_start(struct sender *sender, const char *path) MUST_CHECK;
/* Sends one message. After the last, it is NO_SENDER again. */
struct error *sender_step(struct sender *sender, struct channel *channel) MUST_CHECK;
void sender_release(struct sender *sender);
