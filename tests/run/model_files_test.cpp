#include "run/model_files.hpp"

#include <gmock/gmock.h>

#include <map>

#include "support/errors.hpp"
#include "support/temp_folder.hpp"

namespace inferometer::run {
namespace {

using Files = std::map<std::string, std::string>;
using testing::HasSubstr;

std::string rendered(const Files& files, const std::string& named_file = "") {
  const TempFolder folder;
  for (const auto& [name, content] : files) folder.write(name, content);
  const std::optional<expr::ChatTemplate> chat = load_chat_template({.name = folder.path() / named_file});
  return chat ? chat->render({}, true) : "(none)";
}

TEST(ModelFiles, FindsTheChatTemplateWhereverModelsKeepIt) {
  const std::string config = "tokenizer_config.json";
  const std::string map = "special_tokens_map.json";
  const std::vector<std::pair<Files, std::string>> cases{
      {{}, "(none)"},
      {{{config, R"({"chat_template": null})"}}, "(none)"},
      {{{config, R"({"chat_template": "{{ bos_token }}{{ eos_token }}{{ pad_token }}", "bos_token": "<s>",
                     "eos_token": {"content": "</s>"}, "pad_token": null})"}},
       "<s></s>"},
      {{{config,
         R"({"chat_template": [{"name": "rag", "template": "a"}, {"name": "default", "template": "b"}]})"}},
       "b"},
      {{{config, R"({"chat_template": "old"})"}, {"chat_template.jinja", "\xEF\xBB\xBFnew\r\nline\r\n"}},
       "new\nline"},
      {{{"chat_template.json", R"({"chat_template": "{{ bos_token }}"})"}, {map, R"({"bos_token": "<m>"})"}},
       "<m>"},
      {{{config, R"({"chat_template": "{{ bos_token }}", "bos_token": "<c>", "added_tokens_decoder": {}})"},
        {map, R"({"bos_token": "<m>"})"}},
       "<c>"},
  };
  for (const auto& [files, expected] : cases) EXPECT_EQ(rendered(files), expected);
  EXPECT_EQ(rendered({{"mine.json", "{}"}, {"chat_template.jinja", "beside"}}, "mine.json"), "beside");
}

TEST(ModelFiles, ToolsHaveATemplateInAFileOfTheirOwn) {
  const TempFolder folder;
  std::filesystem::create_directory(folder.path() / "additional_chat_templates");
  folder.write("chat_template.jinja", "plain");
  folder.write("additional_chat_templates/tool_use.jinja", "with {{ tools[0].function.name }}");
  const expr::ChatTemplate chat = load_chat_template({.name = folder.path()}).value();
  EXPECT_EQ(chat.render_json({"[]"}, true), "plain");
  EXPECT_EQ(chat.render_json({"[]", R"([{"function": {"name": "f"}}])"}, true), "with f");
}

TEST(ModelFiles, DamagedFilesAreNamed) {
  const std::vector<std::pair<Files, std::string>> cases{
      {{{"tokenizer_config.json", "{"}}, "tokenizer_config.json: error: is not a JSON object"},
      {{{"tokenizer_config.json", R"({"chat_template": [{"name": "rag"}]})"}},
       R"(no chat template named "default")"},
      {{{"chat_template.jinja", "\xFF\xFEx"}}, "is saved as UTF-16"},
      {{{"chat_template.jinja", "\n{% endif %}"}}, R"(chat_template.jinja:2: error: unexpected tag "endif")"},
  };
  for (const auto& test : cases)
    EXPECT_THAT(error_from([&] { rendered(test.first); }), HasSubstr(test.second));
}

}  // namespace
}  // namespace inferometer::run
