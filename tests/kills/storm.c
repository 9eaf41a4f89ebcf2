// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * Two bystanders talk to each other and to victims, of which four at a time are
 * on their way to a SIGKILL. Each victim's comes from a timer, which strikes at
 * any instruction, where another process would strike only while it sleeps.
 */
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>

#include "node.h"
#include "observe.h"

#define BYSTANDERS 2
#define SEATS	   (BYSTANDERS * (NODE_LINKS - 1))
/* For a machine so busy that a process waits that long for its turn. */
#define MARGIN_MS 5000

enum phase {
	VACANT,
	OFFERED,
	ANSWERED,
	CONNECTED,
};

/* A bystander's link, and the one at its other end. */
struct seat {
	_Atomic enum phase phase;
	struct link host, guest;
	_Atomic double died_ms; /* or zero */
	pid_t pid;
};

static struct {
	struct seat between; /* the two bystanders */
	struct seat seats[SEATS];
	atomic_bool is_over;
	atomic_int at_rest, finished;
	atomic_int errors_seen;
	double slowest_ms[BYSTANDERS];
} * storm;

static unsigned int seed;

static pid_t spawn(void)
{
	pid_t child = fork();

	assert_true(child >= 0);
	if (child)
		return child;
	/* A failed assertion must end this process. */
	setenv("CMOCKA_TEST_ABORT", "1", 1);
	signal(SIGSEGV, SIG_DFL);
	signal(SIGBUS, SIG_DFL);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	return 0;
}

static void await_phase(const struct seat *seat, enum phase phase)
{
	while (seat->phase != phase)
		usleep(100);
}

static void take_seat(struct seat *seat)
{
	await_phase(seat, OFFERED);
	node_add_link(0, &seat->guest);
	node_connect(&seat->guest, &seat->host);
	seat->phase = ANSWERED;
	await_phase(seat, CONNECTED);
}

static void light_fuse(long longest_us)
{
	struct sigevent kill = { .sigev_notify = SIGEV_SIGNAL,
				 .sigev_signo = SIGKILL };
	struct itimerspec fuse = {
		.it_value.tv_nsec = 1 + rand_r(&seed) % (longest_us * 1000)
	};
	timer_t timer;

	assert_int_equal(timer_create(CLOCK_MONOTONIC, &kill, &timer), 0);
	assert_int_equal(timer_settime(timer, 0, &fuse, NULL), 0);
}

/* One in eight dies as it starts, and another among slow verbs. */
static void be_victim(struct seat *seat)
{
	const unsigned int fate = rand_r(&seed) % 8, kind = rand_r(&seed);
	const unsigned long rounds = rand_r(&seed) % 20;

	if (fate == 0)
		light_fuse(5000);
	node_open((struct node_options){ rand_r(&seed), kind & 1, kind & 2,
					 kind & 4 });
	take_seat(seat);
	for (bool is_lit = false;;) {
		if (!is_lit && seat->guest.rounds >= rounds) {
			light_fuse(fate == 1 ? 1000 : 50);
			is_lit = true;
		}
		node_start_round(&seat->guest);
		if (!node_poll() && !is_lit)
			sched_yield();
		assert_int_equal(seat->guest.failure, IBV_WC_SUCCESS);
		if (fate == 1 && is_lit)
			node_churn();
	}
}

static void check_death(const struct seat *seat, double *slowest_ms)
{
	assert_int_equal(seat->host.failure, IBV_WC_RETRY_EXC_ERR);
	if (now_ms() - seat->died_ms > *slowest_ms)
		*slowest_ms = now_ms() - seat->died_ms;
	storm->errors_seen++;
}

static void tend(struct seat *seat, unsigned int index, double *slowest_ms)
{
	const double died_ms = seat->died_ms;
	const enum phase phase = seat->phase;

	if (phase == VACANT && !storm->is_over) {
		node_add_link(index, &seat->host);
		seat->phase = OFFERED;
	} else if (phase == ANSWERED) {
		node_connect(&seat->host, &seat->guest);
		seat->phase = CONNECTED;
	} else if (phase == CONNECTED && !(died_ms && seat->host.failure)) {
		assert_true(!died_ms ||
			    now_ms() < died_ms + RETRY_MS + MARGIN_MS);
		node_start_round(&seat->host);
	} else if (phase != VACANT && (died_ms || storm->is_over)) {
		if (phase == CONNECTED)
			check_death(seat, slowest_ms);
		while (seat->host.received < seat->guest.sent)
			assert_true(node_poll());
		node_remove_link(index);
		/* It may have died between a message and counting it. */
		assert_in_range(seat->host.received, seat->guest.sent,
				seat->guest.sent + 1);
		seat->guest = (struct link){};
		seat->phase = VACANT;
		seat->died_ms = 0;
	}
}

static void carry(struct link *link, bool starts_more)
{
	if (starts_more)
		node_start_round(link);
	if (!node_poll())
		sched_yield();
	assert_int_equal(link->failure, IBV_WC_SUCCESS);
}

/* Every receive is still there to be used, and every message arrives. */
static void wind_down(struct link *link)
{
	node_forget_receives();
	while (!node_has_used_every_receive())
		carry(link, true);
	for (storm->at_rest++; storm->at_rest < BYSTANDERS;)
		carry(link, true);
	while (link->is_busy)
		carry(link, false);
	for (storm->finished++;
	     storm->finished < BYSTANDERS || link->received < link->peer->sent;)
		carry(link, false);
	assert_false(node_poll());
	assert_int_equal(link->received, link->peer->sent);
}

static struct link *meet_other_bystander(unsigned int number)
{
	struct seat *seat = &storm->between;

	if (number) {
		take_seat(seat);
		return &seat->guest;
	}
	node_add_link(0, &seat->host);
	seat->phase = OFFERED;
	await_phase(seat, ANSWERED);
	node_connect(&seat->host, &seat->guest);
	seat->phase = CONNECTED;
	return &seat->host;
}

static void be_bystander(unsigned int number)
{
	struct seat *seats = &storm->seats[number * (NODE_LINKS - 1)];
	struct link *link;
	int descriptors;
	bool is_calm;

	node_open((struct node_options){ seed + number, number, !number,
					 number });
	descriptors = count_in_proc(getpid(), "fd");
	link = meet_other_bystander(number);
	do {
		is_calm = storm->is_over;
		for (unsigned int i = 0; i < NODE_LINKS - 1; i++) {
			tend(&seats[i], 1 + i, &storm->slowest_ms[number]);
			is_calm &= seats[i].phase == VACANT;
		}
		carry(link, true);
	} while (!is_calm);

	/* One may stay, for the memory of the other bystander. */
	for (double end = now_ms() + PATIENCE_MS;
	     count_in_proc(getpid(), "fd") > descriptors + 1; node_churn())
		assert_true(now_ms() < end);
	wind_down(link);
	_exit(0);
}

/* Returns the seat of a victim that has died, if any has. */
static struct seat *reap(void)
{
	int status;
	pid_t pid = waitpid(-1, &status, WNOHANG);

	if (!pid)
		return NULL;
	assert_int_equal(status, SIGKILL);
	for (struct seat *seat = storm->seats;; seat++) {
		assert_true(seat < storm->seats + SEATS);
		if (seat->pid == pid)
			return seat;
	}
}

/* Returns how many died inside ibv_post_send(). */
static int kill_victims(int total)
{
	double deadline = now_ms() + PATIENCE_MS;
	int born = 0, dead = 0, posting = 0;

	while (dead < total) {
		struct seat *seat = reap();

		if (seat) {
			posting += seat->guest.is_posting;
			seat->pid = 0;
			seat->died_ms = now_ms();
			deadline = now_ms() + PATIENCE_MS;
			dead++;
			continue;
		}
		for (seat = storm->seats; seat < storm->seats + SEATS; seat++) {
			pid_t child;

			if (born == total || seat->pid || seat->died_ms)
				continue;
			born++;
			seed = rand_r(&seed);
			child = spawn();
			if (!child)
				be_victim(seat);
			seat->pid = child;
		}
		assert_true(now_ms() < deadline);
		usleep(200);
	}
	return posting;
}

static void expect_exit(pid_t child)
{
	const double deadline = now_ms() + PATIENCE_MS;
	int status;

	while (!waitpid(child, &status, WNOHANG)) {
		assert_true(now_ms() < deadline);
		usleep(1000);
	}
	assert_int_equal(status, 0);
}

static void only_the_victims_suffer(void **state)
{
	const int kills = getenv("MFHCA_TEST_FULL") ? 1000 : 100;
	const struct holdings before = settled_holdings();
	pid_t bystanders[BYSTANDERS];
	int posting;

	seed = strtoul(getenv("MFHCA_SEED") ?: "1", NULL, 0);
	storm = mmap(NULL, sizeof(*storm), PROT_READ | PROT_WRITE,
		     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	assert_true(storm != MAP_FAILED);
	for (unsigned int i = 0; i < BYSTANDERS; i++) {
		bystanders[i] = spawn();
		if (!bystanders[i])
			be_bystander(i);
	}
	posting = kill_victims(kills);
	storm->is_over = true;
	for (unsigned int i = 0; i < BYSTANDERS; i++)
		expect_exit(bystanders[i]);
	expect_holdings(before);

	printf("%d kills, %d inside ibv_post_send; %d error completions, at most %.0f and %.0f ms after; %lu rounds between the bystanders\n",
	       kills, posting, storm->errors_seen, storm->slowest_ms[0],
	       storm->slowest_ms[1],
	       storm->between.host.rounds + storm->between.guest.rounds);
	assert_true(posting > 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_the_victims_suffer),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
