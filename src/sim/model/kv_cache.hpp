#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <unordered_map>
#include <utility>
#include <vector>

namespace inferometer::sim {

// Names a sequence's full blocks, a run of them at a time. Each hash covers all tokens before its run, and
// the run's own. Empty for a sequence that is not to be cached.
struct BlockHashes {
  struct Run {
    std::uint64_t hash;
    std::int64_t end;  // In blocks, from the sequence's start.
  };

  // Where the tokens are known, each block is a run.
  std::shared_ptr<const std::vector<std::uint64_t>> prompt;  // Shared by a request's choices.
  std::vector<std::uint64_t> reply;                          // From the first block with a generated token.
  std::vector<Run> runs;                                     // In place of those two.

  std::int64_t size() const { return prompt ? std::ssize(*prompt) + std::ssize(reply) : std::ssize(runs); }
  Run operator[](std::int64_t run) const {
    const auto index = static_cast<std::size_t>(run);
    if (!prompt) return runs[index];
    return {index < prompt->size() ? (*prompt)[index] : reply[index - prompt->size()], run + 1};
  }
  std::int64_t start_of(std::int64_t run) const { return run == 0 ? 0 : (*this)[run - 1].end; }
};

// A pool of blocks. One whose content is published stays after its last user, until its place is needed.
class KvCache {
  // The leading blocks of a run.
  struct Extent {
    std::int64_t blocks = 0, users = 1;
    std::list<std::uint64_t>::iterator place_in_idle;  // While it has no users.
  };
  using Entry = std::pair<const std::uint64_t, Extent>;

 public:
  // One sequence's blocks.
  class Lease {
   public:
    std::int64_t blocks() const { return blocks_; }

   private:
    friend class KvCache;
    std::int64_t blocks_ = 0;
    std::int64_t own_ = 0;        // Those that no other can find.
    std::int64_t offered_ = 0;    // Leading runs that need no publishing.
    std::vector<Entry*> shared_;  // The rest.
  };

  explicit KvCache(std::int64_t blocks) : capacity_{blocks} {}

  // How many of the first `limit` blocks are here, with none missing before them.
  std::int64_t match(const BlockHashes& hashes, std::int64_t limit) const;

  // Each of these two changes nothing if there is no room.
  // Gives an empty lease `blocks`, of which the first `hits` are those that `match` found.
  [[nodiscard]] bool acquire(Lease& lease, const BlockHashes& hashes, std::int64_t hits, std::int64_t blocks);
  [[nodiscard]] bool grow(Lease& lease, std::int64_t blocks);

  void publish(Lease& lease, const BlockHashes& hashes, std::int64_t full_blocks);
  void release(Lease& lease);

  std::int64_t free_blocks() const { return capacity_ - in_use_; }
  double usage() const { return static_cast<double>(in_use_) / static_cast<double>(capacity_); }

 private:
  void evict();

  std::int64_t capacity_, in_use_ = 0, idle_blocks_ = 0;
  std::unordered_map<std::uint64_t, Extent> published_;
  std::list<std::uint64_t> idle_;  // The first to be evicted comes first.
};

}  // namespace inferometer::sim
