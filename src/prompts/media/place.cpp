#include <algorithm>
#include <iterator>
#include <map>
#include <utility>

#include "base/utf8.hpp"
#include "prompts/media/media.hpp"

namespace inferometer::workload {

std::int64_t draw_position(const InsertionPoint& point, Rng rng) { return sample(point.millionths, rng); }

void place_media(std::vector<MediaItem> items, Message& message, Request& request) {
  if (items.empty()) return;
  std::multimap<std::int64_t, MediaItem> in_order;
  for (MediaItem& item : items) {
    const std::int64_t position = item.position;
    in_order.emplace(position, std::move(item));
  }
  const std::string text = std::exchange(message.content, {});
  const std::int64_t characters = std::ssize(text) - std::ranges::count_if(text, is_utf8_continuation);
  std::size_t end = 0;
  std::int64_t placed = 0;
  for (auto& [position, item] : in_order) {
    const std::size_t start = end;
    for (; placed < characters * position / InsertionPoint::end; ++placed) {
      ++end;
      while (end < text.size() && is_utf8_continuation(text[end])) ++end;
    }
    if (end > start) message.parts.push_back({.data = text.substr(start, end - start)});
    std::ranges::move(item.parts, std::back_inserter(message.parts));
    request.media.push_back(item.info);
  }
  if (end < text.size()) message.parts.push_back({.data = text.substr(end)});
}

}  // namespace inferometer::workload
