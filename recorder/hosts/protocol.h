/*
 * What the controller, which the user started, and the agent on each host say to each other over
 * the standard input and output of ssh. After the agent's greeting, each message is a byte for its
 * type, four for the length of its fields (little-endian), and the fields as in a recording.
 */
#pragma once

#include "common/units.h"

/* The only argument of an agent. */
#define AGENT_OPTION "--remote"
/* Whatever comes before this was printed by a login script. */
#define AGENT_GREETING "\nWHYWAIT AGENT\n"
/* With --copy-recorder, a host may first print a line of this and its machine's name. */
#define COPY_REQUEST "WHYWAIT WANTS"

/* Each side takes the other for gone when it has heard nothing for this long. */
#define SILENCE_NS (30 * SECOND)
#define PING_NS SECOND

enum {
	/* Raise it for any change but to add fields at the end of a message. */
	PROTOCOL_VERSION = 1,
	CHUNK_BYTES = 256 << 10,
	MAX_MESSAGE_BYTES = 1 << 20,
};

enum message_type {
	MESSAGE_NONE = 0,
	/* From the agent, and the same in every version: its protocol, format and release. */
	MESSAGE_HELLO = 1,
	MESSAGE_PING = 2,

	/* From the controller. */
	MESSAGE_PREPARE = 3, /* The recorder's arguments. */
	MESSAGE_RESUME = 4,
	MESSAGE_PAUSE = 5,
	MESSAGE_FINISH = 6,
	MESSAGE_SEND = 7,
	MESSAGE_REMOVE = 8, /* The recording is safe with the controller. */

	/* From the agent. */
	/* Its folder; why the target was not found, or nothing; each given pid that it has. */
	MESSAGE_PLACE = 9,
	/* Paused, has sockets, the target has exited (each 1 or 0); events, lost events, bytes. */
	MESSAGE_PROGRESS = 10,
	MESSAGE_FINISHED = 11, /* 1 if the recorder failed. Only if there is a recording. */
	MESSAGE_FILE = 12,     /* Name and size. The first is the meta file. */
	MESSAGE_CHUNK = 13,    /* The file's next bytes, as one zstd frame. */
	MESSAGE_SENT = 14,
	MESSAGE_REMOVED = 15,
};
