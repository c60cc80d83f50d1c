/* Found only where the system has no header of this name: the Red Hat family keeps it one up. */
#include <demangle.h>
