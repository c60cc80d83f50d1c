# Many short steps that run side by side, then a long one that needs them all.
PARTS := $(addprefix part,$(shell seq 16))

.PHONY: archive $(PARTS)

archive: $(PARTS)
	xz -1 --threads=1 --keep --force $(BIG)

$(PARTS):
	gzip --keep --force --suffix .$@ part
