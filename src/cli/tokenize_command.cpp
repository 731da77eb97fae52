#include "cli/commands.hpp"
#include "core/error.hpp"

namespace inferometer::cli {

int tokenize_command(const Arguments& /*arguments*/) { throw Error{"tokenize is not built yet"}; }

}  // namespace inferometer::cli
