/* As libjvm.so, it has just enough of HotSpot's tables to give its version as 99.1.2. */
#include <stddef.h>
#include <stdint.h>

struct entry {
	const char *type, *field;
	uint64_t offset;
	const void *address;
};

static const int version[] = { 99, 1, 2 };
static const void *const stub = version;
static const struct entry entries[] = {
	{ "Abstract_VM_Version", "_vm_major_version", 0, &version[0] },
	{ "Abstract_VM_Version", "_vm_minor_version", 0, &version[1] },
	{ "Abstract_VM_Version", "_vm_security_version", 0, &version[2] },
	{ "StubRoutines", "_call_stub_return_address", 0, &stub },
	{ 0 },
};

const struct entry *const gHotSpotVMStructs = entries;
const uint64_t gHotSpotVMStructEntryArrayStride = sizeof(struct entry),
	       gHotSpotVMStructEntryTypeNameOffset = offsetof(struct entry, type),
	       gHotSpotVMStructEntryFieldNameOffset = offsetof(struct entry, field),
	       gHotSpotVMStructEntryOffsetOffset = offsetof(struct entry, offset),
	       gHotSpotVMStructEntryAddressOffset = offsetof(struct entry, address);
