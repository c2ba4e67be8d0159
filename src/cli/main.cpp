#include "cli/commands.h"

int main(int argc, char** argv) {
  using namespace temper::cli;
  CommandLine line;
  return line.run(argc, argv);
}
