# Many short steps that run side by side, then a long one that needs them all.
ARCHIVE_BYTES ?= 16M
PARTS := $(addprefix part,$(shell seq 16))

.PHONY: archive $(PARTS)

archive: $(PARTS)
	bzip2 --keep --force $(ARCHIVE)

$(PARTS):
	gzip --keep --force --suffix .$@ part
