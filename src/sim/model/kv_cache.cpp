#include "sim/model/kv_cache.hpp"

#include <algorithm>

namespace inferometer::sim {

std::int64_t KvCache::match(const BlockHashes& hashes, std::int64_t limit) const {
  limit = std::min(limit, hashes.size());
  std::int64_t hits = 0;
  while (hits < limit && published_.contains(hashes[hits])) ++hits;
  return hits;
}

bool KvCache::acquire(Lease& lease, const BlockHashes& hashes, std::int64_t hits, std::int64_t blocks) {
  std::int64_t needed = blocks;
  for (std::int64_t i = 0; i < hits; ++i) {
    if (published_.at(hashes[i]).users > 0) --needed;
  }
  if (in_use_ + needed > capacity_) return false;
  for (std::int64_t i = 0; i < hits; ++i) {
    Block& block = published_.at(hashes[i]);
    if (block.users++ == 0) {
      idle_.erase(block.place_in_idle);
      ++in_use_;
    }
    lease.shared_.push_back(hashes[i]);
  }
  lease.blocks_ = lease.offered_ = hits;
  return grow(lease, blocks);
}

bool KvCache::grow(Lease& lease, std::int64_t blocks) {
  const std::int64_t needed = blocks - lease.blocks_;
  if (needed <= 0) return true;
  if (in_use_ + needed > capacity_) return false;
  in_use_ += needed;
  lease.blocks_ = blocks;
  while (in_use_ + std::ssize(idle_) > capacity_) {
    published_.erase(idle_.front());
    idle_.pop_front();
  }
  return true;
}

void KvCache::publish(Lease& lease, const BlockHashes& hashes, std::int64_t full_blocks) {
  for (const std::int64_t end = std::min(full_blocks, hashes.size()); lease.offered_ < end;
       ++lease.offered_) {
    // A block that two sequences computed takes memory twice, as it does in a real engine.
    const std::uint64_t hash = hashes[lease.offered_];
    if (published_.try_emplace(hash).second) lease.shared_.push_back(hash);
  }
}

void KvCache::release(Lease& lease) {
  in_use_ -= lease.blocks_ - std::ssize(lease.shared_);
  // Last block first: a tail is of no use once its head is evicted.
  for (; !lease.shared_.empty(); lease.shared_.pop_back()) {
    Block& block = published_.at(lease.shared_.back());
    if (--block.users > 0) continue;
    block.place_in_idle = idle_.insert(idle_.end(), lease.shared_.back());
    --in_use_;
  }
  lease = {};
}

}  // namespace inferometer::sim
