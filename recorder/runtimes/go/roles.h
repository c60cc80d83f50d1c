/* What the functions of Go's runtime and standard library mean for a wait. */
#pragma once

#include <stdint.h>

enum go_role {
	ROLE_RUNTIME, /* Any function of that package. */
	ROLE_MAIN,    /* Of the runtime, but it starts a goroutine of the user's. */
	ROLE_EXIT,
	ROLE_INTERRUPT, /* Its caller made no call. */
	ROLE_NO_RETURN,
	ROLE_SYSTEM_STACK,
	ROLE_CALL_C,
	ROLE_COLLECTOR,
	ROLE_SLEEP,
	ROLE_NETWORK,
	ROLE_CONDITION,

	ROLE_SEMAPHORE,
	ROLE_MUTEX_WAIT,
	ROLE_LOCK,
	ROLE_WRITE_LOCK,
	ROLE_READ_LOCK,
	ROLE_UNLOCK,
	ROLE_READ_UNLOCK,

	ROLE_SEND_WAIT,
	ROLE_RECEIVE_WAIT,
	ROLE_SELECT,
	ROLE_SEND,
	ROLE_CLOSE,
	ROLE_RECEIVE,
	ROLE_TRY_RECEIVE,

	ROLE_SERVE,
	ROLE_HTTP_CONNECT,
	ROLE_HTTP_DIAL,
	ROLE_HTTP_TRANSPORT,
	ROLE_HTTP_RESPONSE,
	ROLE_SQL_CONNECT,
	ROLE_SQL_DATABASE, /* It has a connection, unless it is getting one. */
	ROLE_SQL_HANDLE,   /* The same, and its receiver begins with the database. */
	ROLE_SQL_BEGIN,
	ROLE_SQL_END,
	ROLE_SQL_QUERY,
	ROLE_SQL_NEXT,
};

typedef uint64_t go_roles;
#define ROLE(name) ((go_roles)1 << ROLE_##name)

#define POOL_USER_ROLES (ROLE(SQL_DATABASE) | ROLE(SQL_HANDLE) | ROLE(HTTP_TRANSPORT))
#define POOL_ROLES (POOL_USER_ROLES | ROLE(SQL_CONNECT) | ROLE(HTTP_CONNECT))

go_roles go_roles_of(const char *function);
