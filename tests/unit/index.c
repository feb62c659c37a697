/* The index saves reads, and never changes a plan. */
#include <glob.h>

#include "base/clock.h"
#include "deny/scan/tree.h"
#include "workspace.h"

/* A change made from now on gets a later ctime than any before. */
static void await_tick(void)
{
	for (int64_t now = clock_ns(CLOCK_REALTIME); clock_ns(CLOCK_REALTIME_COARSE) <= now;)
		usleep(500);
}

static void make_tree(int directories)
{
	for (int i = 0; i < directories; i++)
		make(format("p%d/d%d/plain", i % 7, i));
	make("p0/d0/a.key");
	deny("*.key");
	await_tick();
}

static const char *index_file(void)
{
	glob_t found;

	if (glob("../cache/paddock/index/*", 0, NULL, &found) != 0)
		return NULL;
	const char *path = format("%s", found.gl_pathv[0]);
	globfree(&found);
	return path;
}

/* How many directories the last plan had to read. */
static size_t reads(void)
{
	size_t count = 0;

	list_each(seen, &fixture.plan.directories)
		count += (*seen)->listed && !((const struct directory *)*seen)->is_indexed;
	return count;
}

static void plan_first(void)
{
	assert_plan("p0/d0/a.key:mask");
	if (!deny_source_of(&fixture.plan, "/ws")->keeps_ctime) {
		print_message("the temporary directory is on a file system that gets no index\n");
		skip();
	}
	assert_non_null(index_file());
}

TEST(a_repeat_start_reads_only_the_directories_that_changed)
{
	make_tree(60);
	plan_first();
	assert_int_equal(reads(), 68);
	assert_plan("p0/d0/a.key:mask");
	assert_int_equal(reads(), 0);
	make("p1/d1/b.key");
	assert_int_equal(unlink("p0/d0/a.key"), 0);
	assert_plan("p1/d1/b.key:mask");
	assert_int_equal(reads(), 2);
}

TEST(an_edited_ignore_file_counts_though_no_directory_changed)
{
	put("p1/.cursorignore", "other\n");
	make_tree(60);
	assert_plan("p0/d0/a.key:mask p1/.cursorignore:read-only");
	assert_plan("p0/d0/a.key:mask p1/.cursorignore:read-only");
	put("p1/.cursorignore", "d1/plain\n");
	assert_plan("p0/d0/a.key:mask p1/.cursorignore:read-only p1/d1:pin p1/d1/plain:mask");
}

TEST(a_hard_link_is_found_in_a_directory_that_is_not_read_again)
{
	make_tree(60);
	plan_first();
	assert_int_equal(link("p2/d2/plain", "b.key"), 0);
	assert_plan("b.key:mask p0/d0/a.key:mask p2:pin p2/d2:pin p2/d2/plain:mask");
}

TEST(a_directory_that_changed_during_the_walk_is_not_trusted)
{
	make_tree(60);
	/* A coarse clock gives both changes of a round the same time, more often than not. */
	for (int i = 0; i < 20; i++) {
		assert_succeeds(file_remove_tree(AT_FDCWD, "../cache"));
		assert_true(unlink("p1/d1/b.key") == 0 || i == 0);
		assert_plan("p0/d0/a.key:mask");
		make("p1/d1/b.key");
		assert_plan("p0/d0/a.key:mask p1/d1/b.key:mask");
	}
}

TEST(a_damaged_index_changes_no_plan)
{
	uint64_t seed = 1;
	struct bytes whole;

	make_tree(60);
	plan_first();
	const char *path = index_file();
	assert_succeeds(file_read(&fixture.arena, AT_FDCWD, path, SIZE_MAX / 2, &whole));
	for (int i = 0; i < 100; i++) {
		char *copy = arena_copy(&fixture.arena, whole.data, whole.size);
		for (int j = 0; j < 20; j++)
			copy[random_below(&seed, whole.size)] = (char)random_below(&seed, 256);
		put_bytes(path, copy, i % 4 ? whole.size : random_below(&seed, whole.size));
		assert_plan("p0/d0/a.key:mask");
	}
}

TEST(an_index_that_others_could_have_written_is_not_used)
{
	make_tree(60);
	plan_first();
	bind_at("/cache", "cache", "bind");
	assert_plan("p0/d0/a.key:mask");
	assert_int_equal(reads(), 68);
	fixture.config.mounts.count--;
	assert_int_equal(chmod(index_file(), 0666), 0);
	assert_plan("p0/d0/a.key:mask");
	assert_int_equal(reads(), 68);
}

TEST(a_tiny_tree_gets_no_index)
{
	make_tree(3);
	assert_plan("p0/d0/a.key:mask");
	assert_null(index_file());
}

TEST(old_indexes_make_way)
{
	glob_t found;

	for (uint64_t key = 0; key < 80; key++)
		index_save(format("%s/many", fixture.top), key,
			   &(struct index_usage){ .new_work = SIZE_MAX });
	assert_int_equal(glob("../many/*", 0, NULL, &found), 0);
	assert_int_equal(found.gl_pathc, 64);
	globfree(&found);
}

TEST(threads_find_every_match_once)
{
	size_t matches = 0;

	for (int i = 0; i < 1500; i++)
		make(format("p%d/m%d/d%d/%s", i % 5, i % 31, i, i % 100 ? "a.key" : "a.pem"));
	for (int i = 0; i < 1500; i += 100)
		put(format("p%d/m%d/d%d/.cursorignore", i % 5, i % 31, i), "*.pem");
	deny("*.key");
	await_tick();
	for (int start = 0; start < 2; start++) {
		assert_succeeds(try_plan());
		list_each(mount, &fixture.plan.mounts)
			matches += mount->match_count + mount->unlisted_count;
	}
	assert_int_equal(matches, 2 * 1515);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		WORKSPACE_TEST(a_repeat_start_reads_only_the_directories_that_changed),
		WORKSPACE_TEST(an_edited_ignore_file_counts_though_no_directory_changed),
		WORKSPACE_TEST(a_hard_link_is_found_in_a_directory_that_is_not_read_again),
		WORKSPACE_TEST(a_directory_that_changed_during_the_walk_is_not_trusted),
		WORKSPACE_TEST(a_damaged_index_changes_no_plan),
		WORKSPACE_TEST(an_index_that_others_could_have_written_is_not_used),
		WORKSPACE_TEST(a_tiny_tree_gets_no_index),
		WORKSPACE_TEST(old_indexes_make_way),
		WORKSPACE_TEST(threads_find_every_match_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
