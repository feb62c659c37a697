#include "base/library.h"

#include <dlfcn.h>
#include <string.h>

#include "base/error.h"

int library_load(const char *soname, const struct library_symbol *symbols, void *functions)
{
	void *handle = dlopen(soname, RTLD_LAZY | RTLD_LOCAL);
	if (!handle)
		return fail(ELIBACC, "%s; to fix: install %s", dlerror(), soname);

	for (; symbols->name; symbols++) {
		void *address = dlsym(handle, symbols->name);
		if (!address)
			return fail(ELIBBAD, "%s has no function %s", soname, symbols->name);
		memcpy((char *)functions + symbols->offset, &address, sizeof(address));
	}
	return 0;
}
