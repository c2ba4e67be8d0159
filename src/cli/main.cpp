#include "cli/commands.h"

int main(int argc, char** argv) {
  using namespace temper::cli;
  CommandLine line;
  add_inspect(line);
  add_dump(line);
  return line.run(argc, argv);
}
