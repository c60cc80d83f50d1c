/* Allocation, scope cleanup and growable arrays. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define ARRAY_EACH(item, array) \
	for (typeof(&(array)[0]) item = (array); (item) < (array) + ARRAY_SIZE(array); (item)++)

#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))
/* -1, 0 or 1, as qsort wants it. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/*
 * These never return NULL. No caller could do anything useful without memory,
 * so they say so and exit.
 */
void *memory_zeroed(size_t count, size_t size) __attribute__((returns_nonnull));
void *memory_resize(void *block, size_t count, size_t size) __attribute__((returns_nonnull));
void *memory_require(void *block) __attribute__((returns_nonnull));

#define NEW(type) ((type *)memory_zeroed(1, sizeof(type)))
#define NEW_ARRAY(type, count) ((type *)memory_zeroed(count, sizeof(type)))

/* AUTO(fn) releases a pointer with fn when it leaves scope; TAKE hands it on instead. */
#define AUTO(release) __attribute__((cleanup(release##_on_exit)))
#define DEFINE_AUTO(type, release)                           \
	static inline void release##_on_exit(type **pointer) \
	{                                                    \
		if (*pointer)                                \
			release(*pointer);                   \
	}
#define TAKE(pointer)                               \
	({                                          \
		typeof(pointer) taken_ = (pointer); \
		(pointer) = NULL;                   \
		taken_;                             \
	})
/* The same for a struct held by value. */
#define SCOPED(release) __attribute__((cleanup(release)))

static inline void free_on_exit(void *pointer)
{
	free(*(void **)pointer);
}

static inline void close_on_exit(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

static inline int take_fd(int *fd)
{
	int taken = *fd;
	*fd = -1;
	return taken;
}

DEFINE_AUTO(FILE, fclose)

/* A growable array. Zeroed, it is empty. Growing it moves its items. */
#define VECTOR(type)                    \
	struct {                        \
		type *items;            \
		size_t count, capacity; \
	}
#define VECTOR_RESERVE(vector, extra)                                                        \
	do {                                                                                 \
		if (!(vector)->items || (vector)->count + (extra) > (vector)->capacity) {    \
			(vector)->capacity = ((vector)->count + (extra)) * 3 / 2 + 3;        \
			(vector)->items = memory_resize((vector)->items, (vector)->capacity, \
							sizeof(typeof(*(vector)->items)));   \
		}                                                                            \
	} while (0)
#define VECTOR_PUSH(vector, ...)                                  \
	do {                                                      \
		VECTOR_RESERVE(vector, 1);                        \
		(vector)->items[(vector)->count] = (__VA_ARGS__); \
		(vector)->count++;                                \
	} while (0)
#define VECTOR_LAST(vector) (&(vector)->items[(vector)->count - 1])
#define VECTOR_EACH(item, vector)                                \
	for (typeof((vector)->items + 0) item = (vector)->items; \
	     (item) && (item) < (vector)->items + (vector)->count; (item)++)
#define VECTOR_SORT(vector, compare)                                                              \
	do {                                                                                      \
		if ((vector)->count > 1)                                                          \
			qsort((vector)->items, (vector)->count, sizeof(typeof(*(vector)->items)), \
			      compare);                                                           \
	} while (0)

/* Binary search: the first index from low that meets a condition which then stays true; or high. */
#define FIRST_WHERE(index, low, high, condition)             \
	({                                                   \
		size_t low_ = (low);                         \
		for (size_t high_ = (high); low_ < high_;) { \
			size_t index = (low_ + high_) / 2;   \
			if (condition)                       \
				high_ = index;               \
			else                                 \
				low_ = index + 1;            \
		}                                            \
		low_;                                        \
	})

/* The same, for answers that seldom change: *hint holds the latest. */
#define FIRST_WHERE_NEAR(hint, index, low, high, condition)                                       \
	({                                                                                        \
		size_t guess_ = *(hint), index = guess_;                                          \
		bool holds_ =                                                                     \
			guess_ >= (low) && guess_ <= (high) && (guess_ == (high) || (condition)); \
		index--;                                                                          \
		if (!holds_ || (guess_ > (low) && (condition))) {                                 \
			for (size_t end_ = (high), low_ = (low); (guess_ = low_) < end_;) {       \
				index = (low_ + end_) / 2;                                        \
				if (condition)                                                    \
					end_ = index;                                             \
				else                                                              \
					low_ = index + 1;                                         \
			}                                                                         \
			*(hint) = guess_;                                                         \
		}                                                                                 \
		guess_;                                                                           \
	})

/* For SCOPED(vector_release): a vector starts with its items. */
static inline void vector_release(void *vector)
{
	free(*(void **)vector);
}

typedef VECTOR(uint32_t) index_vector;
typedef VECTOR(uint8_t) byte_vector;

/* "None", wherever an index is optional. */
#define NO_INDEX UINT32_MAX

/* Union-find: the member that stands for a set, where parents[i] is i for such a one. */
static inline uint32_t set_root(uint32_t *parents, uint32_t member)
{
	while (parents[member] != member)
		member = parents[member] = parents[parents[member]];
	return member;
}
