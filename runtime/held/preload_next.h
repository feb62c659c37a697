/* For the functions that the preloaded library puts in place of the C library's. */
#pragma once

#include <dlfcn.h>

/* The function that the program would have called. */
#define NEXT(name)                                       \
	({                                               \
		static __typeof__(&(name)) next_;        \
		if (!next_)                              \
			next_ = dlsym(RTLD_NEXT, #name); \
		next_;                                   \
	})
