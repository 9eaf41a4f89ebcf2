// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* Telling a program in embedded mode why the provider has refused a verb. */
#include <stdarg.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "explain.h"
#include "provider.h"

static __attribute__((format(printf, 3, 0))) void say(
	struct ibv_context *context, bool verbose, const char *format,
	va_list arguments)
{
	const struct mfhca_uar *uar = &to_context(context)->uar;
	char line[MFHCA_LINE_SIZE];

	if (!uar->hooks)
		return;
	vsnprintf(line, sizeof(line), format, arguments);
	uar->hooks->explain(uar->host, verbose, line);
}

int mfhca_explain(struct ibv_context *context, int err, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say(context, false, format, arguments);
	va_end(arguments);
	errno = err;
	return err;
}

int mfhca_mention(struct ibv_context *context, int err, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	say(context, true, format, arguments);
	va_end(arguments);
	errno = err;
	return err;
}

void mfhca_dump_cqe(const char *kind, __u32 qpn, const void *cqe)
{
	char line[MFHCA_LINE_SIZE];
	long length;

	if (!mfhca_is_switched_on("MFHCA_DUMP_CQES"))
		return;
	length = MFHCA_PRINT_CQE(snprintf, cqe, line, sizeof(line),
				 "mfhca: QP %#x has %s CQE: " MFHCA_CQE_FORMAT
				 "\n",
				 qpn, kind);
	/* write() could be cancelled, with the CQ's lock held. */
	syscall(SYS_write, STDERR_FILENO, line, length);
}

int mfhca_check_range(struct ibv_context *context, const char *verb,
		      const char *name, long long value, long long least,
		      long long most)
{
	if (value >= least && value <= most)
		return 0;
	return mfhca_explain(
		context, EINVAL, "%s: %s is %lld, %s %lld", verb, name, value,
		value < least ? "below the least of" : "over the limit of",
		value < least ? least : most);
}

int mfhca_check_bits(struct ibv_context *context, const char *verb,
		     const char *name, __u64 bits, __u64 supported)
{
	if (!(bits & ~supported))
		return 0;
	return mfhca_mention(
		context, EOPNOTSUPP,
		"%s: %s has %#llx, and only %#llx is supported here", verb,
		name, bits & ~supported, supported);
}

int mfhca_check_owner(struct ibv_context *context, const char *verb,
		      const char *name, const struct ibv_context *owner)
{
	if (owner == context)
		return 0;
	return mfhca_explain(context, EINVAL, "%s: %s %s", verb, name,
			     owner ? "belongs to another context" :
				     "is not given");
}
