// Has several levels of inlined code, some of it from headers and some inside a lambda.
#include <algorithm>
#include <cstdio>
#include <vector>

namespace shapes {

inline int square(int value) { return value * value; }
inline int area(int side, int holes) { return square(side) - square(holes); }

__attribute__((noinline)) int total(std::vector<int>& sides) {
  std::stable_sort(sides.begin(), sides.end(), [](int a, int b) { return area(a, 1) % 7 < area(b, 2) % 7; });
  int sum = 0;
  for (const int side : sides) sum += area(side, sum & 3);
  return sum;
}

}  // namespace shapes

int main(int argc, char** argv) {
  std::vector<int> sides(argc, argv[0][0]);
  std::printf("%d\n", shapes::total(sides));
}
