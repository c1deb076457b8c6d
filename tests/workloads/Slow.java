public class Slow {
  static double quotient(double x, int i) {
    return 1e9 / (x + i); // C2 gives this division no record
  }
  static double divide(int n) {
    double x = 1;
    for (int i = 0; i < n; i++) x = quotient(x, i);
    return x;
  }
  static int chase(int[] next, int at, int n) {
    for (int i = 0; i < n; i++) at = next[at]; // misses the cache
    return at;
  }
  static int[] cycle(int n) {
    int[] next = new int[n];
    for (int i = 0; i < n; i++) next[i] = (i * 1664525 + 1013904223) & (n - 1);
    return next;
  }
  public static void main(String[] a) {
    double s = 0;
    for (int k = 0; k < 1200; k++) s += divide(100000 + k);
    int[] next = cycle(1 << 25);
    int at = 0;
    for (int k = 0; k < 400; k++) at = chase(next, at, 10000);
    System.out.println(s + at);
  }
}
