#include "tokenizer/merges.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <vector>

namespace inferometer::tokenizer {
namespace {

// A merge's rank and place fit in one number, whose order is that of the merges.
constexpr unsigned place_bits = 7;
constexpr std::size_t places = std::size_t{1} << place_bits;
constexpr auto no_merge = static_cast<std::int32_t>(Merges::rank_limit << place_bits);

constexpr TokenId no_token = 0x7FFF'FFFF;

}  // namespace

// A word that is merged one step at a time. Each step searches all places for the first merge, which is
// quadratic but has none of a heap's unpredictable branches.
class Merges::ShortWord {
 public:
  static constexpr std::size_t max_size = places - 2;

  void start(const Merges& merges, Batch::Piece& piece, const TokenId* ids) {
    piece_ = &piece;
    const std::size_t last = last_ = piece.count;
    std::fill_n(orders_.begin(), 16, no_merge);
    std::fill_n(&orders_[(last - 1) / 16 * 16], 16, no_merge);
    const auto link = [&](std::size_t at) {
      nodes_[at] = {ids[at - 1], 0, static_cast<std::uint8_t>(at - 1), static_cast<std::uint8_t>(at + 1)};
    };
    nodes_[0].token = nodes_[last + 1].token = no_token;
    link(last);
    for (std::size_t at = 1; at < last; ++at) {
      link(at);
      orders_[at] = consider(at, merges.find(ids[at - 1], ids[at]));
    }
    search_around(merges.pairs_, 0, 0, 0);  // Nothing is pending.
  }

  // False if no merge is left.
  [[gnu::always_inline]] bool step(const PairMap<Merge>& pairs) {
    const std::int32_t left = consider(before_, pairs.find(left_));
    const std::int32_t right = consider(at_, pairs.find(right_));
    const std::int32_t newest = std::min(left, right);
    const std::int32_t best = std::min(first_merge(), newest);
    if (best >= no_merge) return false;
    orders_[before_] = left;
    orders_[at_] = right;
    const std::size_t at = static_cast<std::size_t>(best) % places;
    Node& node = nodes_[at];
    const std::size_t before = node.previous;
    const std::uint8_t after = nodes_[node.next].next;
    orders_[before] = orders_[at] = orders_[node.next] = no_merge;
    node.token = node.result;
    node.next = after;
    nodes_[after].previous = static_cast<std::uint8_t>(at);
    search_around(pairs, before, at, after);
    return true;
  }

  void finish(Batch& batch) const {
    TokenId* ids = &batch.ids[piece_->start];
    std::size_t count = 0;
    for (std::size_t at = 1; at <= last_; at = nodes_[at].next) ids[count++] = nodes_[at].token;
    piece_->count = count;
  }

 private:
  // Places count from 1, with `no_token` on either side.
  struct Node {
    TokenId token;
    TokenId result;  // Of its merge with the next.
    std::uint8_t previous, next;
  };

  [[gnu::always_inline]] void search_around(const PairMap<Merge>& pairs, std::size_t before, std::size_t at,
                                            std::size_t after) {
    before_ = before;
    at_ = at;
    const TokenId left = nodes_[before].token;
    const TokenId right = nodes_[after].token;
    // At an edge, both become `no_token`, whose bucket is already in the processor's cache.
    const auto beside = [&](TokenId other) { return nodes_[at].token | (other >> 30U) * no_token; };
    left_ = pairs.search(left, beside(left));
    right_ = pairs.search(beside(right), right);
  }

  std::int32_t consider(std::size_t at, const Merge& merge) {
    nodes_[at].result = merge.result;
    return static_cast<std::int32_t>(merge.rank << place_bits | at);
  }

  [[gnu::always_inline]] std::int32_t first_merge() const {
    const auto of_eight = [&](std::size_t at) {
      return lesser_of(load<NumberLanes>(&orders_[at]), load<NumberLanes>(&orders_[at + 4]));
    };
    NumberLanes least = lesser_of(of_eight(0), of_eight(8));
    for (std::size_t at = 16; at < last_; at += 16)
      least = lesser_of(least, lesser_of(of_eight(at), of_eight(at + 8)));
    return least_of(least);
  }

  Batch::Piece* piece_;
  std::size_t last_, before_, at_;
  PairMap<Merge>::Search left_, right_;  // The pairs at `before_` and `at_`, which `orders_` still lacks.
  std::array<std::int32_t, places> orders_;
  std::array<Node, places> nodes_;
};

// A merge waits for memory far longer than it works, so several words take turns.
void Merges::apply(Batch& batch) const {
  auto next = batch.pieces.begin();
  const auto start_next = [&](ShortWord& word) {
    for (; next != batch.pieces.end(); ++next) {
      if (next->count > ShortWord::max_size) {
        next->count = apply_to_long(batch.ids_of(*next));
      } else if (next->count > 1) {
        word.start(*this, *next, &batch.ids[next->start]);
        ++next;
        return true;
      }
    }
    return false;
  };
  std::array<ShortWord, 16> words;
  std::array<ShortWord*, words.size()> active;
  std::size_t count = 0;
  for (; count < words.size() && start_next(words[count]); ++count) active[count] = &words[count];
  while (count > 0) {
    for (std::size_t i = 0; i < count; ++i) {
      if (active[i]->step(pairs_)) continue;
      active[i]->finish(batch);
      if (!start_next(*active[i])) active[i] = active[--count];
    }
  }
}

// A heap keeps a long word n log n.
std::size_t Merges::apply_to_long(std::span<TokenId> ids) const {
  struct Link {
    std::uint32_t previous, next;
  };
  struct Candidate {
    std::uint64_t order;  // Rank, then position.
    TokenId result;
    TokenId left, right;
  };
  constexpr std::uint32_t none = ~std::uint32_t{0};
  thread_local std::vector<Link> thread_links;
  thread_local std::vector<Candidate> thread_heap;
  auto& links = thread_links;
  auto& heap = thread_heap;
  const auto size = static_cast<std::uint32_t>(ids.size());
  const auto consider = [&](std::uint32_t left) {
    if (left == none || links[left].next == size) return;
    const TokenId right = ids[links[left].next];
    if (const Merge& found = pairs_.find(ids[left], right); found.rank != rank_limit) {
      heap.push_back({std::uint64_t{found.rank} << 32U | left, found.result, ids[left], right});
      std::ranges::push_heap(heap, std::greater{}, &Candidate::order);
    }
  };
  links.resize(size);
  heap.clear();
  for (std::uint32_t i = 0; i < size; ++i) {
    links[i] = {i == 0 ? none : i - 1, i + 1};
    consider(i);
  }
  while (!heap.empty()) {
    std::ranges::pop_heap(heap, std::greater{}, &Candidate::order);
    const Candidate best = heap.back();
    heap.pop_back();
    const auto left = static_cast<std::uint32_t>(best.order);
    const std::uint32_t right = links[left].next;
    if (ids[left] != best.left || right == size || ids[right] != best.right) continue;
    ids[left] = best.result;
    ids[right] = no_token;
    links[left].next = links[right].next;
    if (links[left].next != size) links[links[left].next].previous = left;
    consider(links[left].previous);
    consider(left);
  }
  return ids.size() - std::ranges::remove(ids, no_token).size();
}

}  // namespace inferometer::tokenizer
