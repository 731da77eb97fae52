#include "cli/commands.hpp"
#include "core/error.hpp"

namespace inferometer::cli {

int plan_command(const Arguments& /*arguments*/) { throw Error{"plan is not built yet"}; }

}  // namespace inferometer::cli
