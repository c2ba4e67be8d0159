#include "common.h"

int main(void) {
  for (int i = 0; i < 100; ++i) note(i % 3 ? i : 1);
  SHOW(trace);
  return 0;
}
