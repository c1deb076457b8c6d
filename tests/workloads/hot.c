int printf(const char *, ...); unsigned hot(unsigned n);
__attribute__((noinline)) unsigned hot(unsigned n) {
  unsigned x = 1;
  for (unsigned i = 0; i < n; i++) {
    x = 0x7fffffffu / (x | 1); /* HOT line 5 */
    x += i;
  }
  return x;
}
int main(void) {
  unsigned s = 0;
  for (int k = 0; k < 2500; k++) s ^= hot(100000 + k);
  printf("%u\n", s);
  return 0;
}
