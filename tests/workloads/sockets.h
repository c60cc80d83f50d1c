/* Parts for the cases that talk over TCP. */
#pragma once

#include <netinet/in.h>

struct sockaddr_in address_of(const char *host, int port);
/* Fills in the port if it was 0. */
int listen_at(struct sockaddr_in *address, int backlog);
/* Tries for a while, since the listener may be starting. */
int connect_to(struct sockaddr_in address);
