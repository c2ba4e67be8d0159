/* Bubble-sorts 10000 pseudo-random ints; the optional argument is the seed. */
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 10000 };
static int data[COUNT];

__attribute__((noinline)) static void bubble_sort(int* a, int n) {
  for (int swapped = 1; swapped;) {
    swapped = 0;
    for (int i = 1; i < n; i++)
      if (a[i] < a[i - 1]) {
        int t = a[i];
        a[i] = a[i - 1];
        a[i - 1] = t;
        swapped = 1;
      }
  }
}

int main(int argc, char** argv) {
  unsigned state = argc > 1 ? atoi(argv[1]) : 1, sum = 0;
  for (int i = 0; i < COUNT; i++) data[i] = (state = state * 1103515245 + 12345) >> 8;
  bubble_sort(data, COUNT);
  for (int i = 0; i < COUNT; i++) sum = sum * 31 + data[i];
  printf("%u\n", sum);
  return 0;
}
