#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "base/number.hpp"
#include "base/word_list.hpp"
#include "compat/vllm/vllm.hpp"

namespace inferometer::compat::vllm {
namespace {

struct Bucket {
  std::int64_t height, width, frames;
  double weight;
};

// A Python dict such as {(256, 256, 1): 0.5}, whose keys may also be in quotes. Those without weight are left
// out.
std::vector<Bucket> read_buckets(std::string text) {
  const Error malformed{"--random-mm-bucket-config cannot be read",
                        "write it as '{(HEIGHT, WIDTH, FRAMES): WEIGHT, ...}'"};
  std::erase_if(text, [](char c) { return c == ' ' || c == '\n' || c == '\t' || c == '"' || c == '\''; });
  if (!text.starts_with("{(") || !text.ends_with('}')) throw Error{malformed};
  std::vector<Bucket> buckets;
  for (const std::string_view entry : items_of(std::string_view{text}.substr(2, text.size() - 3), '(')) {
    const std::size_t end = std::min(entry.find("):"), entry.size());
    const std::vector<std::string_view> sizes = items_of(entry.substr(0, end), ',');
    const std::vector<std::string_view> weight = items_of(entry.substr(std::min(end + 2, entry.size())), ',');
    if (sizes.size() != 3 || weight.size() != 1) throw Error{malformed};
    const auto size = [&](std::size_t i) { return parse_number<std::int64_t>(sizes[i]).value_or(0); };
    const Bucket bucket{size(0), size(1), size(2), parse_number<double>(weight[0]).value_or(-1)};
    if (std::min({bucket.height, bucket.width, bucket.frames}) < 1 || bucket.weight < 0 ||
        !std::isfinite(bucket.weight))
      throw Error{malformed};
    if (bucket.weight > 0) buckets.push_back(bucket);
  }
  if (buckets.empty()) throw Error{"--random-mm-bucket-config gives no size a weight"};
  return buckets;
}

}  // namespace

void set_random_media(const serving::CommandLine& line, serving::Draft& draft) {
  if (!draft.is_chat()) throw Error{"--dataset-name random-mm needs --backend openai-chat"};
  line.take_as_read("--enable-multimodal-chat");
  const json::Value limits = line.object("--random-mm-limit-mm-per-prompt");
  const auto kind_of = [](const Bucket& bucket) -> std::string {
    return bucket.frames == 1 ? "image" : "video";
  };
  std::vector<Bucket> buckets = read_buckets(line.text("--random-mm-bucket-config"));
  std::erase_if(buckets, [&](const Bucket& bucket) { return limits[kind_of(bucket)].integer() <= 0; });
  if (buckets.empty()) throw Error{"--random-mm-limit-mm-per-prompt allows none of the buckets' media"};
  const std::string kind = kind_of(buckets.front());
  json::Value shapes = json::list();
  for (const Bucket& bucket : buckets) {
    if (kind_of(bucket) != kind)
      serving::refuse("--random-mm-bucket-config with both images and videos",
                      "give one kind, or use data.multimodal");
    json::Value shape = json::object(
        {{"resolution",
          json::object({{"height", json::integer(bucket.height)}, {"width", json::integer(bucket.width)}})}});
    if (kind == "video") {
      shape.put("frames", json::integer(bucket.frames));
      shape = json::object({{"profile", shape}});
    }
    shapes.add(std::move(shape)).put("weight", json::real(bucket.weight));
  }

  const auto base = static_cast<double>(line.whole("--random-mm-base-items-per-request", 0));
  const double ratio = line.real("--random-mm-num-mm-items-range-ratio");
  if (ratio < 0 || ratio > 1) throw Error{"--random-mm-num-mm-items-range-ratio must be from 0 to 1"};
  const auto least = static_cast<std::int64_t>(base * (1 - ratio));
  const auto most =
      std::min<std::int64_t>(std::llround(std::ceil(base * (1 + ratio))), limits[kind].integer().value());
  if (least > most)
    throw Error{"--random-mm-base-items-per-request is above --random-mm-limit-mm-per-prompt"};
  const std::string block = "data.multimodal." + kind;
  draft.set(block + ".count", serving::counts(least, most));
  draft.set(block + (kind == "video" ? ".profiles" : ".resolutions"), std::move(shapes));
  draft.set(block + ".insertion_point", 1);
  draft.set(block + ".representation", kind == "video" ? "mp4" : "jpeg");
  draft.set("data.multimodal.content", "noise");
}

}  // namespace inferometer::compat::vllm
