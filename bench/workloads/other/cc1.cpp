// Held-out input for cc1: numeric loops, threads, files and an event simulation. It is compiled, never run.
#include <array>
#include <bitset>
#include <complex>
#include <deque>
#include <filesystem>
#include <fstream>
#include <future>
#include <iomanip>
#include <list>
#include <numeric>
#include <optional>
#include <queue>
#include <random>
#include <set>
#include <tuple>
#include <valarray>

template <typename T, int N>
struct Matrix {
  std::array<std::array<T, N>, N> cells{};

  Matrix operator*(const Matrix& other) const {
    Matrix product;
    for (int i = 0; i < N; i++)
      for (int k = 0; k < N; k++)
        for (int j = 0; j < N; j++) product.cells[i][j] += cells[i][k] * other.cells[k][j];
    return product;
  }

  Matrix power(unsigned exponent) const {
    if (exponent <= 1) return *this;
    const Matrix half = (*this * *this).power(exponent / 2);
    return exponent % 2 ? half * *this : half;
  }
};
template struct Matrix<float, 8>;
template struct Matrix<short, 16>;
template struct Matrix<std::complex<double>, 3>;

using Signal = std::valarray<std::complex<double>>;

void transform(Signal& signal) {
  const size_t half = signal.size() / 2;
  if (half == 0) return;
  Signal even = signal[std::slice(0, half, 2)], odd = signal[std::slice(1, half, 2)];
  transform(even);
  transform(odd);
  for (size_t k = 0; k < half; k++) odd[k] *= std::polar(1.0, -3.141592653589793 * k / half);
  signal[std::slice(0, half, 1)] = even + odd;
  signal[std::slice(half, half, 1)] = even - odd;
}

enum class Kind { Arrive, Serve, Leave };
using Event = std::tuple<double, Kind, int>;

template <typename Engine, typename Delay>
std::optional<double> simulate(unsigned seed, Delay delay) {
  Engine engine(seed);
  std::priority_queue<Event, std::deque<Event>, std::greater<>> events;
  std::multiset<double> waits;
  std::bitset<300> busy;
  for (int desk = 0; desk < 300; desk++) events.emplace(delay(engine), Kind::Arrive, desk);
  while (!events.empty()) {
    const auto [time, kind, desk] = events.top();
    events.pop();
    switch (kind) {
      case Kind::Arrive:
        events.emplace(time + delay(engine), Kind::Serve, desk);
        break;
      case Kind::Serve:
        busy.set(desk);
        events.emplace(time + (busy << 3).count(), Kind::Leave, desk);
        break;
      case Kind::Leave:
        busy.reset(desk);
        waits.insert(time);
        break;
    }
  }
  if (waits.empty()) return std::nullopt;
  return std::accumulate(waits.begin(), waits.end(), 0.0) / waits.size();
}

void write_report(const std::filesystem::path& folder) {
  std::list<std::future<std::optional<double>>> runs;
  std::set<std::filesystem::path> seen;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (!seen.insert(entry.path().stem()).second) continue;
    const unsigned seed = entry.file_size();
    runs.push_back(std::async([=] { return simulate<std::ranlux48>(seed, std::gamma_distribution<>(2)); }));
    runs.push_back(std::async([=] { return simulate<std::knuth_b>(seed, std::poisson_distribution<>(40)); }));
  }
  std::list<double> means;
  for (auto& run : runs) means.push_back(run.get().value_or(0));
  means.sort();
  means.unique();
  std::ofstream report(folder / "report.txt");
  for (const double mean : means) report << std::setw(12) << std::setprecision(3) << mean << '\n';
}
