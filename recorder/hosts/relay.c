#include "recorder/hosts/relay.h"

#include "common/text.h"
#include "recorder/status.h"

#define OWN_PREFIX "whywait: "

static void end_line(struct relay *relay, const char *host)
{
	if (!relay->length)
		return;
	relay->line[relay->length] = '\0';
	relay->length = 0;
	status_erase();
	say("%s: %s", host,
	    relay->line + (text_starts_with(relay->line, OWN_PREFIX) ? strlen(OWN_PREFIX) : 0));
}

/* It takes what one pipe can hold and no more, so a host that never stops holds up no other. */
void relay_read(struct relay *relay, const char *host)
{
	char text[64 << 10];
	ssize_t got = read(relay->fd, text, sizeof(text));
	for (ssize_t i = 0; i < got; i++) {
		bool is_break = text[i] == '\n' || text[i] == '\r';
		if (!is_break)
			relay->line[relay->length++] = text[i];
		if (is_break || relay->length == sizeof(relay->line) - 1)
			end_line(relay, host);
	}
	if (got == 0)
		close(take_fd(&relay->fd));
}

void relay_close(struct relay *relay, const char *host)
{
	relay_read(relay, host);
	end_line(relay, host);
	close_on_exit(&relay->fd);
	relay->fd = -1;
}
