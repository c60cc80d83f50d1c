/* Stands in for libFuzzer: runs the target once on each file, whose paths must be absolute. */
#include <fcntl.h>

#include "analyzer/formats/blob.h"
#include "tests/fuzz/targets.h"

int main(int argc, char **argv)
{
	LLVMFuzzerInitialize(&argc, &argv);
	for (int i = 1; i < argc; i++) {
		fprintf(stderr, "replaying %s\n", argv[i]);
		AUTO(close) int fd = open(argv[i], O_RDONLY | O_CLOEXEC);
		SCOPED(blob_release) struct span input = { 0 };
		if (error_report(blob_map(fd, &input)))
			return 1;
		LLVMFuzzerTestOneInput((const uint8_t *)(input.data ?: ""), input.length);
	}
	return 0;
}
