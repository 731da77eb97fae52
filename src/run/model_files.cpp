#include "run/model_files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <mutex>
#include <thread>

#include "base/error.hpp"
#include "base/text.hpp"
#include "remote/hub.hpp"
#include "tokenizer/files/files.hpp"

namespace inferometer::run {
namespace {

namespace fs = std::filesystem;
using tokenizer::read_object;
using tokenizer::read_text;
using tokenizer::text_at;

fs::file_type type_of(const fs::path& path) {
  std::error_code error;
  const fs::file_type type = fs::status(path, error).type();
  if (error == std::errc::permission_denied) {
    throw Error{Diagnostic{.file = path.string(), .problem = "cannot open: " + error.message()}};
  }
  return error ? fs::file_type::not_found : type;
}

bool is_present(const fs::path& path) { return type_of(path) != fs::file_type::not_found; }

// The local model that `name` would be with a small change to its first folder.
std::optional<fs::path> intended_folder(const fs::path& name) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator{".", ignored}) {
    const fs::path first = entry.path().filename();
    fs::path folder = name.has_parent_path() ? first / name.filename() : first;
    const std::array<std::string_view, 1> candidate{first.native()};
    const auto holds = [&](std::string_view file) { return fs::exists(folder / file, ignored); };
    if (near_miss(name.begin()->native(), candidate) && std::ranges::any_of(tokenizer::file_names, holds))
      return folder;
  }
  return std::nullopt;
}

// Takes a name that is not on disk. Private names must not leak to the hub through a typing mistake.
void refuse_if_meant_as_path(const std::string& name) {
  const auto refusal = [&](std::string hint) {
    return Error{Diagnostic{.file = name, .problem = "no such file or folder", .hint = std::move(hint)}};
  };
  if (!remote::is_repository_name(name) || lower_case(name).ends_with(".json") ||
      std::ranges::count(tokenizer::file_names, fs::path{name}.filename().native()) > 0) {
    throw refusal("name a tokenizer.json file, a folder that holds one, or a hub id such as OWNER/NAME");
  }
  if (remote::HubRepository{remote::hub_settings_from_environment(), {.name = name}}.is_cached()) return;
  if (const std::optional<fs::path> folder = intended_folder(name)) {
    throw refusal(
        fmt::format("did you mean {}? For the hub's model, run from another folder", folder->string()));
  }
  if (const fs::path parent = fs::path{name}.parent_path(); type_of(parent) == fs::file_type::directory) {
    throw refusal(
        fmt::format("the folder {} is here, so this is a path; for the hub's model, run from another folder",
                    parent.string()));
  }
}

// A model's files, on disk or on the hub.
class ModelFiles {
 public:
  explicit ModelFiles(const TokenizerPlan& plan) : name_{plan.name} {
    if (name_.empty())
      throw Error{"no tokenizer is named", "give a hub id, a folder or a tokenizer.json file"};
    if (type_of(name_) == fs::file_type::directory) {
      folder_ = name_;
    } else if (is_present(name_)) {
      tokenizer_file_ = name_;
      folder_ = tokenizer_file_.parent_path();
    } else {
      refuse_if_meant_as_path(name_);
      hub_.emplace(remote::hub_settings_from_environment(plan.hub_token), remote::RepositoryId{.name = name_},
                   stop_.get_token());
    }
  }

  template <class Action>
  auto within(std::optional<Duration> limit, Action action) {
    if (!limit || !hub_) return action(*this);
    const std::jthread timer{[&](const std::stop_token& done) {
      if (remote::pause_for(*limit, done)) stop_.request_stop();
    }};
    const remote::StopWaitingOn waiting{stop_.get_token()};
    try {
      return action(*this);
    } catch (const Error&) {
      if (!stop_.stop_requested()) throw;
      throw Error{Diagnostic{.file = name_,
                             .problem = "the hub did not deliver it within " + describe_duration(*limit),
                             .hint = "raise tokenizer.load_timeout, or name a folder that holds the files"}};
    }
  }

  std::optional<fs::path> find(const std::string& file) { return hub_ ? hub_->find(file) : find_local(file); }

  std::optional<fs::path> find_if_known(const std::string& file) {
    return hub_ ? hub_->find_if_known(file) : find_local(file);
  }

  tokenizer::FindFile finder() {
    return [this](const std::string& file) { return find_if_known(file); };
  }

  fs::path tokenizer() {
    if (!tokenizer_file_.empty()) return tokenizer_file_;
    for (const std::string_view file : tokenizer::file_names) {
      if (std::optional<fs::path> path = find_if_known(std::string{file})) return *path;
    }
    find("tokenizer.json");  // Says why, if the hub could not be asked.
    const bool exists = !hub_ || hub_->known_to_exist();
    throw Error{Diagnostic{
        .file = name_,
        .problem = exists ? "has no tokenizer.json" : "is not on the hub, or has no tokenizer.json",
        .hint = std::string{tokenizer::conversion_hint}}};
  }

 private:
  std::optional<fs::path> find_local(const std::string& file) const {
    return is_present(folder_ / file) ? std::optional{folder_ / file} : std::nullopt;
  }

  std::string name_;
  fs::path folder_, tokenizer_file_;
  std::stop_source stop_;
  std::optional<remote::HubRepository> hub_;
};

// Each model is opened once, so its tokenizer and template come from one commit, at one round trip.
template <class Action>
auto with_files(const TokenizerPlan& plan, Action action) {
  static std::mutex mutex;
  // Never destroyed: at exit, OpenSSL is gone before the connections here could be closed.
  static auto& opened = *new std::map<std::pair<std::string, std::string>, ModelFiles>;
  const std::scoped_lock lock{mutex};
  return opened.try_emplace({plan.name, plan.hub_token}, plan)
      .first->second.within(plan.load_timeout, action);
}

// `chat_template` is the text, or a list of {name, template}.
std::optional<expr::ChatTemplateSource> template_in(const json::Value& config,
                                                    const std::optional<fs::path>& path) {
  const json::Value& entry = config["chat_template"];
  if (!entry.is_set()) return std::nullopt;
  expr::ChatTemplateSource source{.text = text_at(config, "chat_template"),
                                  .origin = path->string() + " (chat_template)"};
  if (entry.is_text()) return source.text.empty() ? std::nullopt : std::optional{source};
  for (const json::Value& named : entry.children) {
    if (text_at(named, "name") == "default") source.text = text_at(named, "template");
    if (text_at(named, "name") == "tool_use") source.tool_use_text = text_at(named, "template");
  }
  if (!source.text.empty()) return source;
  throw Error{Diagnostic{.file = path->string(), .problem = R"(has no chat template named "default")"}};
}

std::optional<expr::ChatTemplateSource> find_chat_template(ModelFiles& files) {
  files.find("tokenizer_config.json");  // Not knowing is an error, where for the rarer files it is not.
  const tokenizer::ModelConfig config{files.finder()};
  std::optional<expr::ChatTemplateSource> source;
  if (const std::optional<fs::path> path = files.find_if_known("chat_template.jinja")) {
    source = {.text = read_text(*path), .origin = path->string()};
  }
  if (!source) source = template_in(config.settings(), config.path());
  if (!source) {
    const std::optional<fs::path> path = files.find_if_known("chat_template.json");
    source = template_in(read_object(path), path);
  }
  if (!source) return std::nullopt;
  if (const std::optional<fs::path> path = files.find_if_known("additional_chat_templates/tool_use.jinja"))
    source->tool_use_text = read_text(*path);
  source->special_tokens = config.named_tokens();
  return source;
}

}  // namespace

Tokenizer load_tokenizer(const TokenizerPlan& plan) {
  return with_files(plan,
                    [](ModelFiles& files) { return tokenizer::read_any(files.tokenizer(), files.finder()); });
}

std::optional<expr::ChatTemplate> load_chat_template(const TokenizerPlan& plan) {
  if (!plan.chat_template.empty())
    return expr::ChatTemplate{{.text = plan.chat_template, .origin = "tokenizer.chat_template"}};
  const std::optional<expr::ChatTemplateSource> source = with_files(plan, find_chat_template);
  if (!source) return std::nullopt;
  return expr::ChatTemplate{*source};
}

}  // namespace inferometer::run
