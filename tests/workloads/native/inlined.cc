// Inlined calls, templates, a lambda and library calls, to be named and placed.
#include <stdio.h>
#include <stdlib.h>

namespace shapes {
static inline __attribute__((always_inline)) long square(long x)
{
	return x * x + rand();
}

template <typename T> struct Ring {
	inline __attribute__((always_inline)) T area(T outer, T inner)
	{
		T whole = square(outer);
		return whole - square(inner);
	}
	__attribute__((noinline)) T total(int count)
	{
		T sum = 0;
		for (int i = 0; i < count; i++)
			sum += area(i + 3, i);
		return sum;
	}
};
}

int main(int count, char **arguments)
{
	auto show = [](long value) __attribute__((noinline)) { printf("%ld\n", value); };
	show(shapes::Ring<long>().total(count));
	return 0;
}
