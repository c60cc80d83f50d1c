# Steps that could run side by side, but for the lock that they share.
STEPS := $(addprefix step,$(shell seq $(COUNT)))

.PHONY: all $(STEPS)

all: $(STEPS)

$(STEPS):
	flock lock $(STEP)
