/* `whywait check`: can this machine record, and if not, why. */
#pragma once

#include "common/format.h"

/* Prints what it finds, and returns 0 if a recording would work. */
int check_machine(enum backend backend);
