// SPDX-License-Identifier: GPL-2.0-only OR Linux-OpenIB
/*
 * fts and nftw. The preload library has walkers of its own, which must tell of
 * a tree all that the C library's tell of it in the fabric's directory.
 */
#include <fts.h>
#include <ftw.h>

#include "paths.h"

#define BUS "/sys/devices/pci6d66:00"

/* What a walk has told, without the fabric's directory in front of a path. */
static FILE *account;
static const char *fabric_directory;
static int hidden_length, visits;
static int walk_flags, answer, answer_period;

typedef void walk_fn(char *root, int options);

static char *account_of(walk_fn *walk, const char *top, const char *root,
			int options)
{
	char path[PATH_MAX], *text;
	size_t size;

	account = open_memstream(&text, &size);
	hidden_length = (int)strlen(top);
	visits = 0;
	snprintf(path, sizeof(path), "%s%s", top, root);
	walk(path, options);
	fclose(account);
	return text;
}

static void compare(walk_fn *walk, const char *root, int options)
{
	char *theirs = account_of(walk, fabric_directory, root, options);
	char *ours = account_of(walk, "", root, options);
	size_t same = 0;

	assert_true(theirs[0]);
	while (ours[same] && ours[same] == theirs[same])
		same++;
	if (ours[same] || theirs[same]) {
		same -= same < 200 ? same : 200;
		fail_msg("%s with %#x:\n%.400s\nand not\n%.400s", root, options,
			 ours + same, theirs + same);
	}
	free(theirs);
	free(ours);
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*b)->fts_name, (*a)->fts_name);
}

static void steer(FTS *stream, FTSENT *entry)
{
	if (entry->fts_info == FTS_D && !strcmp(entry->fts_name, "ports")) {
		fts_set(stream, entry, FTS_SKIP);
	} else if (entry->fts_level < 3 && !strcmp(entry->fts_name, "driver")) {
		fts_set(stream, entry, FTS_FOLLOW);
	} else if (entry->fts_info == FTS_F && !entry->fts_number++) {
		fts_set(stream, entry, FTS_AGAIN);
	} else if (entry->fts_info == FTS_D && entry->fts_level == 1) {
		for (FTSENT *child = fts_children(stream, 0); child;
		     child = child->fts_link) {
			fprintf(account, "child %s\n", child->fts_name);
			if (!strcmp(child->fts_name, "modalias"))
				fts_set(stream, child, FTS_SKIP);
		}
	}
}

static void walk_by_fts(char *root, int options)
{
	FTS *stream = fts_open((char *[]){ root, root, NULL }, options,
			       options & FTS_SEEDOT ? NULL : by_name);
	FTSENT *entry;

	while ((entry = fts_read(stream))) {
		fprintf(account, "%s %d %s %d level %d info %d errno %d\n",
			entry->fts_path + hidden_length,
			entry->fts_pathlen - hidden_length, entry->fts_name,
			entry->fts_namelen, entry->fts_level, entry->fts_info,
			entry->fts_errno);
		if (entry->fts_info != FTS_NS)
			assert_int_equal(access(entry->fts_accpath, F_OK), 0);
		if (entry->fts_info == FTS_F)
			fprintf(account, "size %ld\n",
				entry->fts_statp->st_size);
		/* Links make the ways through the tree countless. */
		if (entry->fts_level == 3 && options & FTS_LOGICAL)
			fts_set(stream, entry, FTS_SKIP);
		else
			steer(stream, entry);
	}
	assert_int_equal(errno, 0);
	assert_int_equal(fts_close(stream), 0);
}

static void fts_tells_what_the_librarys_does(void **state)
{
	compare(walk_by_fts, BUS, FTS_PHYSICAL | FTS_NOCHDIR);
	compare(walk_by_fts, FUNCTION "/", FTS_PHYSICAL | FTS_XDEV);
	compare(walk_by_fts, FUNCTION, FTS_PHYSICAL | FTS_SEEDOT);
	compare(walk_by_fts, FUNCTION, FTS_LOGICAL);
	compare(walk_by_fts, ADAPTER, FTS_PHYSICAL);
	compare(walk_by_fts, ADAPTER, FTS_PHYSICAL | FTS_COMFOLLOW);
	compare(walk_by_fts, BUS "/none", FTS_PHYSICAL);
}

static int note_file(const char *path, const struct stat *status, int type)
{
	fprintf(account, "%s type %d inode %lu\n", path + hidden_length, type,
		status->st_ino);
	return ++visits % answer_period ? 0 : answer;
}

static int note_place(const char *path, const struct stat *status, int type,
		      struct FTW *place)
{
	fprintf(account, "%s level %d: ", path + place->base, place->level);
	if (walk_flags & FTW_CHDIR)
		assert_int_equal(access(path + place->base, F_OK), 0);
	return note_file(path, status, type);
}

static void walk_by_nftw(char *root, int flags)
{
	int result;

	walk_flags = flags;
	result = nftw(root, note_place, 4, flags);
	fprintf(account, "%d %d\n", result, result < 0 ? errno : 0);
}

static void walk_by_ftw(char *root, int unused)
{
	fprintf(account, "%d\n", ftw(root, note_file, 4));
}

static void nftw_tells_what_the_librarys_does(void **state)
{
	static const int flags[] = { 0,
				     FTW_PHYS,
				     FTW_DEPTH,
				     FTW_PHYS | FTW_DEPTH,
				     FTW_PHYS | FTW_CHDIR,
				     FTW_PHYS | FTW_MOUNT };
	static const int answers[] = { FTW_CONTINUE, FTW_STOP, FTW_SKIP_SUBTREE,
				       FTW_SKIP_SIBLINGS };

	for (size_t i = 0; i < ARRAY_SIZE(answers); i++) {
		answer = answers[i];
		answer_period = 7;
		for (size_t j = 0; j < ARRAY_SIZE(flags); j++) {
			compare(walk_by_nftw, FUNCTION "//", flags[j]);
			compare(walk_by_nftw, BUS, flags[j] | FTW_ACTIONRETVAL);
		}
		compare(walk_by_ftw, ADAPTER, 0);
	}
	compare(walk_by_nftw, BUS "/none", 0);
}

static int is_node(const char *path, const struct stat *status, int type,
		   struct FTW *place)
{
	if (!strcmp(path, "/dev/infiniband/uverbs1"))
		return S_ISCHR(status->st_mode) ? FTW_STOP : -1;
	return type == FTW_D && place->level && !strstr(path, "infiniband") ?
		       FTW_SKIP_SUBTREE :
		       FTW_CONTINUE;
}

static void a_walk_from_above_finds_our_entries(void **state)
{
	FTS *stream =
		fts_open((char *[]){ "/sys/class", NULL }, FTS_PHYSICAL, NULL);
	const FTSENT *entry;

	do
		assert_non_null(entry = fts_read(stream));
	while (strcmp(entry->fts_path, ADAPTER) != 0);
	assert_int_equal(entry->fts_info, FTS_SL);
	assert_int_equal(fts_close(stream), 0);

	assert_int_equal(nftw("/dev", is_node, 4, FTW_PHYS | FTW_ACTIONRETVAL),
			 FTW_STOP);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(fts_tells_what_the_librarys_does),
		cmocka_unit_test(nftw_tells_what_the_librarys_does),
		cmocka_unit_test(a_walk_from_above_finds_our_entries),
	};

	fabric_directory = getenv("MFHCA_FABRIC_DIR");
	if (!fabric_directory)
		return 1;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
