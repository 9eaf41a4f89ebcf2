// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Finds librdmacm's functions. A plug-in or an interpreter's module loads that
 * library late and for itself, where RTLD_NEXT does not look, and a package may
 * bring a copy under another name.
 */
#include <link.h>
#include <stdio.h>

#include "cm_library.h"

struct object_search {
	unsigned int to_pass;
	char path[PATH_MAX];
};

static int take_path(struct dl_phdr_info *object, size_t size, void *argument)
{
	struct object_search *search = argument;

	if (search->to_pass--)
		return 0;
	snprintf(search->path, sizeof(search->path), "%s", object->dlpi_name);
	return 1;
}

/* No dlopen() may run inside dl_iterate_phdr(), so each object has a walk. */
static __attribute__((noinline)) void *search_objects(const char *name,
						      const void *hook)
{
	struct object_search search;

	for (unsigned int index = 0;; index++) {
		void *object, *function;

		search.to_pass = index;
		if (!dl_iterate_phdr(take_path, &search))
			return NULL;
		object = *search.path ?
				 dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD) :
				 NULL;
		function = object ? dlsym(object, name) : NULL;
		/* It stays open, so that the function stays where it is. */
		if (function && function != hook)
			return function;
		if (object)
			dlclose(object);
	}
}

/* The same for a library that RTLD_NEXT has found. */
static void keep_loaded(const void *function)
{
	Dl_info info;

	if (dladdr(function, &info))
		dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
}

void *find_in_librdmacm(void *_Atomic *known, const char *name,
			const void *hook)
{
	const int saved_errno = errno;
	void *function = *known;

	if (function)
		return function;
	function = dlsym(RTLD_NEXT, name);
	if (function)
		keep_loaded(function);
	else
		function = search_objects(name, hook);
	*known = function;
	errno = saved_errno;
	return function;
}

void explain_cm_call(const char *format, ...)
{
	va_list arguments;

	if (!__atomic_load_n(&session.joined, __ATOMIC_ACQUIRE))
		return;
	va_start(arguments, format);
	card_vlog(card_switch_card(session.sw, 0), session.bus.host.id,
		  CARD_EXPLAIN, "", format, arguments);
	va_end(arguments);
}
