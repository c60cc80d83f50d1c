/* Finds the recording in a folder that someone unpacked or gathered. */
#pragma once

#include "common/error.h"

/*
 * Gives the path of the one recording, perf.data or trace.dat in the folder, at any depth, for the
 * caller to free. Several are an error that names them. For none it gives NULL, unless the folder
 * was an archive: then a lone file of any kind will do, and anything else is an error.
 */
struct error *folder_search(const char *folder, bool was_archive, char **path_out) MUST_CHECK;
