#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "config/sections/sections.hpp"
#include "model/media.hpp"

namespace inferometer::config {
namespace {

constexpr double max_side = 8192;
constexpr double max_frames = 10'000;
constexpr double max_audio_seconds = 3600;
constexpr std::int64_t max_count = 10'000;
// Before compression.
constexpr double max_video_bytes = 2e9;
constexpr double max_request_bytes = 4e9;

constexpr std::array<std::pair<std::string_view, Resolution>, 4> named_resolutions{
    {{"4k", {3840, 2160}}, {"1080p", {1920, 1080}}, {"720p", {1280, 720}}, {"360p", {640, 360}}}};

Setting resolution(std::string_view key, std::string_view help) {
  Words names;
  for (const auto& named : named_resolutions) names.push_back(named.first);
  return either({choice(key, help, std::move(names)),
                 block("", "",
                       {integer("height", "In pixels.").at_least(1).at_most(max_side).required(),
                        integer("width", "In pixels.").at_least(1).at_most(max_side).required()})});
}

Setting video_profile(std::string_view key, std::string_view help) {
  return block(key, help,
               {resolution("resolution", "The size in pixels.").required(),
                integer("frames", "Frames in it.").at_least(1).at_most(max_frames).required()});
}

Setting duration(std::string_view key, std::string_view help) {
  return seconds(key, help).at_most(max_audio_seconds);
}

// `one`, or a list of `item` to draw from by weight.
Setting one_or_weighted(Setting one, Setting item) {
  Setting forms = one.type == Setting::Type::either ? std::move(one) : either({std::move(one)});
  forms.children.push_back(list_of(
      block("", "",
            {std::move(item).required(),
             number("weight", "Its share of the draws.").at_least(0).at_most(1e15).defaults_to("1")})));
  return forms;
}

Setting medium(std::string_view key, std::string_view help, std::vector<Setting> keys) {
  keys.insert(keys.begin(), {number_or_distribution("count", "How many. Unset: none."), insertion_point()});
  return block(key, help, std::move(keys));
}

}  // namespace

Setting media_block(std::string_view help) {
  std::vector<Setting> keys{
      medium("image", "Generated images.",
             {
                 one_or_weighted(resolution("resolutions", "The size in pixels. Unset: 512 by 512."),
                                 resolution("resolution", "The size in pixels.")),
                 choice("representation", "The encoding.", words_of<ImageFormat>()).defaults_to("png"),
             }),
      medium(
          "video", "Generated videos.",
          {
              one_or_weighted(video_profile("profiles", "Size and length. Unset: 10 frames of 512 by 512."),
                              video_profile("profile", "Size and length.")),
              choice("representation", "The encoding. `mp4` needs the ffmpeg program.",
                     words_of<VideoFormat>())
                  .defaults_to("mp4"),
          }),
      medium("audio", "Generated sound.",
             {
                 one_or_weighted(duration("durations", "A clip's length. Unset: 1 s."),
                                 duration("duration", "A clip's length.")),
             }),
      choice("content", "`plain` is solid colours and silence. `noise` neither compresses away nor repeats.",
             words_of<MediaContent>())
          .defaults_to("plain"),
  };
  return block("multimodal", help, std::move(keys)).shaped("media");
}

namespace {

Resolution read_resolution(const Node& node) {
  for (const auto& [name, size] : named_resolutions) {
    if (node.text == name) return size;
  }
  return {node["width"].integer(), node["height"].integer()};
}

VideoProfile read_profile(const Node& node) {
  return {read_resolution(node["resolution"]), node["frames"].integer()};
}

AudioProfile read_duration(const Node& node) { return {node.number()}; }

double raw_bytes(Resolution size) { return 3 * static_cast<double>(size.width * size.height); }
double raw_bytes(const VideoProfile& video) {
  return raw_bytes(video.resolution) * static_cast<double>(video.frames);
}
double raw_bytes(AudioProfile audio) { return 32'000 * audio.seconds; }

template <class Shape>
double most_raw_bytes(const MediumPlan<Shape>& medium) {
  double most = 0;
  for (const auto& choice : medium.shapes) most = std::max(most, raw_bytes(choice.shape));
  return medium.count ? most * static_cast<double>(largest(*medium.count)) : 0;
}

// The list of shapes is under the plural of `shape_key`.
template <class Shape>
MediumPlan<Shape> read_medium(Node& node, const std::string& shape_key, Shape (*read_shape)(const Node&),
                              Findings& findings) {
  MediumPlan<Shape> medium;
  if (!node.is_set()) return medium;
  medium.count = read_number_or_distribution(node.at("count"), findings);
  if (medium.count && largest(*medium.count) > max_count)
    findings.refuse(node["count"], "is over the limit of 10,000 items");
  medium.insertion_point = read_insertion_point(node.at("insertion_point"), findings);

  const Node& shapes = node[shape_key + "s"];
  if (shapes.kind != Node::Kind::list) {
    if (shapes.is_set()) medium.shapes = {{read_shape(shapes)}};
  } else if (!shapes.children.empty()) {
    medium.shapes.clear();
    for (const Node& choice : shapes.children)
      medium.shapes.push_back({read_shape(choice[shape_key]), choice["weight"].number()});
  }
  return medium;
}

void check_sizes(const Node& node, const MediaPlan& media, Findings& findings) {
  for (const auto& [video, weight] : media.video.shapes) {
    if (raw_bytes(video) > max_video_bytes) {
      findings.refuse(
          node["video.profiles"],
          fmt::format("has a video of {:.1f} GB of pixels, but the limit is 2 GB", raw_bytes(video) / 1e9),
          "ask for fewer or smaller frames");
    }
    if (media.video_format == VideoFormat::mp4 &&
        std::min(video.resolution.width, video.resolution.height) < 2)
      findings.refuse(node["video.profiles"], "has a side of 1 pixel, but mp4 needs 2");
  }
  // Solid colours take next to no room.
  const double pictures = most_raw_bytes(media.image) + most_raw_bytes(media.video);
  const double most = most_raw_bytes(media.audio) + (media.content == MediaContent::noise ? pictures : 0);
  if (most > max_request_bytes) {
    findings.refuse(node, fmt::format("can put {:.1f} GB in one request, but the limit is 4 GB", most / 1e9),
                    "ask for smaller items, or lower a count or its max");
  }
}

}  // namespace

std::optional<MediaPlan> read_media(Node& media, const Plan& plan, Findings& findings) {
  if (!media.is_set()) return std::nullopt;
  MediaPlan result;
  result.image = read_medium(media.at("image"), "resolution", read_resolution, findings);
  result.video = read_medium(media.at("video"), "profile", read_profile, findings);
  result.audio = read_medium(media.at("audio"), "duration", read_duration, findings);
  result.image_format = from_name<ImageFormat>(media["image.representation"].text).value_or(ImageFormat::png);
  result.video_format = from_name<VideoFormat>(media["video.representation"].text).value_or(VideoFormat::mp4);
  result.content = from_name<MediaContent>(media["content"].text).value();
  check_sizes(media, result, findings);

  for (const std::string_view kind : names_of(MediaKind{})) {
    const bool trace_may_count = kind == "image" && plan.data.trace;
    if (media[kind].is_set() && !media[kind]["count"].is_set() && !trace_may_count)
      findings.unused_unless_saved(media[kind], "has no count, so none is sent",
                                   "add a count, such as count: 1");
  }
  const bool has_items = result.image.count || result.video.count || result.audio.count;
  const bool renders_images = plan.api.type == ApiType::sglang_generate && plan.data.use_chat_template &&
                              !result.video.count && !result.audio.count;
  if (has_items && !renders_images && !takes_messages(plan.api.type) &&
      traits_of(plan.api.type).prompt != PromptForm::audio)
    findings.refuse(media, "needs the chat API, as a completion is only text", "set api.type to chat");
  return has_items || plan.data.trace ? std::optional{result} : std::nullopt;
}

}  // namespace inferometer::config
