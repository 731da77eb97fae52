#pragma once

#include <memory>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>

namespace inferometer::workload {

// Rows, items, tickets or sessions, one after another, for one thread at a time.
template <class T>
class Stream {
 public:
  virtual ~Stream() = default;

  virtual std::optional<T> next() = 0;  // Absent at the end.
};

// `make` returns a std::optional.
template <class Make, class T = std::invoke_result_t<Make&>::value_type>
std::unique_ptr<Stream<T>> stream_of(Make make) {
  struct Made final : Stream<T> {
    explicit Made(Make&& given) : function{std::move(given)} {}
    std::optional<T> next() override { return function(); }

    Make function;
  };
  return std::make_unique<Made>(std::move(make));
}

// `all` must outlive it.
template <class T>
std::unique_ptr<Stream<T>> stream_over(std::span<const T> all) {
  return stream_of(
      [all, at = all.begin()]() mutable { return at == all.end() ? std::nullopt : std::optional{*at++}; });
}

}  // namespace inferometer::workload
