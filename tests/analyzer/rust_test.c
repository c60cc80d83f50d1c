#include "analyzer/symbols/rust.h"
#include "analyzer/symbols/symbol_table.h"
#include "analyzer/waits/causes.h"
#include "analyzer/waits/places.h"
#include "tests/suite.h"

#define FRAMES(frames) (&(frame_vector){ frames, ARRAY_SIZE(frames), ARRAY_SIZE(frames) })
#define HASH "17h0123456789abcdefE"
#define REGISTRY "/home/ann/.cargo/registry/src/index/"

static void both_manglings_give_one_short_name(void)
{
	static const char *const names[][3] = {
		{ "shop::Stock::reserve", "_ZN4shop5Stock7reserve" HASH,
		  "_RNvMCs12_4shopNtCs12_4shop5Stock7reserve" },
		{ "shop::serve", "_ZN4shop5serve28_$u7b$$u7b$closure$u7d$$u7d$" HASH ".llvm.17",
		  "_RNCNCNvCs12_4shop5serve0s_0" },
		{ "shop::Pool::take", "_ZN4shop13Pool$LT$T$GT$4take" HASH,
		  "_RINvMCs12_4shopINtCs12_4shop4PoolmE4takeFEmE" },
		{ "<shop::Cart as core::ops::Drop>::drop",
		  "_ZN55_$LT$shop..Cart$LT$T$GT$$u20$as$u20$core..ops..Drop$GT$4drop" HASH,
		  "_RNvXCs12_4shopINtCs12_4shop4CartmENtNtCs34_4core3ops4Drop4drop" },
	};
	SCOPED(names_release) struct names kept = { 0 };
	ARRAY_EACH(name, names) {
		CU_ASSERT_STRING_EQUAL(symbol_plain_name(&kept, (*name)[1]), (*name)[0]);
		CU_ASSERT_STRING_EQUAL(symbol_plain_name(&kept, (*name)[2]), (*name)[0]);
	}
	CU_ASSERT_STRING_EQUAL(symbol_plain_name(&kept, "_ZN4shop4PoolIiE4takeEv"),
			       "shop::Pool<int>::take");
	CU_ASSERT_STRING_EQUAL(symbol_plain_name(&kept, "_ZN4shop5a$LT$" HASH), "shop::a");
}

static bool is_own(const char *function, const char *file)
{
	return places_is_own(&(struct frame){ .function = function, .file = file });
}

static void the_runtime_is_not_the_programs_own(void)
{
	CU_ASSERT(!is_own("alloc::raw_vec::finish_grow", NULL));
	CU_ASSERT(!is_own("tokio::runtime::task::core::Core::poll", NULL));
	CU_ASSERT(!is_own("<T as core::convert::Into>::into", NULL));
	CU_ASSERT(!is_own("<&mio::net::TcpStream as std::io::Read>::read", NULL));
	CU_ASSERT(!is_own("<[u8]>::to_vec", NULL));
	CU_ASSERT(!is_own("<shop::Cart as core::convert::Into>::into",
			  "/rustc/0123/library/core/src/convert/mod.rs"));
	CU_ASSERT(is_own("<shop::Cart as core::ops::Drop>::drop", "src/main.rs"));
	CU_ASSERT(is_own("<alloc::vec::Vec as shop::Priced>::price", NULL));
	CU_ASSERT(is_own("tokio_shop::serve", NULL));
}

static void a_crate_ranks_below_its_caller(void)
{
	struct frame called[] = {
		{ .function = "std::thread::sleep" },
		{ "pool::Pool::get", .file = REGISTRY "pool-1.0.0/src/lib.rs" },
		{ "shop::serve", .file = "/srv/shop/src/main.rs" },
	};
	struct frame installed[] = {
		called[0],
		called[1],
		{ "shop::serve", .file = REGISTRY "shop-1.0.0/src/main.rs" },
	};
	rust_mark_dependencies(FRAMES(called));
	rust_mark_dependencies(FRAMES(installed));
	CU_ASSERT_PTR_EQUAL(places_own_frame(FRAMES(called)), &called[2]);
	CU_ASSERT_PTR_EQUAL(places_own_frame(FRAMES(installed)), &installed[1]);
}

static bool has_cause(struct causes *causes, const char *inner, const char *outer, const char *name)
{
	struct frame frames[] = { { .function = "syscall" },
				  { .function = inner },
				  { .function = outer } };
	return cause_is(causes_match(causes, FRAMES(frames), "futex").name, name);
}

static void a_parked_worker_is_idle(void)
{
	static const char wait[] = "std::sys::sync::condvar::futex::Condvar::wait",
			  park[] = "tokio::runtime::scheduler::multi_thread::park::Parker::park";
	struct causes *causes = NULL;
	ASSERT_OK(causes_load(&(word_vector){ 0 }, &causes));
	CU_ASSERT(has_cause(causes, wait, park, "runtime.idle"));
	CU_ASSERT(has_cause(causes, wait, "shop::serve", "sync.condition"));
	CU_ASSERT(has_cause(causes, "mio::poll::Poll::poll", park, "event.poll"));
	causes_free(causes);
}

int main(void)
{
	return RUN_SUITE(TEST(both_manglings_give_one_short_name),
			 TEST(the_runtime_is_not_the_programs_own),
			 TEST(a_crate_ranks_below_its_caller), TEST(a_parked_worker_is_idle));
}
