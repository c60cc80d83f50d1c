# Only a recipe that names $(MAKE) passes the job slots on.
OBJECTS := $(addsuffix .o,$(shell seq 16))

.PHONY: plain eased objects $(OBJECTS)

plain:
	make -f $(MAKEFILE_LIST) objects

eased:
	$(MAKE) -f $(MAKEFILE_LIST) objects

objects: $(OBJECTS)

$(OBJECTS):
	gcc -O2 -c -o $@ unit.c
