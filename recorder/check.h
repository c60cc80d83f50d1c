/* `whywait check`: can this machine record, and if not, why. */
#pragma once

/* Prints what it finds, and returns 0 if a recording would work. */
int check_machine(void);
