// Tables of labels in which not every word is a label, and into which the code has further references.
#include "common.h"

#define INTERPRETER(NEXT, OTHER_NEXT) \
  unsigned long x = 1;                \
  unsigned long weight = 3;           \
  int mode = 0;                       \
  NEXT;                               \
  add:                                \
  x += weight;                        \
  NEXT;                               \
  multiply:                           \
  x *= weight;                        \
  OTHER_NEXT;                         \
  flip:                               \
  mode ^= 1;                          \
  NEXT;                               \
  stop:                               \
  return x + mode

OPAQUE unsigned long hot_labels_in_records(const unsigned char* code) {
  static const struct {
    const void* label;
    long weight;
  } steps[] = {{&&add, 3}, {&&multiply, 5}, {&&flip, 7}, {&&stop, 9}};
#define NEXT_RECORD             \
  weight = steps[*code].weight; \
  goto* steps[*code++].label
  INTERPRETER(NEXT_RECORD, NEXT_RECORD);
}

OPAQUE unsigned long hot_differences_in_records(const unsigned char* code) {
  static const struct {
    int offset;
    int weight;
  } steps[] = {{&&add - &&stop, 30000}, {&&multiply - &&stop, 50000}, {&&flip - &&stop, 70000}, {0, 90000}};
#define NEXT_DIFFERENCE         \
  weight = steps[*code].weight; \
  goto*(&&stop + steps[*code++].offset)
  INTERPRETER(NEXT_DIFFERENCE, NEXT_DIFFERENCE);
}

OPAQUE unsigned long hot_rows_with_holes(const unsigned char* code) {
  static const void* const rows[2][8] = {{&&add, &&multiply, [4] = &&flip, &&stop},
                                         {&&multiply, &&add, [4] = &&flip, &&stop}};
  INTERPRETER(goto * rows[mode][*code++], goto * rows[1][*code++]);
}

int main(void) {
  static const unsigned char dense[] = {0, 1, 2, 0, 1, 2, 3};
  static const unsigned char sparse[] = {0, 1, 1, 4, 1, 4, 0, 4, 1, 5};
  SHOW(hot_labels_in_records(dense));
  SHOW(hot_differences_in_records(dense));
  SHOW(hot_rows_with_holes(sparse));
  return 0;
}
