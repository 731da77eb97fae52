#include "tokenizer/encoder.hpp"

namespace inferometer::tokenizer {
namespace {

constexpr std::size_t max_ids = 1000;

Frame read_template(const Json& step) {
  Frame frame;
  int texts = 0;
  const Json parts = step["single"];
  parts.each_item([&](const Json& part) {
    const auto token = part.find("SpecialToken");
    if (!token) {
      if (part["Sequence"]["id"].text() != "A") parts.refuse("should hold only sequence A");
      ++texts;
      return;
    }
    auto& ids = texts == 0 ? frame.before : frame.after;
    step["special_tokens"][(*token)["id"].text()]["ids"].each_item(
        [&](const Json& id) { ids.push_back(id.integer()); });
    if (ids.size() > max_ids) parts.refuse("adds more than 1,000 tokens");
  });
  if (texts != 1) parts.refuse("should hold the text once");
  return frame;
}

Frame read_frame_step(std::string_view type, const Json& step) {
  if (type == "ByteLevel") return {};  // It changes only offsets.
  if (type == "TemplateProcessing") return read_template(step);
  if (type == "BertProcessing" || type == "RobertaProcessing")
    return {{step["cls"].pair()[1].integer()}, {step["sep"].pair()[1].integer()}};
  refuse_unknown("post-processor", type);
}

}  // namespace

Frame read_frame(const Json& root) {
  Frame frame;
  each_step(root, "post_processor", "processors", [&](std::string_view type, const Json& step) {
    Frame added = read_frame_step(type, step);
    if (added.before.empty() && added.after.empty()) return;
    // `tokenizers` would take the first one's output for a pair of texts.
    if (!frame.before.empty() || !frame.after.empty()) refuse_unknown("second framing post-processor", type);
    frame = std::move(added);
  });
  return frame;
}

}  // namespace inferometer::tokenizer
