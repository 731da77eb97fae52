#include <algorithm>
#include <utility>

#include "base/base64.hpp"
#include "base/text.hpp"
#include "datasets/row_source.hpp"
#include "input/files.hpp"
#include "prompts/media/media.hpp"
#include "prompts/source.hpp"

namespace inferometer::workload {
namespace {

// One message, whose `content` is the question and whose `parts` are the images that are yet to be placed.
Row read_question(const json::Value& value, std::uint64_t most_images) {
  json::Value conversation = unpacked(value["conversation"]);
  if (!conversation.is_list())
    throw BadRow{R"(it has no list "conversation": )" + excerpt(value.json(), 200)};
  Row turns;
  read_messages(std::move(conversation), turns);
  const auto question = std::ranges::find_if(turns.messages, [](const Message& message) {
    return message.role == "user" && !trim(text_of(message)).empty();
  });

  Row row;
  row.used = {R"(prompt from "conversation")", R"(images from "images")"};
  if (question == turns.messages.end()) return row;
  Message& message = row.messages.emplace_back(Message{"user", text_of(*question)});
  const auto answer = std::next(question);
  if (answer != turns.messages.end() && answer->role == "assistant" && !text_of(*answer).empty())
    row.reply = text_of(*answer);

  const json::Value images = unpacked(value["images"]);
  for (std::size_t i = 0; i < std::min<std::size_t>(images.children.size(), most_images); ++i) {
    std::optional<MediaItem> item = image_item(decode_base64(images.children[i]["bytes"].text).value_or(""));
    if (!item) continue;
    message.parts.push_back(std::move(item->parts.front()));
    row.media.push_back(item->info);
  }
  return row;
}

std::optional<RowRequest> ask_question(Row& row) {
  if (row.media.empty()) return std::nullopt;
  RowRequest asked;
  asked.request.messages = std::move(row.messages);
  asked.request.media = std::move(row.media);
  asked.reply = std::move(row.reply);
  return asked;
}

void place_images(const InsertionPoint& point, Rng rng, Request& request) {
  Message& message = request.messages.front();
  std::vector<MediaItem> items(message.parts.size());
  for (std::size_t i = 0; i < items.size(); ++i) {
    items[i].info = request.media[i];
    items[i].parts.push_back(std::move(message.parts[i]));
    items[i].position = draw_position(point, rng.fork(i));
  }
  message.parts.clear();
  request.media.clear();
  place_media(std::move(items), message, request);
}

}  // namespace

DataSource make_visionarena_data(const DataInputs& inputs) {
  const DatasetPlan& dataset = inputs.plan.data.dataset;
  const VisionArenaPlan& arena = dataset.visionarena;
  RowSourcePlan source;
  source.name = dataset.path.empty() ? "hf://datasets/" + arena.hub_name : dataset.path;
  source.files =
      dataset.path.empty()
          ? input::list_hub_files({.name = arena.hub_name, .split = arena.split, .glob = arena.files})
          : input::list_data_files(dataset.path);
  source.read = [&arena](const json::Value& value) { return read_question(value, arena.images_per_request); };
  source.rule = ask_question;
  source.rule_needs = "a question and a JPEG, PNG or WebP image";
  source.finish = [&arena, seed = inputs.plan.seed](const Ticket& ticket, Request& request) {
    place_images(arena.insertion_point, rng_for(seed, "image position", ticket.number), request);
  };
  source.rows_a_pass = arena.rows;
  return make_row_source(inputs, std::move(source));
}

}  // namespace inferometer::workload
