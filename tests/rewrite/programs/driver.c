// Calls each function that an assembly file lists, with 0 to 3 in training and otherwise with 0 to 15.
#include "common.h"

extern long (*cases[])(long);

int main(int argc, char** argv) {
  for (int i = 0; cases[i] != NULL; ++i) {
    printf("case %d:", i);
    for (long x = 0; x < (takes_cold_paths(argc, argv) ? 16 : 4); ++x) printf(" %lx", cases[i](x));
    putchar('\n');
  }
  return 0;
}
