#include <utility>

#include "config/sections/sections.hpp"

namespace inferometer::config {
namespace {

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

}  // namespace

std::vector<Setting> dataset_keys() {
  return {
      text("path", "A dataset file.")
          .used_with("type",
                     {"shareGPT", "cnn_dailymail", "infinity_instruct", "billsum_conversations", "file"})
          .unbuilt(),
      object("columns", "The columns of a dataset file to use.").unbuilt(),
      boolean("shuffle", "Shuffles a dataset's rows.").defaults_to("false").unbuilt(),
      visionarena_block().used_with("type", {"visionarena"}).unbuilt(),
  };
}

void read_dataset(Node& /*data*/, Plan& /*plan*/, Findings& /*findings*/) {}

}  // namespace inferometer::config
