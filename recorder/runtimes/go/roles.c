#include "recorder/runtimes/go/roles.h"

#include "common/text.h"

/* A name that ends with a star is a prefix. */
static const struct {
	const char *name;
	go_roles roles;
} table[] = {
	{ "runtime.*", ROLE(RUNTIME) },
	{ "runtime.main", ROLE(MAIN) },
	{ "runtime.corostart", ROLE(MAIN) },
	{ "runtime.goexit", ROLE(EXIT) | ROLE(MAIN) },
	{ "runtime.asyncPreempt", ROLE(INTERRUPT) },
	{ "runtime.sigpanic", ROLE(INTERRUPT) },
	{ "runtime.panic*", ROLE(NO_RETURN) },
	{ "runtime.goPanic*", ROLE(NO_RETURN) },
	{ "runtime.gopanic", ROLE(NO_RETURN) },
	{ "runtime.systemstack", ROLE(SYSTEM_STACK) },
	{ "runtime.asmcgocall", ROLE(CALL_C) },
	{ "runtime.gcAssistAlloc*", ROLE(COLLECTOR) },
	{ "runtime.gcBgMarkWorker*", ROLE(COLLECTOR) },
	{ "runtime.gcStart*", ROLE(COLLECTOR) },
	{ "runtime.gcMarkDone*", ROLE(COLLECTOR) },
	{ "runtime.gcMarkTermination*", ROLE(COLLECTOR) },
	{ "runtime.GC", ROLE(COLLECTOR) },
	{ "runtime.bgsweep", ROLE(COLLECTOR) },
	{ "runtime.deductSweepCredit", ROLE(COLLECTOR) },
	{ "time.Sleep", ROLE(SLEEP) },
	{ "runtime.netpollblock", ROLE(NETWORK) },
	{ "net/http.(*http2pipe).Read", ROLE(NETWORK) },
	{ "sync.(*Cond).Wait", ROLE(CONDITION) },

	{ "runtime.semacquire1", ROLE(SEMAPHORE) },
	{ "sync.(*Mutex).lockSlow", ROLE(MUTEX_WAIT) },
	{ "internal/sync.(*Mutex).lockSlow", ROLE(MUTEX_WAIT) },
	{ "sync.(*Mutex).Lock", ROLE(LOCK) },
	{ "sync.(*RWMutex).Lock", ROLE(WRITE_LOCK) },
	{ "sync.(*RWMutex).RLock", ROLE(READ_LOCK) },
	{ "sync.(*Mutex).Unlock", ROLE(UNLOCK) },
	{ "sync.(*RWMutex).Unlock", ROLE(UNLOCK) },
	{ "sync.(*RWMutex).RUnlock", ROLE(READ_UNLOCK) },

	{ "runtime.chansend", ROLE(SEND_WAIT) },
	{ "runtime.chanrecv", ROLE(RECEIVE_WAIT) },
	{ "runtime.selectgo", ROLE(SELECT) },
	{ "runtime.chansend1", ROLE(SEND) },
	{ "runtime.selectnbsend", ROLE(SEND) },
	{ "runtime.closechan", ROLE(CLOSE) },
	{ "runtime.chanrecv1", ROLE(RECEIVE) },
	{ "runtime.chanrecv2", ROLE(RECEIVE) },
	{ "runtime.selectnbrecv", ROLE(TRY_RECEIVE) },

	{ "net/http.serverHandler.ServeHTTP", ROLE(SERVE) },
	{ "net/http.(*http2serverConn).runHandler", ROLE(SERVE) },
	{ "net/http.HandlerFunc.ServeHTTP", ROLE(SERVE) },
	{ "net/http.(*ServeMux).ServeHTTP", ROLE(SERVE) },
	{ "net/http.(*Transport).getConn", ROLE(HTTP_CONNECT) },
	{ "net/http.(*Transport).dialConnFor", ROLE(HTTP_DIAL) },
	{ "net/http.(*Transport).roundTrip", ROLE(HTTP_TRANSPORT) },
	{ "net/http.(*persistConn).roundTrip", ROLE(HTTP_RESPONSE) },
	{ "net/http.(*http2ClientConn).RoundTrip", ROLE(HTTP_RESPONSE) },
	{ "net/http.(*http2ClientConn).roundTrip", ROLE(HTTP_RESPONSE) },
	{ "database/sql.(*DB).conn", ROLE(SQL_CONNECT) },
	{ "database/sql.(*DB).query", ROLE(SQL_DATABASE) },
	{ "database/sql.(*DB).exec", ROLE(SQL_DATABASE) },
	{ "database/sql.(*DB).begin", ROLE(SQL_DATABASE) },
	{ "database/sql.(*DB).prepare", ROLE(SQL_DATABASE) },
	{ "database/sql.(*DB).PingContext", ROLE(SQL_DATABASE) },
	{ "database/sql.(*Tx).ExecContext", ROLE(SQL_HANDLE) },
	{ "database/sql.(*Tx).QueryContext", ROLE(SQL_HANDLE) },
	{ "database/sql.(*Stmt).ExecContext", ROLE(SQL_HANDLE) },
	{ "database/sql.(*Stmt).QueryContext", ROLE(SQL_HANDLE) },
	{ "database/sql.(*Conn).ExecContext", ROLE(SQL_HANDLE) },
	{ "database/sql.(*Conn).QueryContext", ROLE(SQL_HANDLE) },
	{ "database/sql.(*Tx).Commit", ROLE(SQL_HANDLE) | ROLE(SQL_END) },
	{ "database/sql.(*Tx).Rollback", ROLE(SQL_END) },
	{ "database/sql.(*Conn).Close", ROLE(SQL_END) },
	{ "database/sql.(*DB).Begin", ROLE(SQL_BEGIN) },
	{ "database/sql.(*DB).BeginTx", ROLE(SQL_BEGIN) },
	{ "database/sql.(*DB).Conn", ROLE(SQL_BEGIN) },
	{ "database/sql.(*DB).Query", ROLE(SQL_QUERY) },
	{ "database/sql.(*DB).QueryContext", ROLE(SQL_QUERY) },
	{ "database/sql.(*Rows).Next", ROLE(SQL_NEXT) },
};

go_roles go_roles_of(const char *function)
{
	go_roles roles = 0;
	ARRAY_EACH(row, table) {
		size_t length = strlen(row->name);
		if (strncmp(function, row->name,
			    row->name[length - 1] == '*' ? length - 1 : length + 1) == 0)
			roles |= row->roles;
	}
	return roles;
}
