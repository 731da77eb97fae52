#include <fmt/core.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/file.hpp"
#include "base/text.hpp"
#include "base/version.hpp"
#include "cli/commands.hpp"
#include "cli/endpoints/commands.hpp"
#include "net/platform.hpp"

namespace inferometer::cli::endpoints {

int info_command(const Arguments& arguments) {
  Options options{"info", "Prints the version, and what this machine has for sending load."};
  if (!options.parse(arguments)) return exit_ok;
  utsname system{};
  ::uname(&system);
  const double memory =
      static_cast<double>(::sysconf(_SC_PHYS_PAGES)) * static_cast<double>(::sysconf(_SC_PAGESIZE));
  print(fmt::format("inferometer  {}\nSystem       {} {} {}\nCPUs         {} available of {}\n", version(),
                    system.sysname, system.release, system.machine, net::available_cpus(),
                    ::sysconf(_SC_NPROCESSORS_ONLN)));
  print(fmt::format("Memory       {:.1f} GiB\nSockets      {}\n", memory / 0x1p30,
                    with_commas(static_cast<std::uint64_t>(net::allow_many_descriptors()))));
  return exit_ok;
}

}  // namespace inferometer::cli::endpoints
