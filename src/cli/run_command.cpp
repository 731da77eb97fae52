#include "cli/commands.hpp"
#include "core/error.hpp"

namespace inferometer::cli {

int run_command(const Arguments& /*arguments*/) { throw Error{"run is not built yet"}; }

}  // namespace inferometer::cli
