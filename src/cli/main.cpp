#include "cli/commands.h"

int main(int argc, char** argv) {
  using namespace temper::cli;
  CommandLine line;
  add_tune(line);
  add_instrument(line);
  add_optimize(line);
  add_convert(line);
  add_cfg(line);
  add_report(line);
  add_inspect(line);
  add_dump(line);
  return line.run(argc, argv);
}
