unsigned long library_step(unsigned long value) { return value * 3 + 1; }

unsigned long library_work(unsigned long rounds) {
  volatile unsigned long sum = 0;
  for (unsigned long i = 0; i < rounds; ++i) sum += i ^ sum;
  return sum;
}
