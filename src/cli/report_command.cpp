#include "cli/commands.hpp"
#include "core/error.hpp"

namespace inferometer::cli {

int report_command(const Arguments& /*arguments*/) { throw Error{"report is not built yet"}; }

}  // namespace inferometer::cli
