#include "engine/reuse.hpp"

#include <xxhash.h>

#include <algorithm>
#include <string_view>
#include <utility>

#include "core/random.hpp"
#include "core/roles.hpp"

namespace inferometer::engine {
namespace {

constexpr std::size_t places = std::size_t{1} << 21U;
constexpr std::size_t bytes_of_media = 2000;  // As much as the text of its several hundred tokens.

// Hashes of a prompt's prefixes, at the end of each message and at steps that grow with it.
class Prefixes {
 public:
  struct Prefix {
    std::uint64_t hash;
    std::size_t bytes;
  };

  explicit Prefixes(std::uint64_t root) : hash_{root} {}

  void mix(std::uint64_t value) { hash_ = Rng{hash_}.fork(value).next(); }

  void add_whole(std::string_view data, std::size_t weight) {
    hash_ = XXH3_64bits_withSeed(data.data(), data.size(), hash_);
    bytes_ += weight;
    all_.push_back({hash_, bytes_});
  }

  void add(std::string_view text) {
    while (!text.empty()) {
      const std::string_view step = text.substr(0, std::max<std::size_t>(32, bytes_ / 64));
      add_whole(step, step.size());
      text.remove_prefix(step.size());
    }
  }

  void add(const Message& message) {
    add_whole(message.role, 0);
    add(message.content);
    for (const ContentPart& part : message.parts) {
      if (part.media) {
        add_whole(part.data, bytes_of_media);
      } else {
        add(part.data);
      }
    }
    for (const JsonField& field : message.fields) add(field.json);
  }

  const std::vector<Prefix>& all() const { return all_; }
  std::size_t bytes() const { return bytes_; }

 private:
  std::uint64_t hash_;
  std::size_t bytes_ = 0;
  std::vector<Prefix> all_;
};

Prefixes prefixes_of(const Request& request, std::size_t server) {
  const Sharing& sharing = request.sharing;
  Prefixes prefixes{Rng{sharing.scope}.fork(server).fork(request.model).fork(request.tags.adapter).next()};
  for (const JsonField& field : request.fields) {
    if (field.key == "tools") prefixes.add(field.json);
  }
  const std::string_view text = request.prompt;
  const std::size_t system_bytes = std::min(sharing.system_bytes, text.size());
  prefixes.add(text.substr(0, system_bytes));
  auto message = request.messages.begin();
  for (; message != request.messages.end() && is_system(*message); ++message) prefixes.add(*message);
  prefixes.mix(sharing.pass);
  prefixes.add(text.substr(system_bytes));
  for (; message != request.messages.end(); ++message) prefixes.add(*message);
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-reinterpret-cast): the ids' own bytes.
  prefixes.add({reinterpret_cast<const char*>(request.prompt_ids.data()),
                request.prompt_ids.size() * sizeof(std::uint32_t)});
  return prefixes;
}

}  // namespace

std::optional<double> ReuseEstimator::add(const Request& request, std::size_t server) {
  if (request.sharing.scope == 0) return std::nullopt;
  const Prefixes prefixes = prefixes_of(request, server);
  std::size_t known = 0;
  {
    const std::scoped_lock lock{mutex_};
    seen_.resize(places);
    for (const auto [hash, bytes] : prefixes.all()) {
      const auto check = static_cast<std::uint32_t>(hash >> 32U);
      if (std::exchange(seen_[hash % places], check) == check) known = bytes;
    }
  }
  const auto share = [](auto part, auto whole) {
    return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
  };
  return std::min(1.0, share(known, prefixes.bytes()) +
                           share(request.sharing.reply_tokens, request.prompt_tokens.value_or(0)));
}

}  // namespace inferometer::engine
