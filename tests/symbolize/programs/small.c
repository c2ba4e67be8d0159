int imported(void);

static inline __attribute__((always_inline)) int folded(int value) { return value * value + 3; }

int outer(int value) { return imported() + 1; }
int middle(int value) { return outer(value) + 2; }
int inner(volatile int* value) { return folded(*value) + folded(*value); }

static __attribute__((used, noinline)) int hidden(int value) { return value * 5; }
