#include "cli/commands.hpp"
#include "core/error.hpp"

namespace inferometer::cli {

int validate_command(const Arguments& /*arguments*/) { throw Error{"validate is not built yet"}; }

}  // namespace inferometer::cli
