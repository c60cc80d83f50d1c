#include "recorder/sampler/commands.h"

#include <fcntl.h>
#include <stdlib.h>

#include "common/units.h"
#include "recorder/tasks.h"

#define EXEC_TAKES_NS (5 * MILLISECOND)
enum {
	MOST_COMMAND_BYTES = 512
};

void commands_note(struct commands *commands, int32_t pid, int64_t time_ns)
{
	VECTOR_PUSH(&commands->unread, (struct unread_command){ time_ns, pid });
}

/* There is nothing to read until the exec is complete, nor after the exit. */
static bool save(const struct unread_command *command, struct output *output)
{
	AUTO(free)
	char *path = text_format("/proc/%d/cmdline", process_living_thread(command->pid));
	AUTO(close) int fd = open(path, O_RDONLY | O_CLOEXEC);
	char text[MOST_COMMAND_BYTES + 1];
	ssize_t length = fd < 0 ? 0 : read(fd, text, MOST_COMMAND_BYTES);
	while (length > 0 && (!text[length - 1] || text[length - 1] == ' '))
		length--;
	if (length <= 0)
		return false;
	for (ssize_t i = 0; i < length; i++)
		if (!text[i])
			text[i] = ' ';
	text[length] = '\0';
	output_command(output, command->time_ns, command->pid, text);
	return true;
}

void commands_save(struct commands *commands, struct output *output, int64_t now_ns)
{
	size_t kept = 0;
	VECTOR_EACH(command, &commands->unread)
		if (!save(command, output) && now_ns - command->time_ns < EXEC_TAKES_NS)
			commands->unread.items[kept++] = *command;
	commands->unread.count = kept;
}

void commands_release(struct commands *commands)
{
	free(commands->unread.items);
}
