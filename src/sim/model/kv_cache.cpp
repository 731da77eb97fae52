#include "sim/model/kv_cache.hpp"

#include <algorithm>

namespace inferometer::sim {

std::int64_t KvCache::match(const BlockHashes& hashes, std::int64_t limit) const {
  std::int64_t hits = 0;
  for (std::int64_t run = 0; run < hashes.size() && hits < limit; ++run) {
    const auto [hash, end] = hashes[run];
    const auto found = published_.find(hash);
    if (found == published_.end()) break;
    hits = std::min(hits + found->second.blocks, end);
    if (hits < end) break;
  }
  return std::min(hits, limit);
}

bool KvCache::acquire(Lease& lease, const BlockHashes& hashes, std::int64_t hits, std::int64_t blocks) {
  const auto hits_in = [&](std::int64_t run) {
    return run < hashes.size() ? std::min(hashes[run].end, hits) - hashes.start_of(run) : 0;
  };
  std::int64_t needed = blocks;
  for (std::int64_t run = 0; hits_in(run) > 0; ++run) {
    if (published_.at(hashes[run].hash).users > 0) needed -= hits_in(run);
  }
  if (needed > free_blocks()) return false;
  for (std::int64_t run = 0; hits_in(run) > 0; ++run) {
    Entry& entry = *published_.find(hashes[run].hash);
    if (Extent& extent = entry.second; extent.users++ == 0) {
      idle_.erase(extent.place_in_idle);
      // A run is held whole, so the end that nobody wants goes.
      idle_blocks_ -= std::exchange(extent.blocks, hits_in(run));
      in_use_ += extent.blocks;
    }
    lease.shared_.push_back(&entry);
    lease.offered_ = run;
  }
  lease.blocks_ = hits;
  return grow(lease, blocks);
}

bool KvCache::grow(Lease& lease, std::int64_t blocks) {
  const std::int64_t needed = blocks - lease.blocks_;
  if (needed <= 0) return true;
  if (needed > free_blocks()) return false;
  in_use_ += needed;
  lease.own_ += needed;
  lease.blocks_ = blocks;
  while (idle_blocks_ > free_blocks()) evict();
  return true;
}

void KvCache::evict() {
  const auto oldest = published_.find(idle_.front());
  const std::int64_t taken = std::min(oldest->second.blocks, idle_blocks_ - free_blocks());
  idle_blocks_ -= taken;
  oldest->second.blocks -= taken;
  if (oldest->second.blocks > 0) return;
  published_.erase(oldest);
  idle_.pop_front();
}

void KvCache::publish(Lease& lease, const BlockHashes& hashes, std::int64_t full_blocks) {
  for (; lease.offered_ < hashes.size(); ++lease.offered_) {
    const auto [hash, end] = hashes[lease.offered_];
    const std::int64_t blocks = std::min(full_blocks, end) - hashes.start_of(lease.offered_);
    if (blocks <= 0) return;
    const auto [entry, is_new] = published_.try_emplace(hash);
    if (is_new) lease.shared_.push_back(&*entry);
    // A block that two sequences computed takes memory twice, as it does in a real engine.
    if (!lease.shared_.empty() && lease.shared_.back() == &*entry && blocks > entry->second.blocks)
      lease.own_ -= blocks - std::exchange(entry->second.blocks, blocks);
    if (full_blocks < end) return;
  }
}

void KvCache::release(Lease& lease) {
  in_use_ -= lease.own_;
  // Last block first: a tail is of no use once its head is evicted.
  for (; !lease.shared_.empty(); lease.shared_.pop_back()) {
    auto& [hash, extent] = *lease.shared_.back();
    if (--extent.users > 0) continue;
    extent.place_in_idle = idle_.insert(idle_.end(), hash);
    in_use_ -= extent.blocks;
    idle_blocks_ += extent.blocks;
  }
  lease.blocks_ = lease.own_ = lease.offered_ = 0;
}

}  // namespace inferometer::sim
