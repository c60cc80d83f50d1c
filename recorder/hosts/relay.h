/* Shows what ssh and a host print on standard error, line by line, under the host's name. */
#pragma once

#include <stddef.h>

struct relay {
	int fd; /* It does not block; -1 once it has ended. */
	size_t length;
	char line[1024];
};

void relay_read(struct relay *relay, const char *host);
/* Shows what is left. */
void relay_close(struct relay *relay, const char *host);
