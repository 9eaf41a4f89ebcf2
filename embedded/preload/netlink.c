// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Sockets of RDMA netlink. Each is a connection to the daemon, which keeps the
 * bounds of messages and ignores the address of a send. So only the calls that
 * tell of addresses and options need hooks. Each looks at its descriptor only
 * after a result that such a connection would give.
 */

/* _FORTIFY_SOURCE would rename a function that is defined here. */
#undef _FORTIFY_SOURCE

#include <errno.h>
#include <fcntl.h>
#include <linux/netlink.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "preload.h"

#define UVERBS_NODES "/dev/infiniband/uverbs"
/* A process's further sockets get ids from here down, as in Linux. */
#define FIRST_SPARE_ID (-4097U)

/* From this thread's opening of a socket until the provider is loaded. */
static __thread bool may_discover __attribute__((tls_model("initial-exec")));

static int fail_with(int error)
{
	errno = error;
	return -1;
}

static bool is_netlink(int fd)
{
	const int saved_errno = errno;
	struct stat status;
	const bool found = !REAL(fstat)(fd, &status) &&
			   mark_of(status.st_mode) == MARK_NETLINK;

	errno = saved_errno;
	return found;
}

static int open_netlink(int type)
{
	const int kind = type & ~(SOCK_CLOEXEC | SOCK_NONBLOCK);
	int fd;

	if (kind != SOCK_RAW && kind != SOCK_DGRAM)
		return fail_with(ESOCKTNOSUPPORT);
	fd = session_open_netlink();
	/* libibverbs then goes by sysfs, and what is wrong is told later. */
	if (fd < 0)
		return fail_with(fd == -EMFILE ? EMFILE : EPROTONOSUPPORT);
	set_mark(fd, MARK_NETLINK);
	if (!(type & SOCK_CLOEXEC))
		fcntl(fd, F_SETFD, 0);
	if (type & SOCK_NONBLOCK)
		fcntl(fd, F_SETFL, O_NONBLOCK);
	may_discover = true;
	return fd;
}

EXPORT int socket(int domain, int type, int protocol)
{
	if (domain == AF_NETLINK && protocol == NETLINK_RDMA &&
	    session_directory())
		return open_netlink(type);
	return REAL(socket)(domain, type, protocol);
}

void notice_discovery(const char *path, const void *caller)
{
	if (!may_discover || !may_be_ours(path) ||
	    strncmp(path, UVERBS_NODES, strlen(UVERBS_NODES)) != 0)
		return;
	may_discover = false;
	load_provider(caller);
}

static __u32 port_id_of(int fd)
{
	struct sockaddr_un name = {};
	socklen_t size = sizeof(name);

	REAL(getsockname)(fd, (struct sockaddr *)&name, &size);
	return protocol_port_id(&name, size);
}

/* Zero asks for any id. Returns 0 or a positive errno. */
static int take_port_id(int fd, __u32 wanted)
{
	const __u32 present = port_id_of(fd);
	int error;

	if (present)
		return wanted == present ? 0 : EINVAL;
	error = -protocol_bind_port_id(fd, wanted ?: (__u32)getpid());
	for (__u32 id = FIRST_SPARE_ID; !wanted && error == EADDRINUSE; id--)
		error = -protocol_bind_port_id(fd, id);
	return error;
}

/* No group is ever sent to, and there is no peer but the kernel. */
static int attach(int fd, const void *address, socklen_t size, bool connects,
		  int saved_errno)
{
	struct sockaddr_nl name;
	int error;

	if (size < sizeof(name))
		return fail_with(EINVAL);
	memcpy(&name, address, sizeof(name));
	if (name.nl_family != AF_NETLINK)
		error = EINVAL;
	else if (name.nl_groups || (connects && name.nl_pid))
		error = EPERM;
	else
		error = take_port_id(fd,
				     connects ? port_id_of(fd) : name.nl_pid);
	errno = error ?: saved_errno;
	return error ? -1 : 0;
}

EXPORT int bind(int fd, __CONST_SOCKADDR_ARG address, socklen_t size)
{
	const int saved_errno = errno, result = REAL(bind)(fd, address, size);

	if (!result || errno != EINVAL || !is_netlink(fd))
		return result;
	return attach(fd, address.__sockaddr__, size, false, saved_errno);
}

EXPORT int connect(int fd, __CONST_SOCKADDR_ARG address, socklen_t size)
{
	const int saved_errno = errno;
	const int result = REAL(connect)(fd, address, size);

	if (!result || errno != EINVAL || !is_netlink(fd))
		return result;
	return attach(fd, address.__sockaddr__, size, true, saved_errno);
}

/* Whether a call that had @room bytes for an address has given one of ours. */
static bool gave_address(int fd, const void *address, socklen_t room,
			 socklen_t size)
{
	sa_family_t family = AF_UNIX;

	if (address && MIN(room, size) >= sizeof(family))
		memcpy(&family, address, sizeof(family));
	return address && family == AF_UNIX && is_netlink(fd);
}

static socklen_t put_address(void *address, socklen_t room, __u32 port_id)
{
	const struct sockaddr_nl name = { AF_NETLINK, .nl_pid = port_id };

	memcpy(address, &name, MIN(room, sizeof(name)));
	return sizeof(name);
}

/* For a call whose last two parameters take an address. */
#define ADDRESS_HOOK(type, name, parameters, arguments, port_id)             \
	EXPORT type name(int fd, LIST parameters __SOCKADDR_ARG to,          \
			 socklen_t *size)                                    \
	{                                                                    \
		void *address = to.__sockaddr__;                             \
		const socklen_t room = address && size ? *size : 0;          \
		const type result = REAL(name)(fd, LIST arguments to, size); \
                                                                             \
		if (result >= 0 && size &&                                   \
		    gave_address(fd, address, room, *size))                  \
			*size = put_address(address, room, port_id);         \
		return result;                                               \
	}

ssize_t __recvfrom_chk(int fd, void *data, size_t length, size_t data_room,
		       int flags, __SOCKADDR_ARG to, socklen_t *size);

/* clang-format off */
ADDRESS_HOOK(int, getsockname, (), (), port_id_of(fd))
ADDRESS_HOOK(int, getpeername, (), (), 0)
ADDRESS_HOOK(ssize_t, recvfrom, (void *data, size_t length, int flags,),
	     (data, length, flags,), 0)
ADDRESS_HOOK(ssize_t, __recvfrom_chk,
	     (void *data, size_t length, size_t data_room, int flags,),
	     (data, length, data_room, flags,), 0)

EXPORT ssize_t recvmsg(int fd, struct msghdr *header, int flags)
/* clang-format on */
{
	const socklen_t room = header ? header->msg_namelen : 0;
	const ssize_t result = REAL(recvmsg)(fd, header, flags);

	if (result >= 0 && header &&
	    gave_address(fd, header->msg_name, room, header->msg_namelen))
		header->msg_namelen = put_address(header->msg_name, room, 0);
	return result;
}

EXPORT int setsockopt(int fd, int level, int name, const void *value,
		      socklen_t size)
{
	if (level != SOL_NETLINK || !is_netlink(fd))
		return REAL(setsockopt)(fd, level, name, value, size);
	switch (name) {
	/* Nothing that is sent here depends on these. */
	case NETLINK_BROADCAST_ERROR:
	case NETLINK_NO_ENOBUFS:
	case NETLINK_EXT_ACK:
	case NETLINK_GET_STRICT_CHK:
		return 0;
	case NETLINK_ADD_MEMBERSHIP:
	case NETLINK_DROP_MEMBERSHIP:
		return fail_with(EPERM);
	default:
		return fail_with(ENOPROTOOPT);
	}
}

EXPORT int getsockopt(int fd, int level, int name, void *value, socklen_t *size)
{
	const int result = REAL(getsockopt)(fd, level, name, value, size);
	int answer;

	if (result || level != SOL_SOCKET)
		return result;
	if (name == SO_DOMAIN)
		answer = AF_NETLINK;
	else if (name == SO_TYPE)
		answer = SOCK_RAW;
	else if (name == SO_PROTOCOL)
		answer = NETLINK_RDMA;
	else
		return 0;
	if (*size && is_netlink(fd))
		memcpy(value, &answer, *size);
	return 0;
}
