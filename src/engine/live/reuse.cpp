#include "engine/live/reuse.hpp"

#include <xxhash.h>

#include <algorithm>
#include <string_view>
#include <utility>

#include "base/random.hpp"
#include "model/roles.hpp"
#include "wire/as_written.hpp"

namespace inferometer::engine {
namespace {

constexpr std::size_t places = std::size_t{1} << 21U;
constexpr std::size_t tokens_of_media = 500;

// Words, and each digit, sign and character of another script. Only the ratio of two such counts is used.
std::size_t rough_tokens(std::string_view text, unsigned& in_word) {
  std::size_t tokens = 0;
  // Without branches, which no processor could predict here.
  for (const unsigned char c : text) {
    const auto letter = static_cast<unsigned>((c | 0x20U) - 'a' < 26U);
    const unsigned shown = static_cast<unsigned>(c > ' ') & static_cast<unsigned>((c & 0xC0U) != 0x80U);
    tokens += shown - (letter & in_word);
    in_word = letter;
  }
  return tokens;
}

// Hashes of a prompt's prefixes, at the end of each message and at steps that grow with it.
class Prefixes {
 public:
  struct Prefix {
    std::uint64_t hash;
    std::size_t tokens;
  };

  explicit Prefixes(std::uint64_t root) : hash_{root} {}

  void mix(std::uint64_t value) { hash_ = Rng{hash_}.fork(value).next(); }

  void add_whole(std::string_view data, std::size_t tokens) {
    hash_ = XXH3_64bits_withSeed(data.data(), data.size(), hash_);
    tokens_ += tokens;
    all_.push_back({hash_, tokens_});
  }

  void add(std::string_view text, bool is_ids = false) {
    for (unsigned in_word = 0; !text.empty();) {
      const std::string_view step =
          text.substr(0, sizeof(std::uint32_t) * std::max<std::size_t>(8, tokens_ / 64));
      add_whole(step, is_ids ? step.size() / sizeof(std::uint32_t) : rough_tokens(step, in_word));
      text.remove_prefix(step.size());
    }
  }

  void add(const Message& message) {
    add_whole(message.role, 0);
    add(message.content);
    for (const ContentPart& part : message.parts) {
      if (part.media) {
        add_whole(part.data, tokens_of_media);
      } else {
        add(part.data);
      }
    }
    for (const JsonField& field : message.fields) {
      if (field.key != wire::as_written_key) add(field.json);
    }
  }

  const std::vector<Prefix>& all() const { return all_; }
  std::size_t tokens() const { return tokens_; }

 private:
  std::uint64_t hash_;
  std::size_t tokens_ = 0;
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
                request.prompt_ids.size() * sizeof(std::uint32_t)},
               true);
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
    for (const auto [hash, tokens] : prefixes.all()) {
      const auto check = static_cast<std::uint32_t>(hash >> 32U);
      if (std::exchange(seen_[hash % places], check) == check) known = tokens;
    }
  }
  const auto share = [](auto part, auto whole) {
    return whole > 0 ? static_cast<double>(part) / static_cast<double>(whole) : 0;
  };
  return std::min(1.0, share(known, prefixes.tokens()) +
                           share(request.sharing.reply_tokens, request.prompt_tokens.value_or(0)));
}

}  // namespace inferometer::engine
