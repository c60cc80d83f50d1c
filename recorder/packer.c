#include "recorder/packer.h"

struct error *packer_put(struct packer *packer, const void *data, size_t size, byte_vector *fields)
{
	packer->compressor = packer->compressor ?: memory_require(ZSTD_createCCtx());
	VECTOR_RESERVE(&packer->packed, ZSTD_compressBound(size));
	size_t packed = size ? ZSTD_compressCCtx(packer->compressor, packer->packed.items,
						 packer->packed.capacity, data, size, packer->level)
			     : 0;
	if (ZSTD_isError(packed))
		return error_new(ERROR_SYSTEM, "cannot compress: %s", ZSTD_getErrorName(packed));
	fields_put_number(fields, size);
	fields_put_bytes(fields, packer->packed.items, packed);
	return NULL;
}

void packer_release(struct packer *packer)
{
	ZSTD_freeCCtx(packer->compressor);
	free(packer->packed.items);
}
