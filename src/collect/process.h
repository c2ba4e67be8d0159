#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

namespace temper {

// The file that a shell would run for `name`. Throws if there is none.
std::string find_program(const std::string& name);

// The folders on PATH, in order.
std::vector<std::string> search_path();

// Shows the file `source` at the path `target`, to one command and its descendants only.
struct BindMount {
  std::string source;
  std::string target;
};

// Whether this system lets us make the mount namespace that `mount` needs.
bool is_permitted(const BindMount& mount);

struct Launch {
  std::string program;
  std::vector<std::string> arguments;  // from argv[0] on
  std::array<int, 3> streams = {0, 1, 2};
  std::vector<std::string> settings;  // NAME=VALUE, each replacing an inherited variable
  std::optional<BindMount> mount;
  // Keep stopping the command, which makes it take more wall and CPU time without changing its code.
  bool hindered = false;
};

struct Ending {
  int wait_status;
  double seconds;  // wall time from exec to exit

  bool succeeded() const { return wait_status == 0; }
  // Like "exited with status 3".
  std::string describe() const;
};

// Runs a command to its end, with no controlling terminal, then kills whatever it left running.
Ending run_process(const Launch& launch);

}  // namespace temper
