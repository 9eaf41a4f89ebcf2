// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/* mfhca run: takes a lease on a fabric, and becomes the program. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli.h"
#include "daemon/capture.h"
#include "program/program.h"

/* A daemon may be just leaving; wait for up to five seconds. */
#define LEASE_ATTEMPTS 2500
#define LEASE_PAUSE_US 2000

/* Out of the way of the numbers that shell scripts use. */
#define LOWEST_LEASE_FD 100

bool find_installation(struct installation *found)
{
	char path[2 * PATH_MAX];

	if (!realpath("/proc/self/exe", found->command)) {
		complain("cannot find its own file: %s; is /proc mounted?",
			 strerror(errno));
		return false;
	}
	snprintf(path, sizeof(path),
		 "%.*s/" MFHCA_LIBDIR_FROM_BINDIR "/" PRELOAD_FILE,
		 (int)(strrchr(found->command, '/') - found->command),
		 found->command);
	if (!realpath(path, found->libraries) || access(path, R_OK)) {
		complain("cannot read %s: %s", path, strerror(errno));
		return false;
	}
	*strrchr(found->libraries, '/') = '\0';
	return true;
}

/* The daemon prints its own complaint. */
static bool start_daemon(const char *command, const struct options *options)
{
	struct fabric_options fabric = options->daemon.options;
	char chips[CHIPS_TEXT_SIZE], cards[sizeof("65535")];
	char ports[sizeof("65535")];
	sighandler_t inherited;
	int error, status = -1;
	pid_t child;

	options_fill_defaults(&fabric);
	format_chips(&fabric, chips);
	snprintf(cards, sizeof(cards), "%u", fabric.cards);
	snprintf(ports, sizeof(ports), "%u", fabric.ports);

	/* With SIGCHLD ignored there would be no status to wait for. */
	inherited = signal(SIGCHLD, SIG_DFL);
	error = posix_spawn(
		&child, command, NULL, NULL,
		(char *const[]){ "mfhca", "daemon", "--background", "--fabric",
				 (char *)options->fabric, "--card", chips,
				 "--cards", cards, "--ports", ports, "--link",
				 (char *)link_name(fabric.link), "--name",
				 fabric.name,
				 *fabric.netdev ? "--netdev" : NULL,
				 fabric.netdev, NULL },
		environ);
	if (error)
		complain("cannot start the fabric's daemon: %s",
			 strerror(error));
	else
		waitpid(child, &status, 0);
	signal(SIGCHLD, inherited);
	return !status;
}

static void explain_refusal(const struct fabric_place *place, int error,
			    const struct fabric_options *running)
{
	char chips[CHIPS_TEXT_SIZE];

	if (error == -EEXIST) {
		format_chips(running, chips);
		complain(
			"fabric '%s' is in use with --card %s --cards %u --ports %u --link %s%s%s --name %s; use those, or another --fabric",
			place->name, chips, running->cards, running->ports,
			link_name(running->link),
			*running->netdev ? " --netdev " : "", running->netdev,
			running->name);
	} else if (error == -EPROTO) {
		complain(
			"fabric '%s' is in use by another build of mfhca; use another --fabric",
			place->name);
	} else {
		complain("cannot join fabric '%s' in %s: %s", place->name,
			 place->runtime, protocol_strerror(-error));
	}
}

struct lease {
	struct message_fds liveness_lock;
	__u32 run;
	__u64 netns; /* the daemon's */
};

/* Returns the socket or a negative errno, and leaves the reply in @message. */
static int ask_for_lease(const struct fabric_place *place,
			 const struct options *options, int log,
			 struct message *message, struct lease *lease)
{
	int socket = protocol_connect(place->directory), error;

	*message = (struct message){
		.type = REQUEST_LEASE,
		.value = options->debug_flags,
		.size = sizeof(message->options),
		.options = options->daemon.options,
	};
	if (socket < 0)
		return socket;
	error = protocol_call(socket, message, log, &lease->liveness_lock);
	lease->run = message->value;
	lease->netns = message->options.netns;
	if (error)
		close(socket);
	return error ?: socket;
}

/*
 * Within one network namespace a name stands for one fabric, on the wire or
 * not. Another namespace's fabric of that name is not in the way of one on the
 * wire.
 */
static int ask_the_right_fabric(struct fabric_place *place,
				const struct options *options, int log,
				struct message *message, struct lease *lease)
{
	const bool is_wired = place_prefer_wired(place);
	int result = ask_for_lease(place, options, log, message, lease);

	if (is_wired || !*options->daemon.options.netdev ||
	    (result == -EEXIST && lease->netns == current_netns()))
		return result;
	place_set_wired(place, true);
	return ask_for_lease(place, options, log, message, lease);
}

/* Returns the socket, or complains and returns -1. */
static int take_lease(struct fabric_place *place, const char *command,
		      const struct options *options, struct lease *lease)
{
	const int log = options->log ? open_log(options->log) : -1;
	struct message message;
	int error = 0;

	for (unsigned int attempt = 0; attempt < LEASE_ATTEMPTS; attempt++) {
		int socket = ask_the_right_fabric(place, options, log, &message,
						  lease);

		if (socket >= 0)
			return socket;
		error = socket;
		if (error == -EAGAIN || error == -EPIPE)
			usleep(LEASE_PAUSE_US);
		else if (error != -ENOENT && error != -ECONNREFUSED)
			break;
		else if (!start_daemon(command, options))
			return -1;
	}
	explain_refusal(place, error, &message.options);
	return -1;
}

/* Makes our addresses the fabric's too, before the program opens a device. */
static void introduce_netns(int socket, const struct lease *lease)
{
	struct message message = { .type = REQUEST_NETNS,
				   .value = lease->run,
				   .extras.netns = current_netns() };
	int rtnetlink, error;

	if (message.extras.netns == lease->netns)
		return;
	rtnetlink = open_rtnetlink();
	error = protocol_call(socket, &message, rtnetlink, NULL);
	if (error)
		give_up("cannot bring this network namespace into the fabric: %s",
			protocol_strerror(-error));
	if (rtnetlink >= 0)
		close(rtnetlink);
}

/* Adds to a list with colons, unless the entry is there already. */
static bool add_to_variable(const char *variable, const char *entry)
{
	const char *old = getenv(variable);
	char *list;
	bool added;

	if (!old || !*old)
		return !setenv(variable, entry, true);
	if (strstr(old, entry))
		return true;
	if ((goes_first(variable, old) ?
		     asprintf(&list, "%s:%s", entry, old) :
		     asprintf(&list, "%s:%s", old, entry)) < 0)
		return false;
	added = !setenv(variable, list, true);
	free(list);
	return added;
}

/*
 * The loader's lists cannot quote a space or a colon. A link in the fabric's
 * directory stands in for a directory that has one.
 */
static bool choose_library_path(const struct fabric_place *place,
				char *libraries)
{
	char link[PATH_MAX + sizeof("/lib")];

	if (!strpbrk(libraries, " :;"))
		return true;
	snprintf(link, sizeof(link), "%s/lib", place->directory);
	if (strpbrk(link, " :;") ||
	    (symlink(libraries, link) && errno != EEXIST)) {
		complain(
			"cannot preload from %s: its name has a space or a colon",
			libraries);
		return false;
	}
	memcpy(libraries, link, strlen(link) + 1);
	return true;
}

/* The program and its children inherit the lease. */
static bool prepare_environment(const struct fabric_place *place,
				const char *libraries,
				const struct lease *lease)
{
	char preload[PATH_MAX + sizeof("/" PRELOAD_FILE)], lease_text[40];
	char run[sizeof("4294967295")];
	int inherited =
		fcntl(lease->liveness_lock.fds[0], F_DUPFD, LOWEST_LEASE_FD);
	struct stat status;

	if (inherited < 0)
		inherited = fcntl(lease->liveness_lock.fds[0], F_DUPFD,
				  STDERR_FILENO + 1);
	if (inherited < 0 || fstat(inherited, &status))
		return false;
	snprintf(lease_text, sizeof(lease_text), "%d:%llu", inherited,
		 (unsigned long long)status.st_ino);
	snprintf(run, sizeof(run), "%u", lease->run);
	snprintf(preload, sizeof(preload), "%s/" PRELOAD_FILE, libraries);
	return !setenv(FABRIC_DIRECTORY_VARIABLE, place->directory, true) &&
	       !setenv(LEASE_VARIABLE, lease_text, true) &&
	       !setenv(RUN_VARIABLE, run, true) &&
	       add_to_variable("LD_PRELOAD", preload) &&
	       add_to_variable("ASAN_OPTIONS", ASAN_OPTION);
}

/* Returns whether there is one. The program runs either way. */
static bool start_capture(int socket, const char *path, __u32 run)
{
	struct message message = { .type = REQUEST_CAPTURE, .value = run };
	const int file = capture_open(path);
	int error;

	if (file < 0)
		return false;
	error = protocol_send(socket, &message, &(struct message_fds){ 2, { file, STDERR_FILENO } }) ?:
			protocol_receive(socket, &message, NULL) ?:
								   -message.error;
	close(file);
	if (error)
		complain("nothing is captured: %s", protocol_strerror(-error));
	return !error;
}

int command_run(const struct options *options, char **operands)
{
	const char *outer = getenv(FABRIC_DIRECTORY_VARIABLE);
	const bool is_nested = outer && *outer;
	struct installation installation;
	struct fabric_place place;
	struct lease lease = {};
	char path[PATH_MAX];
	int socket, error;
	__u64 size;

	if (!*operands)
		give_up("run needs a program, as in 'mfhca run ibv_devinfo'");
	if (options->operand_may_be_size && read_bytes(*operands, &size) &&
	    !find_program(*operands, path))
		give_up("'%s' is taken for the program; a size needs an equals sign, as in --require-traffic=64K",
			*operands);
	if (!find_installation(&installation) ||
	    !place_find(&place, options->fabric))
		return EXIT_TROUBLE;
	/* In a nested run, the new daemon must not hold the outer fabric. */
	setenv(FABRIC_DIRECTORY_VARIABLE, "", true);
	socket = take_lease(&place, installation.command, options, &lease);
	if (socket < 0 || !choose_library_path(&place, installation.libraries))
		return EXIT_TROUBLE;

	if (!prepare_environment(&place, installation.libraries, &lease) ||
	    (options->private_memory &&
	     setenv(PRIVATE_MEMORY_VARIABLE, "1", true))) {
		complain("cannot set the environment: %s", strerror(errno));
		return EXIT_TROUBLE;
	}

	introduce_netns(socket, &lease);
	for (unsigned int i = 0; i < options->rule_count; i++)
		add_rule(socket, &options->rules[i], lease.run);
	if (start_capture(socket, options->capture, lease.run) ||
	    options->requires_traffic)
		stay_as_parent(socket, options, *operands, lease.run);
	/* In a nested run, the preload library's execvp() does this. */
	if (!is_nested && find_program(*operands, path))
		warn_if_not_preloaded(path, *operands);
	execvp(*operands, operands);
	error = errno;
	complain("cannot run '%s': %s", *operands, strerror(error));
	return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}
