#include "compat/endpoints/results/sorter.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <queue>
#include <tuple>
#include <utility>

#include "base/error.hpp"

namespace inferometer::compat::endpoints {
namespace {

constexpr std::size_t transfer_bytes = std::size_t{32} << 10U;

// Goes before each text in the file.
struct Head {
  std::int64_t key;
  std::uint64_t rank, size;
};

}  // namespace

class Sorter::Run {
 public:
  Run(const Sorter& sorter, std::uint64_t from, std::uint64_t to) : sorter_{&sorter}, at_{from}, end_{to} {}

  // Absent at the end. The text must be taken before the next head.
  std::optional<Head> next_head() {
    if (at_ == end_ && taken_ == buffer_.size()) return std::nullopt;
    std::memcpy(&head_, take(sizeof head_).data(), sizeof head_);
    return head_;
  }

  std::string_view text() { return take(head_.size); }

 private:
  std::string_view take(std::size_t size) {
    if (buffer_.size() - taken_ < size) {
      buffer_ = buffer_.substr(std::exchange(taken_, 0));
      std::size_t held = buffer_.size();
      buffer_.resize(held + std::min<std::uint64_t>(std::max(size - held, transfer_bytes), end_ - at_));
      while (held < buffer_.size()) {
        const ssize_t got =
            ::pread(sorter_->file_.get(), &buffer_[held], buffer_.size() - held, static_cast<off_t>(at_));
        if (got == 0 || (got < 0 && errno != EINTR)) sorter_->fail();
        if (got < 0) continue;
        held += static_cast<std::size_t>(got);
        at_ += static_cast<std::uint64_t>(got);
      }
    }
    return std::string_view{buffer_}.substr(std::exchange(taken_, taken_ + size), size);
  }

  const Sorter* sorter_;
  std::uint64_t at_, end_;
  std::string buffer_;
  std::size_t taken_ = 0;
  Head head_{};
};

void Sorter::add(std::int64_t key, std::string_view text, std::uint64_t rank) {
  entries_.push_back({key, rank, texts_.size(), text.size()});
  texts_ += text;
  if (texts_.size() + entries_.size() * sizeof(Entry) >= memory_) spill();
}

void Sorter::drain(const Visitor& visit) {
  if (run_ends_.empty()) {
    drain_memory([&](const Entry& entry, std::string_view text) { visit(entry.key, text); });
    return;
  }
  spill();
  using Next = std::tuple<std::int64_t, std::uint64_t, std::size_t>;  // A key, its rank and its run.
  std::priority_queue<Next, std::vector<Next>, std::greater<>> heads;
  std::vector<Run> runs;
  const auto advance = [&](std::size_t run) {
    if (const auto head = runs[run].next_head()) heads.emplace(head->key, head->rank, run);
  };
  for (std::size_t run = 0; run < run_ends_.size(); ++run) {
    runs.emplace_back(*this, run == 0 ? 0 : run_ends_[run - 1], run_ends_[run]);
    advance(run);
  }
  while (!heads.empty()) {
    const auto [key, rank, run] = heads.top();
    heads.pop();
    visit(key, runs[run].text());
    advance(run);
  }
}

void Sorter::drain_memory(const std::function<void(const Entry&, std::string_view text)>& visit) {
  std::ranges::stable_sort(entries_, {}, [](const Entry& entry) { return std::pair{entry.key, entry.rank}; });
  for (const Entry& entry : entries_) visit(entry, std::string_view{texts_}.substr(entry.offset, entry.size));
  entries_.clear();
  texts_.clear();
}

void Sorter::spill() {
  if (!file_) {
    std::string name = folder_ / "sorting-XXXXXX";
    file_ = Descriptor{::mkostemp(name.data(), O_CLOEXEC)};
    if (!file_) fail();
    ::unlink(name.c_str());
  }
  std::string block;
  drain_memory([&](const Entry& entry, std::string_view text) {
    const auto head = std::bit_cast<std::array<char, sizeof(Head)>>(Head{entry.key, entry.rank, text.size()});
    block.append(head.data(), head.size()).append(text);
    if (block.size() < transfer_bytes) return;
    append(block);
    block.clear();
  });
  append(block);
  run_ends_.push_back(file_size_);
}

void Sorter::append(std::string_view bytes) {
  file_size_ += bytes.size();
  while (!bytes.empty()) {
    const ssize_t written = ::write(file_.get(), bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail();
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
}

void Sorter::fail() const {
  throw Error{Diagnostic{.file = folder_.string(),
                         .problem = "cannot keep a working file here: " + describe_errno(errno)}};
}

}  // namespace inferometer::compat::endpoints
