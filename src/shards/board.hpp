#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.hpp"
#include "model/plan/bucket.hpp"
#include "report/run_folder.hpp"

namespace inferometer::shards {

// "shard-3".
std::string folder_name(std::uint32_t rank);
report::RunFolder folder_of(const report::RunFolder& run, std::uint32_t rank);

// Where shards leave word for each other. Every failure is an Error. For one thread at a time.
class Board {
 public:
  struct Pace {
    Duration alert, calm;  // Between reads, while a shard waits for word and while it does not.
    Duration between_posts;
    std::uint32_t clock_beats;
  };

  virtual ~Board() = default;
  virtual void post(std::uint32_t rank, std::string_view text) = 0;
  virtual std::optional<std::string> read(std::uint32_t rank) = 0;
  virtual Pace pace() const = 0;
  virtual std::string address() const = 0;
};

std::unique_ptr<Board> board_in(const report::RunFolder& run);
std::unique_ptr<Board> board_in(const BucketPlan& bucket);

}  // namespace inferometer::shards
