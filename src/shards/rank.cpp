#include "shards/rank.hpp"

#include <fmt/core.h>

#include <array>
#include <charconv>

#include "base/error.hpp"
#include "base/text.hpp"
#include "model/sharding.hpp"

namespace inferometer::shards {
namespace {

struct Launcher {
  const char *rank, *count;
};

// The innermost launcher comes first: under mpirun in an allocation, Slurm's variables describe mpirun's
// daemons. A batch script has SLURM_PROCID too, but only a task of srun has the size of its step.
constexpr std::array launchers{
    Launcher{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"}, Launcher{"PMI_RANK", "PMI_SIZE"},
    Launcher{"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}, Launcher{"JOB_COMPLETION_INDEX", "INFEROMETER_SHARDS"}};

std::optional<std::uint32_t> whole_number(std::string_view text) {
  std::uint32_t number = 0;
  const char* begin = std::to_address(text.begin());
  const char* end = std::to_address(text.end());
  const auto [stop, code] = std::from_chars(begin, end, number);
  return code == std::errc{} && stop == end ? std::optional{number} : std::nullopt;
}

Shard checked(std::string_view rank_text, std::string_view count_text, const std::string& source) {
  const auto rank = whole_number(trim(rank_text));
  const auto count = whole_number(trim(count_text));
  if (!rank || !count) throw Error{source + " is not a rank and a count", "give K/N, such as 0/4, or auto"};
  if (*count == 0 || *count > max_shards)
    throw Error{
        fmt::format("{} asks for {}; 1 to {} are possible", source, count_of(*count, "shard"), max_shards)};
  if (*rank >= *count)
    throw Error{source + " names no shard", fmt::format("ranks go from 0 to {}", *count - 1)};
  return {*rank, *count};
}

Shard from_launcher(const Environment& environment) {
  for (const Launcher& launcher : launchers) {
    const std::string rank = environment(launcher.rank);
    const std::string count = environment(launcher.count);
    if (rank.empty() || count.empty()) continue;
    return checked(rank, count,
                   fmt::format("{}={} with {}={}", launcher.rank, excerpt(rank, 20), launcher.count,
                               excerpt(count, 20)));
  }
  if (!environment("JOB_COMPLETION_INDEX").empty()) {
    throw Error{"Kubernetes gives a pod its index, but not the number of pods",
                "set INFEROMETER_SHARDS to the Job's completions"};
  }
  if (!environment("SLURM_JOB_ID").empty())
    throw Error{"this process is in a Slurm job, but is no task of a step", "start it with srun or mpirun"};
  throw Error{"no launcher has given this process a rank",
              "start it with mpirun, srun or a Kubernetes Indexed Job, or give K/N"};
}

}  // namespace

Shard parse_shard(std::string_view text, const Environment& environment) {
  if (text == "auto") return from_launcher(environment);
  const std::size_t slash = text.find('/');
  return checked(text.substr(0, slash), slash == std::string_view::npos ? "" : text.substr(slash + 1),
                 fmt::format("\"{}\"", excerpt(text, 40)));
}

}  // namespace inferometer::shards
