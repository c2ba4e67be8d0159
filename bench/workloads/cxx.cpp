// Exceptions, std::regex, iostreams, virtual calls and threads; the optional argument is the seed.
#include <iostream>
#include <map>
#include <memory>
#include <random>
#include <regex>
#include <sstream>
#include <stdexcept>
#include <thread>
#include <vector>

struct Op {
  virtual ~Op() = default;
  virtual long apply(long a, long b) const = 0;
};
struct Add : Op {
  long apply(long a, long b) const override { return a + b; }
};
struct Mul : Op {
  long apply(long a, long b) const override { return a * b; }
};
struct Div : Op {
  long apply(long a, long b) const override {
    if (b == 0) throw std::domain_error("division by zero");
    return a / b;
  }
};

static std::string work(unsigned seed) {
  std::map<char, std::unique_ptr<Op>> ops;
  ops['+'] = std::make_unique<Add>();
  ops['*'] = std::make_unique<Mul>();
  ops['/'] = std::make_unique<Div>();
  const std::regex pattern(R"((\w+) = (\d+) ([-+*/]) (\d+);)");
  std::mt19937 random(seed);
  std::map<std::string, long> totals;
  for (int i = 0; i < 20000; i++) {
    std::ostringstream out;
    out << 'v' << random() % 5 << " = " << random() % 1000 << ' ' << "+*/+*/+-"[random() % 8] << ' '
        << random() % 10 << ';';
    const std::string line = out.str();
    try {
      std::smatch m;
      if (!std::regex_match(line, m, pattern)) throw std::invalid_argument(line);
      totals[m[1]] += ops.at(m.str(3)[0])->apply(std::stol(m[2]), std::stol(m[4]));
    } catch (const std::domain_error& e) {
      totals[e.what()]++;
    } catch (const std::out_of_range&) {
      totals["unknown operator"]++;
    }
  }
  std::ostringstream report;
  for (const auto& [name, total] : totals) report << name << '=' << total << ' ';
  return report.str();
}

int main(int argc, char** argv) {
  const unsigned seed = argc > 1 ? std::stoul(argv[1]) : 1;
  std::vector<std::string> reports(4);
  std::vector<std::thread> threads;
  threads.reserve(reports.size());
  for (unsigned i = 0; i < reports.size(); i++)
    threads.emplace_back([&, i] { reports[i] = work(seed * 100 + i); });
  for (auto& thread : threads) thread.join();
  for (const auto& report : reports) std::cout << report << '\n';
}
