#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "expr/jinja/syntax.hpp"

namespace inferometer::expr::jinja {

// The variables of one rendering. Only the innermost scope is written to, so one stack holds all locals.
class Scopes {
 public:
  // Keeps a scope open while it lives.
  class Open {
   public:
    explicit Open(Scopes& scopes) : Open{scopes, scopes.frames_.size() - 1} {}
    Open(Scopes& scopes, std::size_t parent) : scopes_{scopes} {
      scopes_.frames_.push_back({++scopes_.last_id_, parent, scopes_.locals_.size()});
    }
    Open(const Open&) = delete;
    Open& operator=(const Open&) = delete;
    ~Open() {
      scopes_.locals_.resize(scopes_.frames_.back().first_local);
      scopes_.frames_.pop_back();
    }

   private:
    Scopes& scopes_;
  };

  explicit Scopes(std::size_t symbols) : globals_(symbols) {}

  // A macro sees the scope that it was defined in, which it remembers by id.
  std::int64_t current_id() const { return frames_.back().id; }
  std::size_t position_of(std::int64_t id) const {
    const auto found = std::ranges::lower_bound(frames_, id, {}, &Frame::id);
    if (found == frames_.end() || found->id != id)
      throw Fault{"a macro is called after the end of its block"};
    return static_cast<std::size_t>(found - frames_.begin());
  }

  // Null if the variable was never set.
  const Value* find(Symbol symbol) const {
    for (std::size_t frame = frames_.size() - 1; frame > 0; frame = frames_[frame].parent) {
      const std::size_t end = frame + 1 < frames_.size() ? frames_[frame + 1].first_local : locals_.size();
      for (std::size_t i = frames_[frame].first_local; i < end; ++i) {
        if (locals_[i].first == symbol) return &locals_[i].second;
      }
    }
    return globals_[symbol] ? &*globals_[symbol] : nullptr;
  }

  void set(Symbol symbol, Value value) {
    if (frames_.size() == 1) {
      globals_[symbol] = std::move(value);
      return;
    }
    std::size_t at = frames_.back().first_local;
    while (at < locals_.size() && locals_[at].first != symbol) ++at;
    if (at == locals_.size()) locals_.emplace_back(symbol, Value{});
    locals_[at].second = std::move(value);
  }

 private:
  struct Frame {
    std::int64_t id = 0;
    std::size_t parent = 0, first_local = 0;
  };

  std::vector<std::optional<Value>> globals_;
  std::vector<std::pair<Symbol, Value>> locals_;
  std::vector<Frame> frames_{1};  // The first is that of the globals.
  std::int64_t last_id_ = 0;
};

}  // namespace inferometer::expr::jinja
