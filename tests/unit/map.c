#include "unit.h"

#include "base/map.h"

#define KEYS 500

TEST(a_map_agrees_with_an_array_under_random_changes)
{
	static unsigned keys[KEYS];
	bool present[KEYS] = { 0 };
	struct map map = { 0 };
	uint64_t seed = 1;
	size_t count = 0, position = 0;

	for (unsigned step = 0; step < 50000; step++) {
		unsigned key = (unsigned)random_below(&seed, KEYS);
		assert_ptr_equal(map_get(&map, &key, sizeof(key)),
				 present[key] ? &keys[key] : NULL);
		count -= present[key];
		present[key] = random_below(&seed, 3) > 0;
		count += present[key];
		keys[key] = key;
		if (present[key])
			map_put(&map, &keys[key], sizeof(key), &keys[key]);
		else
			map_remove(&map, &key, sizeof(key));
		assert_int_equal(map.count, count);
	}
	for (const unsigned *key; (key = map_next(&map, &position)); count--)
		assert_true(present[*key]);
	assert_int_equal(count, 0);
	map_release(&map);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_map_agrees_with_an_array_under_random_changes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
