// Functions whose counts are known from the source.
#include <cstdio>
#include <stdexcept>

namespace shapes {

volatile int sink;

[[gnu::noinline]] void third() { sink = 3; }
[[gnu::noinline]] void other() { sink = 1; }

[[gnu::noinline]] void choose(int number) {
  if (number % 3 == 0) {
    third();
  } else {
    other();
    other();
  }
  sink = 0;
}

[[gnu::noinline]] void risky(int number) {
  if (number == 7) throw std::runtime_error("seven");
}

}  // namespace shapes

extern "C" [[gnu::noinline]] void never_called() { std::puts("never"); }

asm(".text\n"
    ".type bare, %function\n"
    "bare: ret\n"
    ".size bare, . - bare");

int main() {
  for (int number = 0; number < 30; ++number) {
    shapes::choose(number);
    try {
      shapes::risky(number);
    } catch (const std::exception&) {
      shapes::sink = 7;
    }
  }
}
