/* The machine's disks and network interfaces, as the fields of their sections. */
#pragma once

#include "common/fields.h"

void devices_put_disks(byte_vector *fields);
void devices_put_interfaces(byte_vector *fields);
