#include "prompts/wrapper.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/log.hpp"
#include "expr/chat_template.hpp"
#include "model/dialect.hpp"
#include "prompts/lengths.hpp"
#include "wire/body_fields.hpp"
#include "wire/json_fields.hpp"
#include "wire/openai.hpp"

namespace inferometer::workload {
namespace {

// How many tokens media take is the server's business, so a template sees only the text.
std::vector<Message> without_media(std::vector<Message> messages) {
  for (Message& message : messages)
    std::erase_if(message.parts, [](const ContentPart& part) { return part.media.has_value(); });
  return messages;
}

// For /generate, which takes a rendered prompt with a placeholder for each image, and the images beside it.
// Returns the messages as JSON.
std::string move_images_to_field(Request& request) {
  json::Value messages = json::parse(wire::messages_json(without_media(request.messages)));
  json::Value images = json::list();
  for (std::size_t i = 0; i < request.messages.size(); ++i) {
    for (const ContentPart& part : request.messages[i].parts) {
      if (!part.media) continue;
      wire::require_image(part, ApiType::sglang_generate);
      images.add(json::text(wire::url_of(part)));
      json::Value content = messages.children[i]["content"];
      content.add(json::object({{"type", json::text("image")}}));
      messages.children[i].put("content", std::move(content));
    }
  }
  request.fields.push_back({"image_data", images.json()});
  return messages.json();
}

constexpr auto template_fields = name_list("tools", "chat_template_kwargs", "reasoning_effort");

std::vector<JsonField> template_fields_of(const std::string& extra_body) {
  std::vector<JsonField> fields;
  const json::Value body = wire::parse_extra_body(extra_body);
  for (const std::string_view name : template_fields) {
    if (const json::Value* value = body.find(name)) fields.push_back({std::string{name}, value->compact()});
  }
  return fields;
}

}  // namespace

PromptWrapper::PromptWrapper(const Plan& plan, Tokenizer tokenizer,
                             std::optional<expr::ChatTemplate> chat_template)
    : tokenizer_{std::move(tokenizer)},
      template_{std::move(chat_template)},
      fixed_fields_{template_fields_of(plan.api.extra_body)},
      api_{plan.api.type},
      applies_template_{plan.data.use_chat_template},
      salter_{plan, tokenizer_} {
  if (applies_template_ && !dialect_of(plan.server.type, api_).add_special_tokens)
    servers_start_ = tokenizer_.decode(tokenizer_.encode("", SpecialTokens::include), SpecialTokens::include);
  if (applies_template_ && !template_) {
    throw Error{"data.use_chat_template is on, but the tokenizer has no chat template",
                "name an instruction-tuned model's tokenizer with --tokenizer, or turn it off"};
  }
  try {
    if (template_ && (applies_template_ || takes_messages(api_))) template_tokens_ = measure_template();
  } catch (const Error& error) {
    if (applies_template_) throw;
    // The server may have a template of its own, so this is no reason to stop.
    log::warning({.problem = "the context check leaves out the chat template, which failed: " +
                             error.diagnostics().front().problem});
  }
}

void PromptWrapper::apply(Request& request, const Salt& salt, Salter::Fit fit) const {
  salter_.apply(request, salt, fit);
  if (applies_template_ && !request.messages.empty()) add_template(request);
}

void PromptWrapper::encode(Request& request) const {
  if (request.prompt.empty()) return;
  const bool has_all = request.has_special_tokens && servers_start_.empty();
  request.prompt_ids = tokenizer_.encode(std::exchange(request.prompt, {}),
                                         has_all ? SpecialTokens::omit : SpecialTokens::include);
  request.sharing.system_bytes = 0;
}

std::string PromptWrapper::render(const Request& request, std::string messages) const {
  const auto sent = [&](std::string_view key) -> std::string_view {
    for (const std::vector<JsonField>* fields : {&fixed_fields_, &request.fields}) {
      if (const auto field = std::ranges::find(*fields, key, &JsonField::key); field != fields->end())
        return field->json;
    }
    return {};
  };
  if (messages.empty()) messages = wire::messages_json(without_media(request.messages));
  const std::string variables =
      expr::template_variables(sent("chat_template_kwargs"), sent("reasoning_effort"));
  return template_->render_json({messages, sent("tools"), variables}, true);
}

void PromptWrapper::add_template(Request& request) const {
  std::string rendered = render(request);
  request.prompt_tokens = count_tokens(tokenizer_, rendered);
  if (takes_messages(api_)) return;
  if (api_ == ApiType::sglang_generate && !request.media.empty()) {
    const std::string of_text = std::exchange(rendered, render(request, move_images_to_field(request)));
    if (rendered == of_text)
      throw Error{"the model's chat template has no placeholder for an image", "use the chat API"};
  }
  if (!servers_start_.empty()) {
    if (rendered.starts_with(servers_start_)) rendered.erase(0, servers_start_.size());
    request.prompt_tokens = count_tokens(tokenizer_, rendered, SpecialTokens::include);
  }
  request.prompt = std::move(rendered);
  request.has_special_tokens = true;
  request.messages.clear();
  std::erase_if(request.fields, [](const JsonField& field) {
    return field.key == "tool_choice" || std::ranges::count(template_fields, field.key) > 0;
  });
}

// The most over a few texts, since a template's own text may join with a message's first word.
std::int64_t PromptWrapper::measure_template() const {
  std::int64_t most = 0;
  for (const char* text : {"a", "Hello there", "something else"}) {
    most = std::max(most, count_tokens(tokenizer_, render({.messages = {{"user", text}}})) -
                              count_tokens(tokenizer_, text));
  }
  return most;
}

}  // namespace inferometer::workload
