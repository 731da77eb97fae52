#include "remote/hub_tree.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/json_text.hpp"
#include "remote/hub_cache.hpp"

namespace inferometer::remote {

using nlohmann::json;

std::optional<HubTree> read_saved_tree(std::string_view saved) try {
  const json document = json::parse(saved);
  if (document.at("format_version").get<int>() != 1) return std::nullopt;
  HubTree tree;
  for (const auto& [path, entry] : document.at("files").get_ref<const json::object_t&>()) {
    tree[path] = entry.at("size").get<std::uint64_t>();
  }
  return tree;
} catch (const json::exception&) {
  return std::nullopt;
}

bool HubTreePages::add(std::string_view page) try {
  const json document = json::parse(page);
  for (const json& entry : document.get_ref<const json::array_t&>()) {
    if (entry.at("type").get<std::string>() != "file") continue;
    const auto path = entry.at("path").get<std::string>();
    if (!is_inner_path(path)) return false;
    json file{{"size", entry.at("size").get<std::uint64_t>()}, {"blob_id", entry.value("oid", "")}};
    if (const auto lfs = entry.find("lfs"); lfs != entry.end() && lfs->is_object()) {
      file["lfs_sha256"] = lfs->at("oid").get<std::string>();
      file["lfs_size"] = lfs->at("size").get<std::uint64_t>();
    }
    if (const auto xet = entry.find("xetHash"); xet != entry.end() && xet->is_string())
      file["xet_hash"] = *xet;
    members_ += fmt::format("{}{}: {}", members_.empty() ? "" : ",\n", json_string(path), file.dump());
  }
  return true;
} catch (const json::exception&) {
  return false;
}

std::string HubTreePages::saved() const {
  return fmt::format("{{\"format_version\": 1, \"files\": {{\n{}\n}}}}\n", members_);
}

std::string commit_in(std::string_view answer) try {
  const auto commit = json::parse(answer).at("sha").get<std::string>();
  return is_commit(commit) ? commit : "";
} catch (const json::exception&) {
  return "";
}

std::string next_link(std::string_view header) {
  constexpr std::size_t none = std::string_view::npos;
  for (std::size_t open = header.find('<'); open != none;) {
    const std::size_t close = header.find('>', open);
    if (close == none) break;
    const std::size_t following = header.find('<', close);
    const std::string_view details = header.substr(close, following - close);
    if (details.find("rel=\"next\"") != none || details.find("rel=next") != none) {
      return std::string{header.substr(open + 1, close - open - 1)};
    }
    open = following;
  }
  return "";
}

}  // namespace inferometer::remote
