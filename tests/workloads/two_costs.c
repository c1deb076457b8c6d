/* Two functions of equal cost, which the arguments scale: two_costs FIRST SECOND, in thousands. */
#include <stdlib.h>
unsigned first(unsigned n), second(unsigned n);
static inline __attribute__((always_inline)) unsigned step(unsigned x, unsigned i) {
  return 0x7fffffffu / (x | 1) + i; /* the division */
}

__attribute__((noinline)) unsigned first(unsigned n) {
  unsigned x = 1;
  /* room for more */
  for (unsigned i = 0; i < n; i++) x = step(x, i);
  return x;
}

__attribute__((noinline)) unsigned second(unsigned n) {
  unsigned x = 3;
  for (unsigned i = 0; i < n; i++) x = step(x, i);
  return x;
}

int main(int count, char **words) {
  volatile unsigned sum = 0;
  for (int round = 0; round < 10; round++) sum += first(strtoul(words[1], NULL, 10) * 100) + second(strtoul(words[2], NULL, 10) * 100);
  return sum == 0;
}
