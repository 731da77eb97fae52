#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <unordered_map>
#include <vector>

namespace inferometer::sim {

// Names a sequence's full blocks. Each hash covers all tokens up to its block's end. Empty for a sequence
// that is not to be cached.
struct BlockHashes {
  std::shared_ptr<const std::vector<std::uint64_t>> prompt;  // Shared by a request's choices.
  std::vector<std::uint64_t> reply;                          // From the first block with a generated token.

  std::int64_t size() const { return prompt ? std::ssize(*prompt) + std::ssize(reply) : 0; }
  std::uint64_t operator[](std::int64_t block) const {
    const auto index = static_cast<std::size_t>(block);
    return index < prompt->size() ? (*prompt)[index] : reply[index - prompt->size()];
  }
};

// A pool of blocks. One whose content is published stays after its last user, until its place is needed.
class KvCache {
 public:
  // One sequence's blocks.
  class Lease {
    friend class KvCache;
    std::int64_t blocks_ = 0;
    std::int64_t offered_ = 0;           // Leading blocks that need no publishing.
    std::vector<std::uint64_t> shared_;  // Those of its blocks that others can find.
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

  double usage() const { return static_cast<double>(in_use_) / static_cast<double>(capacity_); }

 private:
  struct Block {
    std::int64_t users = 1;
    std::list<std::uint64_t>::iterator place_in_idle;  // While it has no users.
  };

  std::int64_t capacity_, in_use_ = 0;
  std::unordered_map<std::uint64_t, Block> published_;
  std::list<std::uint64_t> idle_;  // The first to be evicted comes first.
};

}  // namespace inferometer::sim
