#include <utility>

#include "config/sections/sections.hpp"

namespace inferometer::config {
namespace {

Setting length(std::string_view key, std::string_view help) {
  return either({integer(key, help).at_least(0), distribution(key, help)});
}

Setting insertion_point() {
  return either({number("insertion_point", "Where in the text the media go, from 0 (before it) to 1.")
                     .at_least(0)
                     .at_most(1),
                 distribution("", "")});
}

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

Setting shared_prefix_block() {
  std::vector<Setting> keys{
      integer("num_unique_system_prompts", "Groups.")
          .also_spelled("num_groups")
          .at_least(1)
          .defaults_to("10"),
      integer("num_users_per_system_prompt", "Prompts in a group.")
          .also_spelled("num_prompts_per_group")
          .at_least(1)
          .defaults_to("10"),
      length("system_prompt_len", "Tokens in a group's prefix.").defaults_to("100"),
      length("question_len", "Tokens after the prefix.").defaults_to("50"),
      length("output_len", "Tokens in a reply.").defaults_to("50"),
      integer("seed", "Fixes the prompts."),
      distribution("question_distribution", "The older form of `question_len`."),
      distribution("output_distribution", "The older form of `output_len`."),
      boolean("enable_multi_turn_chat", "Continues each prompt as a conversation.").defaults_to("false"),
      media_block("Media in the prefix."),
  };
  return block("shared_prefix", "Groups of prompts that start alike.", std::move(keys));
}

Setting visionarena_block() {
  std::vector<Setting> keys{
      text("hf_dataset_name", "The dataset on the hub.").defaults_to("lmarena-ai/VisionArena-Chat"),
      text("hf_split", "Its split.").defaults_to("train"),
      text("hf_data_files", "A glob of its files."),
      integer("num_rows", "Rows to use.").at_least(1).defaults_to("1000"),
      integer("max_images_per_request", "Images kept from a row.").at_least(1).defaults_to("1"),
      insertion_point().defaults_to("0").or_null(),
  };
  return block("visionarena", "Real questions about images.", std::move(keys));
}

}  // namespace inferometer::config
