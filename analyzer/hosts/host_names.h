/* Gives each host of a roster a name of its own. */
#pragma once

#include "analyzer/hosts/roster.h"

/* Each name starts as the machine's, the subfolder's if is_listed says so, or NULL. */
void host_names_settle(struct roster *roster, const bool *is_listed);
