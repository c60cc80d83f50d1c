/* Compresses the contents of one CPU's sections. */
#pragma once

#include <zstd.h>

#include "common/fields.h"

/* Set zstd's level. The rest starts as zero. */
struct packer {
	int level;
	ZSTD_CCtx *compressor;
	byte_vector packed;
};

/* Appends two fields: the size, and the data as one zstd frame, or nothing if there is none. */
struct error *packer_put(struct packer *packer, const void *data, size_t size, byte_vector *fields)
	MUST_CHECK;
void packer_release(struct packer *packer);
