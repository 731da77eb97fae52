#include "cli/commands.hpp"
#include "core/error.hpp"

namespace inferometer::cli {

int sim_command(const Arguments& /*arguments*/) { throw Error{"sim is not built yet"}; }

}  // namespace inferometer::cli
