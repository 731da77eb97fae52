#include <utility>

#include "config/sections/sections.hpp"

namespace inferometer::config {
namespace {

Setting resolution(std::string_view key) {
  return either({choice(key, "The size in pixels.", {"4k", "1080p", "720p", "360p"}),
                 block("", "",
                       {integer("height", "In pixels.").at_least(1).required(),
                        integer("width", "In pixels.").at_least(1).required()})});
}

Setting video_profile(std::string_view key) {
  return block(
      key, "A video's size and length.",
      {resolution("resolution").required(), integer("frames", "Frames in it.").at_least(1).required()});
}

// `one`, or a list of `item` to draw from by weight.
Setting one_or_weighted(Setting one, Setting item) {
  Setting forms = one.type == Setting::Type::either ? std::move(one) : either({std::move(one)});
  forms.children.push_back(
      list_of(block("", "",
                    {std::move(item).required(),
                     number("weight", "Its share of the draws.").at_least(0).defaults_to("1")})));
  return forms;
}

Setting medium(std::string_view key, std::string_view help, std::vector<Setting> keys) {
  keys.insert(keys.begin(), {distribution("count", "Items in a request."), insertion_point()});
  return block(key, help, std::move(keys));
}

}  // namespace

Setting insertion_point() {
  return either({number("insertion_point", "Where in the text the media go, from 0 (before it) to 1.")
                     .at_least(0)
                     .at_most(1),
                 distribution("", "")});
}

Setting media_block(std::string_view help) {
  std::vector<Setting> keys{
      medium("image", "Generated images.",
             {
                 one_or_weighted(resolution("resolutions"), resolution("resolution")),
                 choice("representation", "The encoding.", {"png", "jpeg", "webp"}).defaults_to("png"),
             }),
      medium("video", "Generated videos.",
             {
                 one_or_weighted(video_profile("profiles"), video_profile("profile")),
                 choice("representation", "The encoding.", {"mp4", "png_frames", "jpeg_frames"})
                     .defaults_to("mp4"),
             }),
      medium("audio", "Generated sound.",
             {
                 one_or_weighted(seconds("durations", "A clip's length."),
                                 seconds("duration", "A clip's length.")),
             }),
  };
  return block("multimodal", help, std::move(keys)).shaped("media");
}

std::optional<MediaPlan> read_media(Node& media, const Plan& /*plan*/, Findings& findings) {
  if (media.is_set()) findings.refuse_unbuilt(media);
  return std::nullopt;
}

}  // namespace inferometer::config
