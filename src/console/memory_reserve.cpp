#include "console/memory_reserve.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <exception>
#include <fstream>
#include <new>

#include "console/console.hpp"
#include "net/platform.hpp"

namespace inferometer::console {
namespace {

// In pieces, so that the load which is still stopping does not take what the reports need.
constexpr std::size_t piece_bytes = std::size_t{8} << 20U;
std::array<std::atomic<void*>, 8> pieces;
std::atomic<bool> ran_out = false;
std::terminate_handler usual_ending = nullptr;

void draw_on_reserve() {
  ran_out = true;
  for (std::atomic<void*>& piece : pieces) {
    if (void* memory = piece.exchange(nullptr)) {
      ::munmap(memory, piece_bytes);
      return;
    }
  }
  throw std::bad_alloc{};
}

// For a thread that could not go on. Nothing here may allocate.
[[noreturn]] void end_abruptly() {
  constexpr std::string_view message =
      "\nerror: out of memory\n  hint: `inferometer report DIR` makes the reports from the records so far\n";
  if (!ran_out) usual_ending();
  [[maybe_unused]] const ssize_t written = ::write(STDERR_FILENO, message.data(), message.size());
  ::_exit(exit_error);
}

// Without mapped files, which the kernel can drop. The peak of getrusage would include the parent's at the
// fork.
double resident_bytes() {
  double mapped = 0;
  double resident = 0;
  double of_files = 0;
  std::ifstream{"/proc/self/statm"} >> mapped >> resident >> of_files;
  return (resident - of_files) * static_cast<double>(::sysconf(_SC_PAGESIZE));
}

}  // namespace

void reserve_memory() {
  for (std::atomic<void*>& piece : pieces) {
    if (piece) continue;
    void* memory = ::mmap(nullptr, piece_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory != MAP_FAILED) piece = memory;
  }
  if (std::set_new_handler(draw_on_reserve) != draw_on_reserve)
    usual_ending = std::set_terminate(end_abruptly);
}

bool is_short_of_memory() {
  static const std::optional<double> limit = net::memory_quota();
  if (limit && resident_bytes() > 0.85 * *limit) ran_out = true;
  return ran_out;
}

}  // namespace inferometer::console
