#include "cli/commands.hpp"
#include "core/error.hpp"

namespace inferometer::cli {

int demo_command(const Arguments& /*arguments*/) { throw Error{"demo is not built yet"}; }

}  // namespace inferometer::cli
